package follow

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3/driver"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// tableConfig takes the shop's database, and the name of the status lookup. In it, a missing order frees all that it can.
const tableConfig = `
upstreams: {shop: {servers: ["http://127.0.0.1:1"]}}
routes: [{upstream: shop}]
ledger: {url: "sqlite:unused.db"}
lookups:
  by_id:    {database: %[1]q, timeout: 1m, sql: "SELECT state FROM orders WHERE id = :order_id"}
  by_both:  {database: %[1]q, timeout: 1m, sql: "SELECT state FROM orders WHERE id = :order_id AND customer = :buyer"}
  by_buyer: {database: %[1]q, timeout: 1m, sql: "SELECT state FROM orders WHERE customer = :buyer ORDER BY id DESC"}
  nested:   {database: %[1]q, timeout: 1m, sql: "SELECT :word AS state", params: {word: "lookup:by_id.state"}}
  recent:   {database: %[1]q, timeout: 1m, sql: "SELECT id FROM orders WHERE customer = :buyer AND sku = :sku AND made >= :since ORDER BY id"}
sales:
  launch:
    items: {a: {total: 1}}
    orders: {status: "lookup:%[2]s.state", unpaid: new, paid: paid, closed: [cancelled, missing], restock: true, follow_for: 1h}
`

// tableShop is a shop's database, read through real lookups.
type tableShop struct {
	*followedSale
	db *sql.DB
}

func (s *followedSale) asking(statusLookup string) tableShop {
	s.t.Helper()
	s = s.withUnits(3)
	file := filepath.Join(s.t.TempDir(), "shop.db")
	db, err := driver.Open(file)
	s.ok(err)
	s.t.Cleanup(func() { _ = db.Close() })
	_, err = db.ExecContext(s.t.Context(), "CREATE TABLE orders (id TEXT PRIMARY KEY, customer TEXT, sku TEXT, state TEXT, made TEXT)")
	s.ok(err)
	cfg, _, err := config.Parse("test.yaml", fmt.Appendf(nil, tableConfig, "sqlite:"+file, statusLookup), nil)
	s.ok(err)
	lookups, err := lookup.New(cfg, nil, nil, s.log)
	s.ok(err)
	s.t.Cleanup(lookups.Close)
	*s.Orders = *cfg.Sales["launch"].Orders
	s.Grace = -time.Hour
	s.shop, s.statuses = lookups, orders.NewStatusReader(s.Orders, lookups)
	return tableShop{s, db}
}

// order writes a row. An empty state is null.
func (s tableShop) order(id, buyer, state string, age time.Duration) {
	s.t.Helper()
	_, err := s.db.ExecContext(s.t.Context(), "REPLACE INTO orders VALUES (?, ?, 'a', NULLIF(?, ''), ?)",
		id, s.sale+buyer, state, time.Now().Add(-age).UTC().Format(time.DateTime))
	s.ok(err)
}

// troubled makes one check, and checks which alarm it gives cause for.
func (h *followedHold) troubled(kind string) *followedHold {
	h.t.Helper()
	l := &check{saleFollower: h.saleFollower, hold: h.read()}
	if h.ok(l.run(h.t.Context())); l.alarm.Kind != kind {
		h.t.Fatalf("the look gave %+v; want the kind %q", l.alarm, kind)
	}
	return h
}

func lookupRules() followRules {
	return followRules{
		"a null status frees nothing, where no row does": func(s *followedSale) {
			shop := s.asking("by_id")
			shop.order("1", "ana", "", 0)
			shop.placed("ana", rules.Unpaid, "1").troubled(lookupFailing).is(rules.Unpaid)
			shop.placed("bo", rules.Unpaid, "2").troubled("").is(rules.Released)
		},
		"a lookup by buyer leaves an erased hold alone": func(s *followedSale) {
			shop := s.asking("by_both")
			shop.order("1", "ana", "paid", 0)
			h := shop.placed("ana", rules.Unpaid, "1").checked().is(rules.Sold)
			_, err := s.ledger.EraseBuyer(s.t.Context(), s.sale+"ana")
			s.ok(err)
			if due := h.troubled("").is(rules.Sold).read().Due; !due.IsZero() {
				s.t.Errorf("the hold is still watched, at %v", due)
			}
		},
		"a lookup by buyer alone does not refund a sale for the next order": func(s *followedSale) {
			shop := s.asking("by_buyer")
			shop.order("1", "ana", "paid", 0)
			h := shop.placed("ana", rules.Unpaid, "1").checked().is(rules.Sold)
			shop.order("2", "ana", "cancelled", 0)
			h.checked().is(rules.Sold)
		},
		"a lookup by buyer alone sees a payment after expiry": func(s *followedSale) {
			shop := s.asking("by_buyer")
			shop.order("1", "ana", "new", 0)
			h := shop.placed("ana", rules.Unpaid, "1").overdueWith(config.ReleaseOnExpiry).checked().is(rules.Released)
			if h.read().Due.IsZero() {
				s.t.Error("the hold is no longer watched")
			}
			shop.order("1", "ana", "paid", 0)
			h.checked().is(rules.Sold)
		},
		"a hold with no order id is no failure of a lookup that needs one": func(s *followedSale) {
			shop := s.asking("nested")
			shop.order("1", "bo", "paid", 0)
			shop.placed("ana", rules.Unknown, "").troubled("").is(rules.Unknown)
			shop.placed("bo", rules.Unknown, "1").troubled("").is(rules.Sold)
		},
		"find goes by the buyer and the hold's time": func(s *followedSale) {
			shop := s.asking("by_id")
			shop.Find = config.Origin{Kind: config.FromLookup, Name: "recent.id"}
			ana, cy := shop.placed("ana", rules.Unknown, ""), shop.placed("cy", rules.Unknown, "")
			shop.order("f1", "ana", "paid", time.Minute)
			shop.order("f2", "bo", "paid", 0)
			shop.order("f3", "ana", "new", 0)
			if id := ana.checked().is(rules.Unpaid).because(rules.Found).read().OrderID; id != "f3" {
				s.t.Errorf("the hold took order %q; want f3", id)
			}
			cy.checked().is(rules.Released).has(1, 0)
		},
	}
}
