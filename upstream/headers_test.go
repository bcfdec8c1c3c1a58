package upstream

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/refusal"
)

func crlf(s string) string { return strings.ReplaceAll(s, "|", "\r\n") }

func TestWhatTheShopReceives(t *testing.T) {
	const (
		ours   = "X-Forwarded-For: 127.0.0.1|X-Forwarded-Proto: http|X-Forwarded-Host: shop|"
		get    = "GET / HTTP/1.1|Host: shop|"
		claims = "X-Forwarded-For: 192.0.2.1|X-Forwarded-For: 192.0.2.2|X-Forwarded-Proto: https|X-Forwarded-Host: a.example|" +
			"Forwarded: for=192.0.2.1|X-Real-IP: 192.0.2.1|X_Forwarded_For: 192.0.2.9|X-Forwarded-Port: 443|"
		order = "POST /order HTTP/1.1|Host: shop|"
	)
	cookies := `Cookie: j={"a":1}; q="x y";bare|Cookie: big=` + strings.Repeat("c", 16<<10) + "|"
	for name, c := range map[string]struct {
		sent, head, body string
		trusted          bool
	}{
		"the raw target, and nothing injected": {sent: "GET /a%2Fb//c/../d?x=%2B HTTP/1.1|Host: shop||", head: "GET /a%2Fb//c/../d?x=%2B HTTP/1.1|Host: shop|" + ours},
		"an absolute target as a path":         {sent: "GET http://shop?x=/1 HTTP/1.1|Host: other||", head: "GET /?x=/1 HTTP/1.1|Host: shop|" + ours},
		"cookies byte for byte":                {sent: get + cookies + "|", head: get + cookies + ours},
		"a folded header on one line":          {sent: get + "A: b| Stockgate-Hold: 1||", head: get + "A: b Stockgate-Hold: 1|" + ours},
		"HTTP/1.0 as HTTP/1.1":                 {sent: "GET / HTTP/1.0|Host: shop||", head: get + ours},
		"no hop-by-hop headers": {
			sent: get + "Connection: X-Hop, cookie, upgrade|X-Hop: 1|Cookie: a=1|Keep-Alive: 5|TE: trailers|Upgrade: h2c|Proxy-Authorization: x|Transfer_Encoding: chunked||",
			head: get + "Cookie: a=1|" + ours,
		},
		"no Stockgate headers of the client's": {sent: get + "stockgate-hold: 1|Stockgate_Hold: 2|Stockgate.Hold: 3|Stockgate Hold: 4|Stockgate-A-Name-Longer-Than-Any-Known: 5||", head: get + ours},
		"no claims of an untrusted peer":       {sent: get + claims + "|", head: get + ours},
		"a trusted peer's claims": {trusted: true, sent: get + claims + "|", head: get + "X-Forwarded-Proto: https|X-Forwarded-Host: a.example|" +
			"Forwarded: for=192.0.2.1|X-Real-Ip: 192.0.2.1|X-Forwarded-Port: 443|X-Forwarded-For: 192.0.2.1, 192.0.2.2, 127.0.0.1|"},
		"no other path from an untrusted peer": {sent: get + "X-Original-URL: /order|x-rewrite-url: /order|X_Original_URL: /order||", head: get + ours},
		"another path from a trusted peer":     {trusted: true, sent: get + "X-Original-URL: /a||", head: get + "X-Original-Url: /a|" + ours},
		"ours when a trusted peer makes none":  {trusted: true, sent: get + "|", head: get + ours},
		"a body without Expect": {
			sent: "PUT / HTTP/1.1|Host: shop|Expect: 100-continue|Content-Length: 2||hi",
			head: "PUT / HTTP/1.1|Host: shop|" + ours + "Content-Length: 2|", body: "hi",
		},
		"an order with its hold and every header, whatever Connection says": {
			sent: order + "Connection: Stockgate-Hold, X-Forwarded-For, X-Sku|X-Sku: 1|Stockgate-Hold: mine||",
			head: order + "X-Sku: 1|" + ours + "Stockgate-Hold: h1|Content-Length: 0|",
		},
		"a chunked order with a length and no trailers": {
			sent: order + "Transfer-Encoding: chunked|Trailer: X-User||2|hi|0|X-User: boss||",
			head: order + ours + "Stockgate-Hold: h1|Content-Length: 2|", body: "hi",
		},
		"an order never as an upgrade": {
			sent: "GET /order HTTP/1.1|Host: shop|Connection: Upgrade|Upgrade: websocket||",
			head: "GET /order HTTP/1.1|Host: shop|" + ours + "Stockgate-Hold: h1|",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			before(t, s, func(g *rig) {
				if c.trusted {
					g.settings.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
				}
			}).dial().say(crlf(c.sent))
			p, head := s.next()
			same(t, head, crlf(c.head+"|"))
			hears(t, p.in, c.body)
		})
	}
}

func TestConnectIsRefused(t *testing.T) {
	s := newShop(t)
	before(t, s).dial().ask("CONNECT " + s.Addr().String()).isRefused(refusal.BadRequest)
}

func TestWhatTheClientReceives(t *testing.T) {
	cookies := "Set-Cookie: a=1; Path=/x|Set-Cookie: a=" + strings.Repeat("c", 16<<10) + "|"
	const ok = "HTTP/1.1 200 OK|"
	for name, c := range map[string]struct{ method, reply, want string }{
		"every cookie, and nothing injected": {"GET", ok + cookies + "Content-Length: 2||hi", ok + "Content-Length: 2|" + cookies + "|hi"},
		"no hop-by-hop headers, the rest in order": {
			"GET", "HTTP/1.1 418 Tea|Connection: x-hop|Link: a|X-Hop: 1|Keep-Alive: timeout=9|Link: b|Content-Length: 0||",
			"HTTP/1.1 418 Tea|Content-Length: 0|Link: a|Link: b||",
		},
		"a small chunked reply whole": {"GET", ok + "Transfer-Encoding: chunked|Trailer: X-Sum||1;x=y|h|1|i|0|X-Sum: 1||", ok + "Content-Length: 2||hi"},
		"HEAD with its length":        {"HEAD", ok + "Content-Length: 900||", ok + "Content-Length: 900||"},
		"204":                         {"GET", "HTTP/1.1 204 No Content||", "HTTP/1.1 204 No Content||"},
		"304":                         {"GET", "HTTP/1.1 304 Not Modified|Content-Length: 9|Etag: x||", "HTTP/1.1 304 Not Modified|Etag: x||"},
		"the reply after 1xx":         {"GET", "HTTP/1.1 100 Continue||HTTP/1.1 103 Early Hints|Link: a||" + fine, fine},
		"HTTP/1.0 as HTTP/1.1":        {"GET", "HTTP/1.0 200 OK|Connection: keep-alive|Content-Length: 2||ok", fine},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			client := before(t, s).dial().ask(c.method + " /")
			p := s.answers(crlf(c.reply))
			hears(t, client.in, crlf(c.want))

			// Both connections are still in step.
			client.ask("GET /")
			p.head()
			p.say(fine)
			client.gets(200, "ok")
		})
	}
}
