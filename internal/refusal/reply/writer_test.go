package reply

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/refusal"
)

const testID = "id-1"

func accepting(accept string) *fasthttp.RequestCtx {
	ctx := new(fasthttp.RequestCtx)
	ctx.Request.Header.Set("Accept", accept)
	return ctx
}

func writeBuiltIn(ctx *fasthttp.RequestCtx, refused refusal.Refusal) {
	(*Writer)(nil).Write(ctx, []byte(testID), refused)
}

// repliesOf compiles a route's replies over the top level's.
func repliesOf(t testing.TB, route, top string) *Writer {
	t.Helper()
	file := fmt.Sprintf("upstreams: {shop: {servers: [http://127.0.0.1:1]}}\nreplies: {%s}\nroutes: [{upstream: shop, replies: {%s}}]", top, route)
	cfg, _, err := config.Parse("replies.yaml", []byte(file), nil)
	if err != nil {
		t.Fatal(err)
	}
	return NewWriter(page.NewLayout(cfg.Pages), nil, cfg.Routes[0].Replies, cfg.Replies)
}

func TestAReplyInheritsFieldByField(t *testing.T) {
	replies := repliesOf(t, `
  default: {headers: {x-from: route}},
  sold_out: {json: {z: 1, a: "{reason}"}},
  ended: {body: over},
  busy: {redirect: "/wait?{reason}"},
  paused: {json: []},
  denied: {status: 418, headers: {X-From: reason}}`, `
  default: {status: 200, json: "{message}", headers: {X-Top: top, X-From: top}},
  denied: {body: <p>no, content_type: text/html, headers: {X-From: top reason}},
  paused: {redirect: /later, status: 307}`)
	for reason, want := range map[refusal.Reason]string{
		refusal.SoldOut:  `200 application/json; charset=utf-8 {"z":1,"a":"sold_out"} route top`,
		refusal.Ended:    `200 text/plain; charset=utf-8 over route top`,
		refusal.Busy:     `303 text/plain; charset=utf-8 /wait?busy route top`,
		refusal.Paused:   `409 application/json; charset=utf-8 [] route top`,
		refusal.Denied:   `418 text/html <p>no reason top`,
		refusal.TooLarge: `200 application/json; charset=utf-8 "The request is too large." route top`,
	} {
		ctx := accepting("text/html")
		replies.Write(ctx, []byte(testID), refusal.Refusal{Reason: reason, RetryAfter: time.Second})
		h := &ctx.Response.Header
		got := fmt.Sprintf("%d %s %s%s %s %s", h.StatusCode(), h.ContentType(), ctx.Response.Body(), h.Peek("Location"), h.Peek("X-From"), h.Peek("X-Top"))
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", reason, got, want)
		}
		if kept := fmt.Sprintf("%s %s %t", h.Peek("Stockgate-Reason"), h.Peek("Cache-Control"), h.Peek("Retry-After") != nil); kept != string(reason)+" no-store true" {
			t.Errorf("%s: kept %q", reason, kept)
		}
		if id := h.Peek("X-Request-Id"); string(id) != testID {
			t.Errorf("%s: the reply has the id %q", reason, id)
		}
	}
}

func TestAPlaceholderStaysTextInEveryFormat(t *testing.T) {
	const message = "</p>\"a\" 'b' \\ &c=; {reason} 售罄\r\nX: y"
	oneLine := strings.NewReplacer("\r", " ", "\n", " ").Replace(message)
	write := func(reply string) *fasthttp.RequestCtx {
		ctx := accepting("")
		repliesOf(t, "default: {"+reply+"}", "").Write(ctx, []byte(testID), refusal.Refusal{Reason: refusal.Denied, Message: message, Foreign: true})
		return ctx
	}
	var list []string
	body := write(`json: ["{message}"]`).Response.Body()
	if err := json.Unmarshal(body, &list); err != nil || len(list) != 1 || list[0] != message {
		t.Errorf("JSON: %s: %v", body, err)
	}
	for _, kind := range []string{"text/html", "application/xml"} {
		var p struct {
			Title string `xml:"title,attr"`
			Text  string `xml:",chardata"`
		}
		body = write(`content_type: ` + kind + `, body: "<p title='{message}'>{message}</p>"`).Response.Body()
		if err := xml.Unmarshal(body, &p); err != nil || p.Title != oneLine || p.Text != oneLine {
			t.Errorf("%s: %s: %v", kind, body, err)
		}
	}
	if body = write(`body: "{message}"`).Response.Body(); string(body) != message {
		t.Errorf("text: %q", body)
	}
	header := &write(`redirect: "/x?m={message}", headers: {X-Why: "{message}", set-cookie: "m={message}; Path=/"}`).Response.Header
	if to, err := url.Parse(string(header.Peek("Location"))); err != nil || len(to.Query()) != 1 || to.Query().Get("m") != message {
		t.Errorf("redirect: %v: %v", to, err)
	}
	if got := string(header.Peek("X-Why")); got != oneLine {
		t.Errorf("header: %q", got)
	}
	if got := string(header.PeekCookie("m")); strings.Count(got, ";") != 1 {
		t.Errorf("cookie: %q", got)
	}
}

