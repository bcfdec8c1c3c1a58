package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/gateway/internal/server"
)

// framing is a request that is followed by another on its connection. In wire a bar is CRLF, and @ the path.
type framing struct {
	name, wire string
	// want is what the shop sees: the first request's method and body, and "next" for the second.
	want string
}

func framings() []framing {
	const (
		post   = "POST @ HTTP/1.1|Host: shop|"
		chunks = post + "Transfer-Encoding: chunked||"
		inner  = "GET /inner HTTP/1.1|Host: shop||" // 35 bytes
	)
	return []framing{
		{"a length", post + "Content-Length: 2||hi", "POST hi,next"},
		{"no length", post + "|", "POST ,next"},
		{"a length with zeros", post + "Content-Length: 002||hi", "POST hi,next"},
		{"a request in the body", post + "Content-Length: 35||" + inner, "POST " + inner + ",next"},
		{"a length, then chunked", post + "Content-Length: 3|Transfer-Encoding: chunked||2|hi|0||", "POST hi"},
		{"chunked, then a length", post + "Transfer-Encoding: chunked|Content-Length: 40||0||" + inner, "POST "},
		{"a repeated length", post + "Content-Length: 2|Content-Length: 2||hi", ""},
		{"two lengths", post + "Content-Length: 0|Content-Length: 35||" + inner, ""},
		{"a list of lengths", post + "Content-Length: 2, 2||hi", ""},
		{"a length with a plus", post + "Content-Length: +2||hi", ""},
		{"a length with a minus", post + "Content-Length: -1||2|hi|0||", ""},
		{"a length in hex", post + "Content-Length: 0x2||hi", ""},
		{"a length that overflows", post + "Content-Length: 18446744073709551618||hi", ""},
		{"a length that never comes", post + "Content-Length: 9000||" + strings.Repeat("x", 5000), ""},
		{"a space before the colon", post + "Content-Length : 35||" + inner, ""},
		{"lengths as CGI spells them", post + "Content_Length: 35|Transfer_Encoding: chunked||", "POST ,next"},
		{"a length that Connection names", post + "Connection: Content-Length|Content-Length: 35||" + inner, "POST " + inner + ",next"},
		{"another coding", post + "Transfer-Encoding: gzip, chunked||2|hi|0||", ""},
		{"chunked twice", post + "Transfer-Encoding: chunked|Transfer-Encoding: chunked||0||", ""},
		{"nearly chunked", post + "Transfer-Encoding: \vchunked||0||", ""},
		{"the identity coding", post + "Transfer-Encoding: identity|Content-Length: 2||hi", "POST hi"},
		{"a bare LF between headers", post + "A: b\nContent-Length: 2||hi", "POST hi,next"},
		{"a bare CR between headers", post + "A: b\rContent-Length: 35||" + inner, ""},
		{"a bare LF ends the headers", post + "Content-Length: 2\n\nhi", ""},
		{"a bare LF ends folded headers", post + "A: b| c|Authorization: ana|\n", ""},
		{"a folded length", post + "Content-Length:| 2||hi", "POST hi,next"},
		{"a folded coding", post + "Transfer-Encoding:|\tchunked||2|hi|0||", "POST hi,next"},
		{"a length inside a fold", post + "A: b| Content-Length: 35||", "POST ,next"},
		{"a fold before any header", "POST @ HTTP/1.1| Content-Length: 35|Host: shop||" + inner, ""},
		{"chunk extensions", chunks + "1;a=\"b;c\"|h|1;d|i|0;e||", "POST hi,next"},
		{"a bare LF in an extension", chunks + "2;a\nxx|hi|0||", ""},
		{"a bare LF after a size", chunks + "2\nhi|0||", ""},
		{"a bare LF after a chunk", chunks + "2|hi\n0||", ""},
		{"a chunk longer than its size", chunks + "1|hi|0||", ""},
		{"a signed chunk size", chunks + "+2|hi|0||", ""},
		{"a chunk size that overflows", chunks + "10000000000000002|hi|0||", ""},
		{"trailers", chunks + "2|hi|0|X-Sum: 1||", "POST hi,next"},
		{"a length in a trailer", chunks + "2|hi|0|Content-Length: 35||" + inner, ""},
		{"a request for a trailer", chunks + "2|hi|0|" + inner, ""},
		{"a body on GET", "GET @ HTTP/1.1|Host: shop|Content-Length: 35||" + inner, "GET " + inner + ",next"},
		{"chunks on HEAD", "HEAD @ HTTP/1.1|Host: shop|Transfer-Encoding: chunked||23|" + inner + "|0||", "HEAD " + inner + ",next"},
		{"HTTP/1.0", "POST @ HTTP/1.0|Content-Length: 2||hi", "POST hi"},
		{"HTTP/1.0 kept alive", "POST @ HTTP/1.0|Connection: keep-alive|Content-Length: 2||hi", "POST hi,next"},
		{"HTTP/1.0 with chunks", "POST @ HTTP/1.0|Connection: keep-alive|Transfer-Encoding: chunked||2|hi|0||", ""},
		{"HTTP/0.9", "GET @|", ""},
		{"Expect", post + "Expect: 100-continue|Content-Length: 2||hi", "POST hi,next"},
		{"Expect with chunks", post + "Expect: 100-continue|Transfer-Encoding: chunked||2|hi|0||", "POST hi,next"},
		{"another expectation", post + "Expect: x 100-continue|Content-Length: 2||hi", "POST hi,next"},
		{"an upgrade that the shop declines", "GET @ HTTP/1.1|Host: shop|Connection: upgrade|Upgrade: websocket||", "GET ,next"},
	}
}

