package request

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

// repliesOf compiles a route's replies over the top level's.
func repliesOf(t testing.TB, route, top string) *Replies {
	t.Helper()
	file := fmt.Sprintf("upstreams: {shop: {servers: [http://127.0.0.1:1]}}\nreplies: {%s}\nroutes: [{upstream: shop, replies: {%s}}]", top, route)
	cfg, _, err := config.Parse("replies.yaml", []byte(file), nil)
	if err != nil {
		t.Fatal(err)
	}
	return NewReplies(nil, cfg.Routes[0].Replies, cfg.Replies)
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
		r := parse(t, get("/", "Accept: text/html"))
		r.SetReplies(replies)
		r.WriteRefusal(refusal.Refusal{Reason: reason, RetryAfter: time.Second})
		h := &r.HTTP.Response.Header
		got := fmt.Sprintf("%d %s %s%s %s %s", h.StatusCode(), h.ContentType(), r.HTTP.Response.Body(), h.Peek("Location"), h.Peek("X-From"), h.Peek("X-Top"))
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", reason, got, want)
		}
		if kept := fmt.Sprintf("%s %s %t", h.Peek("Stockgate-Reason"), h.Peek("Cache-Control"), h.Peek("Retry-After") != nil); kept != string(reason)+" no-store true" {
			t.Errorf("%s: kept %q", reason, kept)
		}
		if id := h.Peek(idHeader); string(id) != string(r.ID()) {
			t.Errorf("%s: the reply has the id %q", reason, id)
		}
	}
}

func TestAPlaceholderStaysTextWhereverItStands(t *testing.T) {
	const message = "</p>\"a\" 'b' \\ &c=; {reason} 售罄\r\nX: y"
	oneLine := strings.NewReplacer("\r", " ", "\n", " ").Replace(message)
	write := func(reply string) *Request {
		r := parse(t, get("/"))
		r.SetReplies(repliesOf(t, "default: {"+reply+"}", ""))
		r.WriteRefusal(refusal.New(refusal.Denied, message))
		return r
	}
	var list []string
	body := write(`json: ["{message}"]`).HTTP.Response.Body()
	if err := json.Unmarshal(body, &list); err != nil || len(list) != 1 || list[0] != message {
		t.Errorf("JSON: %s: %v", body, err)
	}
	for _, kind := range []string{"text/html", "application/xml"} {
		var p struct {
			Title string `xml:"title,attr"`
			Text  string `xml:",chardata"`
		}
		body = write(`content_type: ` + kind + `, body: "<p title='{message}'>{message}</p>"`).HTTP.Response.Body()
		if err := xml.Unmarshal(body, &p); err != nil || p.Title != oneLine || p.Text != oneLine {
			t.Errorf("%s: %s: %v", kind, body, err)
		}
	}
	if body = write(`body: "{message}"`).HTTP.Response.Body(); string(body) != message {
		t.Errorf("text: %q", body)
	}
	header := &write(`redirect: "/x?m={message}", headers: {X-Why: "{message}", set-cookie: "m={message}; Path=/"}`).HTTP.Response.Header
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
	r := parse(t, get("/"))
	for _, name := range config.Placeholders() {
		if len(r.fill(newTemplate("{"+name+"}", appendHeaderText), refusal.Refusal{Reason: refusal.CaptchaRequired, CaptchaURL: "/c"})) == 0 {
			t.Errorf("nothing fills {%s}", name)
		}
	}
}

func TestAReshapedRefusalAllocatesNothing(t *testing.T) {
	replies := repliesOf(t, `default: {json: {m: "{message}", id: "{request_id}"}, headers: {X-Why: "{reason}"}},
  busy: {redirect: "/?{message}"}, ended: {body: "<p>{message}", content_type: text/html}`, "")
	r := parse(t, get("/"))
	ctx, settings := r.HTTP, testSettings()
	ctx.Response.KeepBodyBuffer = true // the race detector makes pools lose buffers
	for _, reason := range []refusal.Reason{refusal.SoldOut, refusal.Busy, refusal.Ended} {
		if allocations := testing.AllocsPerRun(100, func() {
			r.Reset(ctx, settings)
			r.SetReplies(replies)
			r.WriteRefusal(refusal.New(reason, ""))
		}); allocations != 0 {
			t.Errorf("%s: %v allocations", reason, allocations)
		}
	}
}

func TestOnlyATrustedProxysWellFormedIDIsKept(t *testing.T) {
	made, seen := regexp.MustCompile(`^[0-9a-f]{32}$`), map[string]bool{}
	for _, c := range []struct {
		peer, given string
		kept        bool
	}{
		{"10.0.0.1", "Root=1-ab:c_d.e", true}, {"192.0.2.1", "abc", false}, {"10.0.0.1", `a"b`, false}, {"10.0.0.1", "", false},
		{"10.0.0.1", strings.Repeat("a", 129), false}, {"10.0.0.1", "a\r\nX-Request-Id: b", false},
	} {
		r := parse(t, get("/", "X-Request-Id: "+c.given))
		r.HTTP.SetRemoteAddr(&net.TCPAddr{IP: net.ParseIP(c.peer)})
		r.WriteRefusal(refusal.New(refusal.SoldOut, ""))
		id := string(r.HTTP.Response.Header.Peek("X-Request-Id"))
		if c.kept && id != c.given || !c.kept && !made.MatchString(id) || seen[id] {
			t.Errorf("%+v: got %q", c, id)
		}
		seen[id] = true
		if body := string(r.HTTP.Response.Body()); string(r.ID()) != id || !strings.Contains(body, `"request_id":"`+id+`"`) {
			t.Errorf("%+v: the header has %s, the body %s", c, id, body)
		}
	}
}