func TestEveryNameThatTheConfigAcceptsIsKnown(t *testing.T) {
	for _, reason := range config.Reasons() {
		if refusal.Reason(reason).Status() == 500 {
			t.Errorf("%s is no reason", reason)
		}
	}
	full := answer{
		refused:   refusal.Refusal{Reason: refusal.CaptchaRequired, CaptchaURL: "/c", RoomURL: "/r", Location: "/t", Starts: 1},
		requestID: []byte(testID), seconds: 1, words: page.NewLayout(config.Pages{}).Words(accepting("")),
	}
	for _, name := range config.Placeholders() {
		if len(newTemplate("{"+name+"}", appendHeaderText).fill(nil, &full)) == 0 {
			t.Errorf("nothing fills {%s}", name)
		}
	}
}

func TestAReshapedRefusalAllocatesNothing(t *testing.T) {
	replies := repliesOf(t, `default: {json: {m: "{message}", id: "{request_id}"}, headers: {X-Why: "{reason}"}},
  busy: {redirect: "/?{message}"}, ended: {body: "<p>{message}", content_type: text/html}`, "")
	ctx, id := accepting(""), []byte(testID)
	ctx.Response.KeepBodyBuffer = true // the race detector makes pools lose buffers
	for _, reason := range []refusal.Reason{refusal.SoldOut, refusal.Busy, refusal.Ended} {
		if allocations := testing.AllocsPerRun(100, func() {
			replies.Write(ctx, id, refusal.New(reason, ""))
		}); allocations != 0 {
			t.Errorf("%s: %v allocations", reason, allocations)
		}
	}
}

func TestBusyIsJitteredAndNeverEarly(t *testing.T) {
	for wait, want := range map[time.Duration][]int{0: {1, 2, 3, 4, 5}, time.Second: {1, 2, 3, 4, 5}, 5 * time.Second: {5, 6, 7, 8, 9, 10}} {
		seen := map[int]bool{}
		for range 1000 {
			ctx := accepting("")
			writeBuiltIn(ctx, refusal.Refusal{Reason: refusal.Busy, RetryAfter: wait})
			seconds, _ := strconv.Atoi(string(ctx.Response.Header.Peek("Retry-After")))
			seen[seconds] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", wait, got, want)
		}
	}
}

func TestTheCaptchaURLIsEscapedOnlyInAQuery(t *testing.T) {
	for redirect, want := range map[string]string{
		"{captcha_url}":                     "/c?return=%2Fp",
		"https://shop.example{captcha_url}": "https://shop.example/c?return=%2Fp",
		"/wait?next={captcha_url}":          "/wait?next=%2Fc%3Freturn%3D%252Fp",
	} {
		ctx := accepting("")
		replies := NewWriter(page.NewLayout(config.Pages{}), nil, config.Replies{"captcha_required": {Redirect: redirect}})
		replies.Write(ctx, []byte(testID), refusal.Refusal{Reason: refusal.CaptchaRequired, CaptchaURL: "/c?return=%2Fp"})
		if got := string(ctx.Response.Header.Peek("Location")); got != want {
			t.Errorf("%s: got %s, want %s", redirect, got, want)
		}
	}
}
