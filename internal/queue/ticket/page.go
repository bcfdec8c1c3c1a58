package ticket

import (
	_ "embed"
	"html"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

//go:embed poll.js
var script string

// writePage needs no second request to be shown, since thousands get it in the same second.
func writePage(ctx *fasthttp.RequestCtx, layout *page.Layout, ticket string, s Status) {
	if s.Published {
		s.State = rules.Queued // to its buyer, it still waits for the shop
	}
	words, address := layout.Words(ctx), page.Value{Name: "address", Text: Path + ticket}
	key, icon := lookOf(s.State)
	p := page.Page{
		ID: "ticket", Data: []page.Value{{Name: "state", Text: string(s.State)}, address},
		Icon: icon, Heading: words.Say(key + ".heading"), Text: words.Say(key + ".text"),
		Policy: page.Policy{Connect: "'self'", Style: "'self' 'unsafe-inline'", Image: "'self'"},
	}
	if s.waiting() || s.State == rules.Unknown {
		p.Head = words.Fill(`<noscript><meta http-equiv="refresh" content="5;url=${address}"></noscript>`, address)
		p.Body, p.Scripts = `<progress aria-labelledby="heading"></progress>`, []page.Script{page.Inline(script)}
	} else if document, text := s.Reply.shown(); document != "" {
		p.Body = words.Fill(`<iframe sandbox title="${ticket.reply}" srcdoc="`) + page.Markup(html.EscapeString(document)) + `"></iframe>`
	} else if text != "" {
		p.Body = words.Fill(`<pre aria-label="${ticket.reply}">`) + page.Markup(html.EscapeString(text)) + `</pre>`
	}
	layout.Write(ctx, &p)
}

// lookOf gives the start of a state's keys in the wording, and its icon.
func lookOf(state rules.State) (key string, icon page.Icon) {
	switch state {
	case rules.Queued, rules.Sending:
		return "ticket.queued", page.Clock
	case rules.Unknown:
		return "ticket.unknown", page.Clock
	case rules.Unpaid, rules.Sold:
		return "ticket." + string(state), page.Tick
	}
	return "ticket." + string(state), page.Warning
}
