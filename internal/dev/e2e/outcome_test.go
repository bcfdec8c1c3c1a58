package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestAWinnerReachesTheShopWithItsHold(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(5), orderRoutes)
	c := order("ana", "1001", 2).with("Stockgate-Hold", "forged").with("Stockgate-Replayed", "true")
	r := g.send(c).wins()
	equal(t, "the reply", r.body, `{"order_id":1}`)
	equal(t, "the shop's cookie", r.header.Get("Set-Cookie"), "session=1")

	g.hasHold("ana", "sold")
	v := shop.last()
	equal(t, "the hold", fmt.Sprint(g.holds("order_id=1")), fmt.Sprint([]hold{{v.hold, "sold", "ana", "1", []line{{"1001", 2}}}}))
	equal(t, "the body at the shop", v.body, c.body)
	equal(t, "Stockgate-Hold headers", len(v.header.Values("Stockgate-Hold")), 1)
	equal(t, "the client's Stockgate-Replayed", v.header.Get("Stockgate-Replayed"), "")
}

func TestTheLastUnitIsOnSaleAgainWhenItsOrderFails(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, shop := openSale(t, redis, launch(1, "per_buyer: 1"), orderRoutes)
		decided := make(chan struct{})
		shop.answers(func(w http.ResponseWriter, v visit) {
			select {
			case <-decided:
			case <-t.Context().Done():
			}
			no(w, v)
		})
		pending := g.begin(buy("ana"))
		shop.awaits(1)
		g.send(buy("bo")).isRefused("sold_out")
		close(decided)
		equal(t, "the shop's no", pending().hasStatus(402).body, "card declined\n")
		g.hasHold("ana", "released")

		shop.answers(yes)
		g.soonWins(buy("bo"))
		g.hasHold("bo", "sold")
		g.hasCounts("1001", counts{Total: 1, Sold: 1})
	})
}

// HTTP clients think it safe to repeat a GET, and some shops order by GET.
func TestAnOrderWithoutAClearAnswerIsSentOnceAndStaysHeld(t *testing.T) {
	t.Parallel()
	const buyByGET = `routes:
  - {match: {path: /buy}, upstream: shop, order: {sale: launch, sku: "query:sku", outcome: http_status}, filters: [stock]}`
	halfAReply := func(w http.ResponseWriter, v visit) {
		w.Header().Set("Content-Length", "100")
		yes(w, v)
	}
	for name, c := range map[string]struct {
		script  func(*shop)
		outcome string
	}{
		"too slow":     {func(s *shop) { s.stallsFrom(2) }, "outcome_unknown"},
		"hangs up":     {func(s *shop) { s.answers(hangUp) }, "outcome_unknown"},
		"half a reply": {func(s *shop) { s.answers(halfAReply) }, "outcome_unknown"},
		"502":          {func(s *shop) { s.answers(badGateway) }, "502"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := startShop(t)
			g := startGateway(t, shop.upstream("timeout: 3s"), sqliteLedger, buyerByHeader, launch(2), buyByGET)
			g.send(get("/buy?sku=1001").by("first")).wins() // leaves a used connection, the kind that clients retry on

			c.script(shop)
			equal(t, "the outcome", g.send(get("/buy?sku=1001").by("ana")).outcome(), c.outcome)
			g.hasHold("ana", "unknown")
			g.send(get("/buy?sku=1001").by("bo")).isRefused("sold_out")
			g.hasCounts("1001", counts{Total: 2, Held: 1, Sold: 1})
			shop.saw(2)
		})
	}
}

func TestAnOrderThatWasNeverSentFreesItsUnit(t *testing.T) {
	t.Parallel()
	g := startGateway(t, upstreamAt("http://"+testenv.FreeAddr(t)), sqliteLedger, buyerByHeader, launch(1), orderRoutes)
	g.send(buy("ana")).isRefused("shop_unreachable")
	g.hasCounts("1001", counts{Total: 1, Available: 1})
}

func TestLosersGetSoldOutWhileWinnersWaitForTheShop(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	g := startGateway(t, shop.upstream("max_in_flight: 2", "timeout: 30s"), sqliteLedger, buyerByHeader, launch(10), orderRoutes)
	resume := shop.stallsFrom(1)
	winners := buyers("winner", 10, 10).beginRush(g)
	g.hasCounts("1001", counts{Total: 10, Held: 10})
	shop.awaits(2)

	g.answers(buyers("loser", 50, 5), tally{"sold_out": 50})
	shop.saw(2)
	resume()
	equal(t, "winners", winners()[won], 10)
}
