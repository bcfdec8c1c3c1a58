package gateway

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/refusal"
)

func (g *runningGateway) tell(method, target, body string) {
	g.t.Helper()
	got := rawhttp.Dial(g.t, g.AdminAddr()).Send(fmt.Sprintf("%s /api/v1/%s HTTP/1.1\r\nHost: admin\r\nAuthorization: Bearer correct-horse-battery-staple\r\n"+
		"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", method, target, len(body), body)).ReadReply()
	if got.Status != http.StatusOK {
		g.t.Fatalf("got %d %s", got.Status, got.Body)
	}
}

func TestABanClosesTheClientsConnections(t *testing.T) {
	t.Parallel()
	const asBot = "GET /named HTTP/1.1\r\nHost: shop\r\nX-User: bot\r\n\r\n"
	passes := func(c *rawhttp.Client) *rawhttp.Client {
		c.Get("/").Expect("[] [] []")
		return c
	}
	t.Run("of an address at once, and only when the ban begins", func(t *testing.T) {
		g := runGateway(t, observedFile(t, ""))
		c := passes(rawhttp.Dial(t, g.Addr()))
		g.tell("POST", "limits/by-ip/deny", `{"client": "203.0.113.7"}`)
		g.tell("PATCH", "limits/by-ip", `{"shadow": true}`)
		g.tell("POST", "limits/by-ip/deny", `{"client": "127.0.0.0/24"}`)
		passes(c)
		g.tell("PATCH", "limits/by-ip", `{"shadow": false}`)
		c.ExpectClosed()

		c = passes(rawhttp.Dial(t, g.Addr()))
		g.tell("POST", "limits/by-ip/deny", `{"client": "203.0.113.8"}`)
		passes(c).Get("/upload").ExpectRefusal(refusal.Denied)
		c.ExpectClosed()
	})
	t.Run("of a buyer at the next request", func(t *testing.T) {
		g := runGateway(t, observedFile(t, ""))
		g.tell("POST", "limits/by-user/deny", `{"client": "bot"}`)
		c := rawhttp.Dial(t, g.Addr()).Send(asBot)
		c.ExpectRefusal(refusal.Denied)
		c.ExpectClosed()
	})
	t.Run("but never those of a trusted proxy", func(t *testing.T) {
		g := runGateway(t, observedFile(t, "trusted_proxies: [127.0.0.1/32]\n"))
		proxy := passes(rawhttp.Dial(t, g.Addr()))
		g.tell("POST", "limits/by-user/deny", `{"client": "bot"}`)
		g.tell("POST", "limits/by-ip/deny", `{"client": "127.0.0.1"}`)
		proxy.Send(asBot).ExpectRefusal(refusal.Denied)
		passes(proxy)
	})
}
