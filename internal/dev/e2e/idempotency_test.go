package e2e

import "testing"

func TestARepeatIsInProgressAndThenAReplay(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, shop := openSale(t, redis, launch(1, "per_buyer: 1"), orderRoutes)
		retry := buy("ana").keyed("k1")
		resume := shop.stallsFrom(1)
		pending := g.begin(retry)
		shop.awaits(1)
		g.send(retry).isRefused("in_progress")

		resume()
		first := pending().wins()
		g.hasHold("ana", "sold")
		becomes(t, "the retry", func() string { return g.send(retry).outcome() }, replayed)
		g.send(buy("bo").keyed("k1")).isRefused("sold_out") // a key is its buyer's own
		g.send(buy("ana").keyed("k2")).isRefused("buyer_limit")
		g.send(retry).replays(first)
		shop.saw(1)
	})
}

func TestAReplayOutlivesTheSale(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(5), orderRoutes)
	first := g.send(buy("ana").keyed("k1")).wins()

	g.restartWith(shop.upstream(), sqliteLedger, buyerByHeader, launch(5, "ends: 2001-01-01T00:00:00Z"), orderRoutes)
	g.send(buy("ana").keyed("k2")).isRefused("ended")
	g.send(buy("ana").keyed("k1")).replays(first)
	shop.saw(1)
}

func TestARepeatAfterAReleaseIsAFreshTry(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, shop := openSale(t, redis, launch(1, "per_buyer: 1"), orderRoutes)
		shop.answers(no)
		g.send(buy("ana").keyed("k1")).hasStatus(402)
		g.hasHold("ana", "released")

		shop.answers(yes)
		g.soonWins(buy("ana").keyed("k1"))
		shop.saw(2)
		g.agreesWith(shop)
	})
}

func TestAKeyCannotBeReusedForOtherLines(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, twoItems, orderRoutes)
	g.send(buy("ana").keyed("k1")).wins()
	g.send(order("ana", "1001", 2).keyed("k1")).isRefused("idempotency_mismatch")
	g.send(order("ana", "1002", 1).keyed("k1")).isRefused("idempotency_mismatch")
	shop.saw(1)
}

func TestOneKeySentManyTimesAtOnceOrdersOnce(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, shop := openSale(t, redis, launch(100), orderRoutes)
		got := crowd{100, 50, func(int) call { return buy("ana").keyed("k1") }}.rush(g)
		if got[won] != 1 || got["in_progress"]+got[replayed] != 99 {
			t.Errorf("the repeats got %v", got)
		}
		shop.saw(1)
		g.hasCounts("1001", counts{Total: 100, Available: 99, Sold: 1})
	})
}