func onWire(text, path string) string {
	return strings.NewReplacer("|", "\r\n", "@", path).Replace(text + "GET /next HTTP/1.1|Host: shop||")
}

func summarize(seen []message) string {
	words := make([]string, len(seen))
	for i, m := range seen {
		if words[i] = m.method + " " + strings.ReplaceAll(m.body, "\r\n", "|"); m.target == "/next" {
			words[i] = "next"
		}
	}
	return strings.Join(words, ",")
}

func TestGatewayAndShopAgreeWhereARequestEnds(t *testing.T) {
	t.Parallel()
	rig := newFramingRig(t)
	for _, f := range framings() {
		t.Run(f.name, func(t *testing.T) {
			for _, path := range []string{"/page", "/order"} {
				if got := summarize(rig.send(t, onWire(f.wire, path))); got != f.want {
					t.Errorf("%s: the shop saw %q, want %q", path, got, f.want)
				}
			}
			for _, m := range rig.send(t, onWire(f.wire, "/denied")) {
				if m.target != "/next" {
					t.Errorf("after a refusal the shop saw %+v", m)
				}
			}
		})
	}
}

// The sizes lie on both sides of those at which the gateway changes its way of reading a body.
func TestABodyOfRequestsStaysABodyAtEverySize(t *testing.T) {
	t.Parallel()
	rig := newFramingRig(t)
	const inner = "GET /inner HTTP/1.1|Host: shop||"
	for _, size := range []int{server.Prefetch - 1, server.Prefetch, server.Prefetch + 1, 32 << 10, 32<<10 + 1, 100 << 10} {
		body := strings.Repeat("\n", size%35) + strings.Repeat(inner, size/35)
		for _, rest := range []string{
			fmt.Sprintf("Content-Length: %d||%s", size, body),
			fmt.Sprintf("Expect: 100-continue|Content-Length: %d||%s", size, body),
			fmt.Sprintf("Transfer-Encoding: chunked||%x|%s|0||", size, body),
		} {
			for path, want := range map[string]string{"/page": "POST " + body + ",next", "/order": "POST " + body + ",next", "/denied": "next"} {
				if got := summarize(rig.send(t, onWire("POST @ HTTP/1.1|Host: shop|"+rest, path))); got != want {
					t.Errorf("%s with %.40q: the shop saw %.80q", path, rest, got)
				}
			}
		}
	}
}

// FuzzFraming writes ~ for enough bytes to have a body streamed.
func FuzzFraming(f *testing.F) {
	for i, seed := range framings() {
		if len(seed.wire) < server.Prefetch {
			f.Add(onWire(seed.wire, []string{"/page", "/order", "/denied"}[i%3]))
		}
	}
	f.Add(onWire("POST @ HTTP/1.1|Host: shop|Content-Length: 4098||~hi", "/denied"))
	f.Add(onWire("POST @ HTTP/1.1|Host: shop|Content-Length: 4098||~hi", "/page"))
	rig := newFramingRig(f)
	f.Fuzz(func(t *testing.T, wire string) {
		rig.send(t, strings.Replace(wire, "~", strings.Repeat("x", server.Prefetch), 10))
	})
}
