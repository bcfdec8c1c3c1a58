package request

import (
	"bufio"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

const (
	crlf = "\r\n"

	asJSON      = "Content-Type: application/json"
	asForm      = "Content-Type: application/x-www-form-urlencoded"
	asMultipart = "Content-Type: multipart/form-data; boundary=B"

	// What outcome gives in place of a value.
	none    = "(none)"
	refused = "(bad_request)"
)

func testSettings() *Settings {
	return &Settings{
		TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("fd00::/8")},
		MaxBodySize:    1 << 20,
	}
}

// post writes a request as it goes over the wire.
func post(target, body string, headers ...string) string {
	lines := append([]string{"POST " + target + " HTTP/1.1", "Host: shop", fmt.Sprint("Content-Length: ", len(body))}, headers...)
	return strings.Join(lines, crlf) + crlf + crlf + body
}

func get(target string, headers ...string) string {
	return "GET" + strings.TrimPrefix(post(target, "", headers...), "POST")
}

// multipartOf joins parts, each of which is its headers, a blank line and its value.
func multipartOf(parts ...string) string {
	return "--B\r\n" + strings.Join(parts, "\r\n--B\r\n") + "\r\n--B--\r\n"
}

func part(name, value string, headers ...string) string {
	return strings.Join(append([]string{`Content-Disposition: form-data; name="` + name + `"`}, headers...), crlf) + crlf + crlf + value
}

// tryParse reads a request as the server does, with its body still a stream.
func tryParse(wire string) (*Request, error) {
	ctx := &fasthttp.RequestCtx{}
	ctx.Init(&fasthttp.Request{}, &net.TCPAddr{IP: net.ParseIP("192.0.2.1")}, nil)
	reader := bufio.NewReaderSize(strings.NewReader(wire), 32<<10)
	if err := ctx.Request.Header.Read(reader); err != nil {
		return nil, err
	}
	r := &Request{}
	r.Reset(ctx, testSettings())
	return r, ctx.Request.ContinueReadBodyStream(reader, 4<<20, false)
}

func parse(t testing.TB, wire string) *Request {
	t.Helper()
	r, err := tryParse(wire)
	if err != nil {
		t.Fatalf("parse %q: %v", wire, err)
	}
	return r
}

