package room

import (
	_ "embed"
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/room"
)

var (
	//go:embed page.html
	pageBody string
	//go:embed page.js
	pageScript string
)

// shortestRefresh keeps a page without JavaScript from reloading faster than it can be read.
const shortestRefresh = 3 * time.Second

// roomPage draws a visitor's standing. Its script, page.js, redraws the same parts from the answers to its polls.
type roomPage struct {
	layout  *page.Layout
	door    *door
	scripts []page.Script
	// texts has the result of textsIn for each language.
	texts sync.Map
}

type pageOptions struct {
	// back is the shop's page to go on to. It may be empty.
	back string
	// anew offers a new place to a visitor whose pass serves another buyer.
	anew bool
	// kept is a posted form, which is sent when the visitor is let in.
	kept page.Markup
}

func newRoomPage(layout *page.Layout, d *door) *roomPage {
	return &roomPage{layout: layout, door: d, scripts: []page.Script{page.Inline(pageScript)}}
}

// scriptTexts are the keys, after "room.", that the script may need.
func scriptTexts() []string {
	return strings.Fields(`outside.heading outside.text early.heading early.text waiting.heading waiting.text admitted.heading admitted.text
		expired.heading expired.text sold_out.heading sold_out.text ended.heading ended.text paused all_held next_wave unlikely
		wait.unknown wait.soon wait.minutes wait.hours offline cookies signin limited`)
}

// textsIn returns the script's texts as JSON.
func (p *roomPage) textsIn(words *page.Words) string {
	if known, ok := p.texts.Load(words); ok {
		return known.(string)
	}
	texts := map[string]string{}
	for _, key := range scriptTexts() {
		texts[key] = words.Say("room." + key)
	}
	encoded, _ := json.Marshal(texts) // it has only texts
	p.texts.Store(words, string(encoded))
	return string(encoded)
}

func (p *roomPage) write(r *request.Request, v *visitor, options pageOptions) {
	words, o := p.layout.Words(r.HTTP), v.Outlook
	topic := string(v.State)
	if topic == "" {
		topic = "outside"
	}
	isEarly, isWaiting := v.State == room.Early || v.State == "" && v.Wait > 0, v.State == room.Waiting
	button, sends := "room.join", "join"
	if options.kept != "" {
		button, sends = "room.continue", "kept"
	}
	proof := v.Proof()
	body := words.Fill(page.Markup(pageBody),
		hiddenUnless("if_early", isEarly), hiddenUnless("if_waiting", isWaiting),
		hiddenUnless("if_items", len(o.Items) > 0 && v.State != room.Ended), hiddenUnless("if_button", mayJoin(v) || options.kept != ""),
		hiddenUnless("if_kept", options.kept != ""), hiddenUnless("if_draw", v.hasPlace() && proof.SeedHash != "" && !o.Starts.IsZero()),
		hiddenUnless("if_seed", proof.Seed != ""),
		page.Value{Name: "starts", Text: o.Starts.UTC().Format(time.RFC3339)},
		page.Value{Name: "starts_text", Text: o.Starts.UTC().Format("2006-01-02 15:04:05 UTC")},
		page.Value{Name: "left", Text: clock(v.Wait)},
		number("position", v.Position), number("ahead", v.Ahead), number("number", v.Token.Number), number("entrants", proof.Entrants),
		page.Value{Name: "wait", Text: waitText(words, v.Wait)}, page.Value{Name: "notice", Text: notice(words, v)},
		page.Value{Name: "seed_hash", Text: proof.SeedHash}, page.Value{Name: "seed", Text: proof.Seed},
		page.Value{Name: "action", Text: p.door.url(options.back, options.anew)},
		page.Value{Name: "button", Text: words.Say(button)}, page.Value{Name: "sends", Text: sends},
	)
	var rows page.Markup
	for _, item := range o.Items {
		rows += words.Fill(`<tr><th scope="row">${sku}</th><td>${available}</td><td>${held}</td></tr>`,
			page.Value{Name: "sku", Text: item.SKU}, number("available", int64(item.Available)), number("held", int64(item.Held)))
	}

	content := page.Page{
		ID: "room", Icon: page.Clock, Heading: words.Say("room." + topic + ".heading"), Text: words.Say("room." + topic + ".text"),
		Body: page.Markup(strings.Replace(string(body), "<tbody>", "<tbody>"+string(rows), 1)) + options.kept,
		Data: []page.Value{
			{Name: "url", Text: p.door.path}, {Name: "room-state", Text: topic}, {Name: "texts", Text: p.textsIn(words)},
			number("max-items", room.MaxShownItems), number("wait", v.Wait.Milliseconds()), number("poll", v.PollAfter.Milliseconds()),
		},
		Policy: page.Policy{Connect: "'self'", AnyForm: true},
	}
	if !options.anew {
		content.Scripts = p.scripts
	}
	if v.PollAfter > 0 && options.kept == "" { // a refresh would lose the form
		content.Head = page.Markup(`<noscript><meta http-equiv="refresh" content="` + strconv.FormatInt(wholeSeconds(max(v.PollAfter, shortestRefresh)), 10) + `"></noscript>`)
	}
	p.layout.Write(r.HTTP, &content)
}

func hiddenUnless(name string, shown bool) page.Value {
	if shown {
		return page.Value{Name: name}
	}
	return page.Value{Name: name, Text: "hidden"}
}

func number(name string, n int64) page.Value {
	return page.Value{Name: name, Text: strconv.FormatInt(n, 10)}
}

// clock writes a time as minutes and seconds, with hours if it needs them.
func clock(d time.Duration) string {
	seconds := wholeSeconds(max(d, 0))
	text := time.Unix(seconds, 0).UTC().Format("04:05")
	if seconds >= 3600 {
		text = strconv.FormatInt(seconds/3600, 10) + ":" + text
	}
	return text
}

// waitText is no more exact than the estimate is.
func waitText(words *page.Words, wait time.Duration) string {
	switch {
	case wait == room.Unknown:
		return words.Say("room.wait.unknown")
	case wait <= time.Minute:
		return words.Say("room.wait.soon")
	case wait <= 2*time.Hour:
		return words.Say("room.wait.minutes", number("n", int64((wait+time.Minute-1)/time.Minute)))
	}
	return words.Say("room.wait.hours")
}

// notice says why the line stands still, or that the units may not last.
func notice(words *page.Words, v *visitor) string {
	switch o := v.Outlook; {
	case v.State != room.Waiting:
		return ""
	case o.Delay != "":
		return words.Say("room." + string(o.Delay))
	case len(o.Items) > 0 && len(o.Items) < room.MaxShownItems && v.Ahead >= o.Units:
		return words.Say("room.unlikely")
	}
	return ""
}
