package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// stalls opens connections that each send start and then nothing, and read nothing.
func (g *gateway) stalls(n int, start string) (clients []*connection) {
	g.t.Helper()
	for range n {
		c := g.connect()
		_, err := io.WriteString(c, start)
		must(g.t, err)
		clients = append(clients, c)
	}
	return clients
}

// awaitsBodies opens connections that are surely not idle, because the gateway has asked each for the call's body.
func (g *gateway) awaitsBodies(n int, c call) []*connection {
	g.t.Helper()
	clients := g.stalls(n, strings.TrimSuffix(c.with("Expect", "100-continue").String(), c.body))
	for _, client := range clients {
		client.readReply(g.t).hasStatus(http.StatusContinue)
	}
	return clients
}

// cutShort is a call without its last bytes.
func cutShort(c call) string { return c.String()[:len(c.String())-5] }

func paddedOrder(buyer string, size int) call {
	return orderJSON(buyer, `{"sku":"1001","quantity":1}`+strings.Repeat(" ", size))
}

// No timeout runs out here, so the others are served beside the slow clients, and not after them.
func TestSlowClientsCannotStarveTheRest(t *testing.T) {
	t.Parallel()
	const slots, slow = 4, 24
	s := startShop(t)
	s.answers(func(w http.ResponseWriter, v visit) {
		if v.target != "/download" {
			yes(w, v)
			return
		}
		for piece, err := make([]byte, 64<<10), error(nil); err == nil; {
			_, err = w.Write(piece)
		}
	})
	g := startGateway(t, s.upstream(fmt.Sprint("max_in_flight: ", slots), "timeout: 1h"), sqliteLedger, buyerByHeader, launch(1000), orderRoutes,
		fmt.Sprintf("server: {max_in_flight: %d, read_timeout: 1h, write_timeout: 1h}", slots))
	for range 2 * slots {
		response, err := g.connect().open(get("/download")) //nolint:bodyclose // closing would read it; the connection is closed
		must(t, err)
		equal(t, "the status of a download", response.StatusCode, 200)
	}
	page := func(size int) call { return post("/page", "text/plain", xs(size)) }
	const chunked = "POST %s HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n"
	var orders []*connection
	for _, start := range []string{
		"", cutShort(get("/")), cutShort(buy("slow")), cutShort(page(8 << 10)), cutShort(page(40 << 10)),
		fmt.Sprintf(chunked, "/page"), fmt.Sprintf(chunked, "/api/orders"), cutShort(paddedOrder("slow", 8<<10)),
	} {
		orders = g.stalls(slow, start)
	}

	for i := range 10 {
		for _, c := range []call{get("/page"), page(8 << 10), buy(fmt.Sprint(i)), paddedOrder(fmt.Sprint(i), 8<<10)} {
			g.soonWins(c) // a slow client is counted for an instant as it arrives
		}
	}
	g.hasCounts("1001", counts{Total: 1000, Available: 980, Sold: 20})
	// Slow is no fault, either.
	finished := 0
	for _, c := range orders {
		_, err := io.WriteString(c, "     ")
		must(t, err)
		if c.readReply(t).outcome() == won {
			finished++
		}
	}
	if finished == 0 {
		t.Error("no slow order went through")
	}
	g.staysUnderTheMemoryCap()
}

func TestLargeBodiesShareABoundedRoom(t *testing.T) {
	t.Parallel()
	const size, free = 128 << 10, 32 << 10
	g, shop := startUnder(t, "export GOMEMLIMIT=128MiB", "server: {max_body_size: 128KB, read_timeout: 1h}")
	large := paddedOrder("ana", size-100)
	clients := g.stalls(128*size/(size-free)+20, cutShort(large))
	outcomes := make(chan string, len(clients))
	for _, c := range clients {
		go func() { outcomes <- c.readReply(t).outcome() }()
	}
	equal(t, "the first reply to unfinished bodies", <-outcomes, "busy")
	shop.saw(0)
	g.send(paddedOrder("bo", free-100)).wins()
	g.staysUnderTheMemoryCap()

	for _, c := range clients {
		_ = c.Close()
	}
	g.soonWins(large)
}

func TestAConnectionPastTheLimitGetsBusy(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), orderRoutes, "server: {max_connections: 50, read_timeout: 1h}")
	clients := g.awaitsBodies(50, buy("ana"))
	g.send(buy("ana")).isRefused("busy").mentions("too many connections")
	shop.saw(0)
	_, err := io.WriteString(clients[0], buy("ana").body)
	must(t, err)
	clients[0].readReply(t).wins()
	must(t, clients[1].Close())
	g.soonWins(get("/page"))
	g.staysUnderTheMemoryCap()
}
