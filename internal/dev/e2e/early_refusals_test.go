package e2e

import (
	"strings"
	"testing"
)

// reportsRefusal waits for one refusal with the reason to be counted outside any route, and for a log line with the texts.
func (g *gateway) reportsRefusal(reason string, texts ...string) {
	g.t.Helper()
	becomes(g.t, "the count of "+reason, func() int { return g.loadFigure(`requests_total{outcome="` + reason + `"}`) }, 1)
	for _, text := range texts {
		becomes(g.t, "whether a refusal's log line has "+text, func() bool {
			for line := range strings.Lines(g.Output()) {
				if strings.Contains(line, "refused a request") && strings.Contains(line, reason) && strings.Contains(line, text) {
					return true
				}
			}
			return false
		}, true)
	}
}

func TestRefusalsBeforeRoutingAreLoggedAndCounted(t *testing.T) {
	t.Parallel()
	t.Run("unreadable requests", func(t *testing.T) {
		t.Parallel()
		g := startGateway(t, startShop(t).upstream(), passEverything, "server: {max_header_size: 1KB}")
		large := g.send(get("/").with("Cookie", strings.Repeat("private", 300))).isRefused("too_large")
		g.reportsRefusal("too_large", large.header.Get("X-Request-Id"), "server.max_header_size", "127.0.0.1")
		broken := g.send(get("/").with("Content-Length", "private")).isRefused("bad_request")
		g.reportsRefusal("bad_request", broken.header.Get("X-Request-Id"), "not valid HTTP")
		equal(t, "whether the log quotes a request", strings.Contains(g.Output(), "private"), false)
	})
	t.Run("too many connections", func(t *testing.T) {
		t.Parallel()
		g := startGateway(t, startShop(t).upstream(), passEverything, "server: {max_connections: 1}")
		g.awaitsBodies(1, post("/", "text/plain", "hello"))
		g.send(get("/")).isRefused("busy")
		g.reportsRefusal("busy", "server.max_connections")
	})
	t.Run("plain HTTP on a port with TLS", func(t *testing.T) {
		t.Parallel()
		g := prepareTLS(t, startShop(t).upstream(), passEverything, "server: {tls: "+pairFiles+"}")
		g.start()
		g.send(get("/")).isRefused("bad_request")
		g.reportsRefusal("bad_request", "plain HTTP")
	})
}
