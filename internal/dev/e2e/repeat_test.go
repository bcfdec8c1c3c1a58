package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// repeatSale is a sale with on_repeat: forward. Only repeats read the status, since the follower waits an hour.
type repeatSale struct {
	shop   *shop
	status atomic.Pointer[string]
	parts  []string
}

func openRepeatSale(t *testing.T, keys string) (*repeatSale, *gateway) {
	t.Helper()
	s := &repeatSale{shop: startShop(t)}
	s.status.Store(new("new"))
	office := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/cart" {
			fmt.Fprintf(w, `{"id":%q}`, r.Header.Get("Cart"))
		} else if status := *s.status.Load(); status != "" {
			fmt.Fprintf(w, `{"state":%q}`, status)
		} else {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	s.parts = []string{
		fmt.Sprintf(`ledger: {url: "sqlite:%s"}`, filepath.Join(t.TempDir(), "ledger.db")), buyerByHeader,
		fmt.Sprintf(`upstreams: {shop: {servers: [%q], timeout: 30s}, office: {servers: [%q]}}`, s.shop.url, office),
		`lookups: {cart: {upstream: office, get: /cart, forward: [Cart], timeout: 30s}, status: {upstream: office, get: "/{order_id}", timeout: 30s}}`,
		launch(2, "per_buyer: 1", `orders: {status: "lookup:status.state", unpaid: [new], paid: [paid], closed: [void], every: 1h}`),
		judgedBy(keys + ", on_repeat: forward"),
	}
	return s, startGateway(t, s.parts...)
}

const idInReply = `outcome: http_status, order_id: "json:order_id"`

func TestARepeatIsForwardedOnlyWhileItsOrderIsUnpaid(t *testing.T) {
	t.Parallel()
	s, g := openRepeatSale(t, idInReply)
	again := buy("ana").keyed("k")
	first := g.send(again).wins()
	g.hasHold("ana", "unpaid")
	equal(t, "the warning is in the log", strings.Contains(g.Output(), "trusts the shop to reuse"), true)
	held := s.shop.last().hold

	for _, status := range []string{"paid", "void", "unlisted", ""} {
		s.status.Store(&status)
		g.send(again).replays(first)
	}
	s.shop.saw(1)

	s.status.Store(new("new"))
	s.shop.answers(says(201, `{"order_id":1}`))
	g.send(again).wins()
	s.shop.answers(no)
	becomes(t, "a declined repeat", func() string { return g.send(again).outcome() }, "402")
	s.shop.answers(says(201, `{"order_id":1}`))
	g.soonWins(again)
	s.shop.saw(4)
	equal(t, "the repeat's hold", s.shop.last().hold, held)
	g.hasCounts("1001", counts{Total: 2, Available: 1, Held: 1})
}

func TestNoGatewayForwardsARepeatAfterASecondOrder(t *testing.T) {
	t.Parallel()
	s, g := openRepeatSale(t, idInReply)
	other := startGateway(t, s.parts...)
	again := buy("ana").keyed("k")
	first := g.send(again).wins()
	g.hasHold("ana", "unpaid")

	resume := s.shop.stallsFrom(2) // and makes a new order each time
	defer resume()
	pending := g.begin(again)
	s.shop.awaits(2)
	g.send(again).isRefused("in_progress")
	other.send(again).isRefused("in_progress")
	resume()
	pending().wins()
	g.hasCounts("1001", counts{Total: 2, Held: 2})
	equal(t, "the second order's hold", g.holds("order_id=2")[0].State, "unpaid")

	g.restartWith(s.parts...)
	g.send(again).replays(first)
	other.send(again).replays(first)
	s.shop.saw(2)
}

func TestASecondOrderWithNoUnitsLeftIsOversold(t *testing.T) {
	t.Parallel()
	_, g := openRepeatSale(t, idInReply)
	g.send(buy("ana").keyed("k")).wins()
	g.send(buy("bo")).wins()
	g.hasHold("ana", "unpaid")
	g.send(buy("ana").keyed("k")).wins()
	becomes(t, "oversold holds", func() int { return len(g.holds("state=oversold")) }, 1)
}

func TestARepeatThatMayHaveMadeASecondOrderIsTheLast(t *testing.T) {
	t.Parallel()
	for name, unclear := range map[string]answer{"no reply": hangUp, "a 502": badGateway, "a yes with no id": says(201, "{}")} {
		t.Run(name, func(t *testing.T) {
			s, g := openRepeatSale(t, idInReply)
			again := buy("ana").keyed("k")
			g.send(again).wins()
			g.hasHold("ana", "unpaid")
			s.shop.answers(unclear)
			g.send(again)
			becomes(t, "the next repeat", func() string { return g.send(again).outcome() }, replayed)
			s.shop.saw(2)
		})
	}
}

func TestARepeatIsNotForwardedIfTheCartHasAnotherOrderID(t *testing.T) {
	t.Parallel()
	s, g := openRepeatSale(t, `outcome: order_status, order_id: "lookup:cart.id"`)
	again := buy("ana").keyed("k")
	first := g.send(again.with("Cart", "a")).wins()
	g.hasHold("ana", "unpaid")
	g.send(again.with("Cart", "b")).replays(first)
	g.send(again).replays(first)
	g.send(again.with("Cart", "a")).wins()
	s.shop.saw(2)
}

func TestARepeatIsReplayedIfTheSaleHasNoStatusToAsk(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(2, "per_buyer: 1"), judgedBy(idInReply+", on_repeat: forward"))
	first := g.send(buy("ana").keyed("k")).wins()
	g.hasHold("ana", "sold")
	g.send(buy("ana").keyed("k")).replays(first)
	shop.saw(1)
	equal(t, "the warning is in the log", strings.Contains(g.Output(), "has no orders.status"), true)
}
