package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestAKillInMidSaleLosesNothingAndSellsNothingTwice(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		shop := startShop(t)
		g := startGateway(t, shop.upstream("max_in_flight: 20"), sqliteLedger, buyerByHeader, redis, launch(100, "per_buyer: 1"), orderRoutes)
		acknowledged := g.send(buy("ana").keyed("k1")).wins()
		resume := shop.stallsFrom(30)
		outcomes := buyers("before", 1000, 20).beginRush(g)
		shop.awaits(40)
		// A reply may overtake a slow settlement, so let those of the 29 answered orders land.
		becomes(t, "units sold", func() int { return g.counts("1001").Sold }, 29)
		g.Kill()
		resume()
		outcomes()

		g.start()
		before := g.counts("1001")
		if before.Sold != 29 || before.Held < 11 || before.Available == 0 {
			t.Fatalf("after 29 orders and a kill with at least 11 in flight: %+v", before)
		}
		g.send(buy("ana").keyed("k1")).replays(acknowledged)
		g.send(buy("ana")).isRefused("buyer_limit")

		for i := range before.Available {
			g.soonWins(buy(fmt.Sprint("after-", i)))
		}
		g.answers(buyers("late", 200, 20), tally{"sold_out": 200})
		g.hasCounts("1001", counts{Total: 100, Held: before.Held, Sold: 100 - before.Held})
		g.agreesWith(shop)
	})
}

func TestAHoldWhoseGatewayDiedBecomesUnknownAndIsNotResent(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	g := startGateway(t, shop.upstream("timeout: 2s"), sqliteLedger, buyerByHeader, launch(1), orderRoutes)
	resume := shop.stallsFrom(1)
	pending := g.begin(buy("ana").keyed("k1"))
	shop.awaits(1)
	g.Kill()
	pending()
	resume()

	g.start()
	g.hasHold("ana", "unknown")
	g.send(buy("ana").keyed("k1")).isRefused("in_progress")
	g.send(buy("bo")).isRefused("sold_out")
	g.hasCounts("1001", counts{Total: 1, Held: 1})
	shop.saw(1)
}

func TestAGatewayFrozenWithAnOrderInFlightCarriesOn(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), orderRoutes)
	resume := shop.stallsFrom(1)
	pending := g.begin(buy("ana"))
	shop.awaits(1)
	g.Freeze()
	resume()
	competitor := g.begin(buy("bo"))
	g.Thaw()

	pending().wins()
	competitor().isRefused("sold_out")
	g.hasCounts("1001", counts{Total: 1, Sold: 1})
}

func TestSIGTERMFinishesAnOrderInFlight(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(2), orderRoutes)
	g.connect() // a client that says nothing must not keep the gateway up
	resume := shop.stallsFrom(1)
	pending := g.begin(buy("ana"))
	shop.awaits(1)

	g.Signal(syscall.SIGTERM)
	testenv.Eventually(t, "the listener closes", func() bool {
		conn, err := dial(t, g.addr)
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
	resume()
	pending().wins()
	equal(t, "the exit code", g.Wait(), 0)

	g.start()
	equal(t, "the counts", g.counts("1001"), counts{Total: 2, Available: 1, Sold: 1})
}