func sources(t testing.TB, yaml string) config.Sources {
	t.Helper()
	if yaml == "" {
		return nil
	}
	parsed, err := config.ParseSources(yaml)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func outcome(value []byte, refused refusal.Refusal) string {
	switch {
	case refused.IsSet():
		return "(" + string(refused.Reason) + ")"
	case value == nil:
		return none
	}
	return string(value)
}

func read(s *Source, r *Request) string {
	value, ok, refused := s.Read(r)
	if !ok {
		value = nil
	}
	return outcome(value, refused)
}

func TestResetForgetsTheRequestBefore(t *testing.T) {
	r := parse(t, post("/?a=1", "b=2", asForm, "X-User-Id: ana"))
	r.SetBuyer(NewSource(sources(t, "header:X-User-Id")))
	r.AddPathValue("c", []byte("3"))
	order := newOrder(t, "", "query:a", "")
	readAll := func() string {
		var got []string
		for _, source := range []string{"query:a", "form:b", "path:c", "header:X-User-Id", "buyer"} {
			got = append(got, read(NewSource(sources(t, source)), r))
		}
		return fmt.Sprintln(got, linesOf(order, r))
	}
	if got, want := readAll(), "[1 2 3 ana ana] 1x1\n"; got != want {
		t.Fatalf("before: got %q, want %q", got, want)
	}
	next := parse(t, get("/")).HTTP
	next.SetRemoteAddr(&net.TCPAddr{IP: net.ParseIP("192.0.2.2")})
	r.Reset(next, testSettings())
	if got, want := readAll(), "[(none) (none) (none) (none) 192.0.2.2] (bad_request)\n"; got != want {
		t.Errorf("after: got %q, want %q", got, want)
	}
}

func TestPathValuesAreCopiedAndCanBeCleared(t *testing.T) {
	r, source := parse(t, get("/")), NewSource(sources(t, "path:sku"))
	r.AddPathValue("sku", []byte("old"))
	r.ClearPathValues()
	segment := []byte("1001")
	r.AddPathValue("sku", segment)
	clear(segment)
	if got := read(source, r); got != "1001" {
		t.Errorf("got %q", got)
	}
}

func TestARequestBuiltInMemoryIsReadToo(t *testing.T) {
	var r Request
	r.Reset(&fasthttp.RequestCtx{}, testSettings())
	r.HTTP.Request.Header.Set("X-User-Id", "ana")
	r.HTTP.Request.Header.SetCookie("sid", "s1")
	r.HTTP.Request.SetBodyString(`{"sku":7}`)
	for source, want := range map[string]string{"header:X-User-Id": "ana", "cookie:sid": "s1", "json:sku": "7"} {
		if got := read(NewSource(sources(t, source)), &r); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestBuyer(t *testing.T) {
	for _, c := range []struct{ source, header, buyer, asSource string }{
		{"header:X-User-Id", "X-User-Id: ana", "ana", "ana"},
		{"header:X-User-Id", "X-User-Id: 安娜", "安娜", "安娜"},
		{"header:X-User-Id", "X-Other: ana", "(no_buyer)", none},
		{"header:X-User-Id", "X-User-Id:", "(no_buyer)", none},
		{"header:X-User-Id", "X-User-Id: " + strings.Repeat("a", 255), strings.Repeat("a", 255), strings.Repeat("a", 255)},
		{"header:X-User-Id", "X-User-Id: " + strings.Repeat("a", 256), refused, refused},
		{"header:X-User-Id", "X-User-Id: a\xff", refused, refused},
		{"header:X-User-Id", "X-User-Id: a\u0085b", refused, refused},
		{"cookie:sid", "Cookie: sid=a%00", refused, refused},
		{"buyer", "X-User-Id: ana", "(no_buyer)", none},
		{"", "X-User-Id: ana", "192.0.2.1", "192.0.2.1"},
	} {
		r := parse(t, get("/", c.header))
		r.SetBuyer(NewSource(sources(t, c.source)))
		for range 2 {
			if got := outcome(r.Buyer()); got != c.buyer {
				t.Errorf("%s of %q: buyer is %q, want %q", c.source, c.header, got, c.buyer)
			}
		}
		if got := read(NewSource(sources(t, "buyer")), r); got != c.asSource {
			t.Errorf("%s of %q: the source buyer is %q, want %q", c.source, c.header, got, c.asSource)
		}
	}
}

func TestOnlyATrustedProxysWellFormedIDIsKept(t *testing.T) {
	made, parts := regexp.MustCompile(`^[0-9a-f]{32}$`), map[string]bool{}
	for _, c := range []struct {
		peer, given string
		kept        bool
	}{
		{"10.0.0.1", "Root=1-ab:c_d.e", true}, {"192.0.2.1", "abc", false}, {"10.0.0.1", `a"b`, false}, {"10.0.0.1", "", false},
		{"10.0.0.1", strings.Repeat("a", 129), false}, {"10.0.0.1", "a\r\nX-Request-Id: b", false},
	} {
		r := parse(t, get("/", "X-Request-Id: "+c.given))
		r.HTTP.SetRemoteAddr(&net.TCPAddr{IP: net.ParseIP(c.peer)})
		r.Replies.Write(r.HTTP, r.ID(), refusal.New(refusal.SoldOut, ""))
		id := string(r.HTTP.Response.Header.Peek("X-Request-Id"))
		if c.kept && id != c.given || !c.kept && !made.MatchString(id) || parts[id] {
			t.Errorf("%+v: got %q", c, id)
		}
		parts[id] = true
		if body := string(r.HTTP.Response.Body()); string(r.ID()) != id || !strings.Contains(body, `"request_id":"`+id+`"`) {
			t.Errorf("%+v: the header has %s, the body %s", c, id, body)
		}
	}
}
