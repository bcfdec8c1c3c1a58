package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

const (
	stormGateways    = 3
	stormShopTimeout = time.Second

	// Each fault has a scarce item. The plentiful one has no limit per buyer, and keeps orders flowing to the end.
	scarceTotal, scarcePerBuyer  = 8, 2
	plentifulSKU, plentifulTotal = "2000", 10000

	// What the shop does with an order is in the order, so that the judge needs only the shop's record.
	cardHeader = "X-Card"
	waitHeader = "X-Wait"
)

// storm is one sale on three gateways, each with relays of its own to Redis, the ledger and the broker.
type storm struct {
	t                 *testing.T
	totals            map[string]int
	shop, side        *shop
	ledgerURL         string
	office            *office
	server            *testenv.Database
	ledger            *sql.DB // past the relays
	redis, broker     *testenv.Redis
	consumer          *consumer
	toBroker          []*testenv.Relay
	gateways          []*gateway
	toRedis, toLedger []*testenv.Relay
	crowd             *pacedCrowd
	line              *roomCrowd
}

func startStorm(t *testing.T, faults schedule, server *testenv.Database) *storm {
	t.Helper()
	s := &storm{t: t, totals: map[string]int{plentifulSKU: plentifulTotal}, shop: startShop(t), server: server, redis: startStormRedis(t)}
	s.shop.answers(byCard)
	s.office = openOffice(t, s.shop)
	s.broker = testenv.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	url := server.NewDatabase(t)
	t.Cleanup(func() {
		if !t.Failed() { // so that recovery from the next seed's crash stays quick
			must(t, server.Exec("DROP DATABASE "+path.Base(strings.Split(url, "?")[0])))
		}
	})
	s.ledger, s.ledgerURL, s.side = openStormLedger(t, url), url, startShop(t)

	items := fmt.Sprintf("%q: {total: %d}", plentifulSKU, plentifulTotal)
	for _, b := range faults {
		s.totals[b.sku] = scarceTotal
		items += fmt.Sprintf(", %q: {total: %d, per_buyer: %d}", b.sku, scarceTotal, scarcePerBuyer)
	}
	site := serve(t, func(http.ResponseWriter, *http.Request) {})
	for n := range stormGateways {
		shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set(viaHeader, fmt.Sprint(n))
			s.shop.ServeHTTP(w, r)
		})
		s.toBroker = append(s.toBroker, testenv.NewRelay(t, s.broker.Addr()))
		toRedis, toLedger := testenv.NewRelay(t, s.redis.Addr()), testenv.NewRelay(t, server.Addr())
		s.toRedis, s.toLedger = append(s.toRedis, toRedis), append(s.toLedger, toLedger)
		s.gateways = append(s.gateways, startGateway(t, buyerByHeader, stormLookups, stormRoutes, stormRoom,
			fmt.Sprintf(`brokers: {stream: {url: "redis://%s", stream: %s, timeout: 500ms, forward: [%s, Idempotency-Key]}}`,
				s.toBroker[n].Addr(), stormStream, cardHeader),
			fmt.Sprintf("upstreams: {shop: {servers: [%q], timeout: %v}, site: {servers: [%q]}, office: {servers: [%q]}, side: {servers: [%q]}}",
				shop, stormShopTimeout, site, s.office.url, s.side.url),
			fmt.Sprintf("ledger: {url: %q}", strings.Replace(url, server.Addr(), toLedger.Addr(), 1)),
			fmt.Sprintf(`redis: {url: "redis://%s", timeout: 200ms, breaker: {failures: 3, open_for: 200ms}}`, toRedis.Addr()),
			"sales: {launch: {items: {"+items+"}, "+stormOrders+"}, "+sideSales+", "+sizesSale+", "+roomSale+"}"))
	}
	s.crowd, s.line, s.consumer = newPacedCrowd(s.gateways), &roomCrowd{storm: s}, startConsumer(t, s)
	return s
}

func startStormRedis(t *testing.T) *testenv.Redis {
	t.Helper()
	return testenv.StartRedis(t, "--repl-diskless-sync", "no") // or a replica waits 5 s for its copy
}

func openStormLedger(t *testing.T, url string) (db *sql.DB) {
	t.Helper()
	if sqlurl.KindOf(url) == sqlurl.KindPostgres {
		config, err := sqlurl.Postgres(url)
		must(t, err)
		db = stdlib.OpenDB(*config)
	} else {
		config, err := sqlurl.MySQL(url)
		must(t, err)
		connector, err := mysql.NewConnector(config)
		must(t, err)
		db = sql.OpenDB(connector)
	}
	db.SetMaxIdleConns(0) // none would survive a crash
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// isPlaced says whether the shop placed an order. It places all whose card is good, however badly it then answers.
func isPlaced(v visit) bool { return v.header.Get(cardHeader) != "bad" }

// byCard is the shop in good health.
func byCard(w http.ResponseWriter, v visit) {
	if v.header.Get(waitHeader) != "" {
		time.Sleep(stormShopTimeout)
	}
	if isPlaced(v) {
		yes(w, v)
	} else {
		no(w, v)
	}
}

// ordersArrive leaves out queued orders, which may have won long ago.
func (s *storm) ordersArrive(n int) {
	s.t.Helper()
	n += s.arrivals(directPath)
	testenv.Eventually(s.t, "orders arrive", func() bool { return s.arrivals(directPath) >= n })
}

func (s *storm) arrivals(target string) int {
	return len(slices.DeleteFunc(s.shop.visits(), func(v visit) bool { return v.target != target }))
}

func (s *storm) shopSaw(buyerPrefix string) bool {
	return slices.ContainsFunc(s.shop.visits(), func(v visit) bool { return strings.HasPrefix(v.buyer, buyerPrefix) })
}

// ordersUntil sends orders for the plentiful item through one gateway, one at a time, until done holds.
func (s *storm) ordersUntil(g *gateway, buyerPrefix string, shape func(call) call, done func() bool) {
	s.t.Helper()
	var answered <-chan struct{}
	n := 0
	testenv.Eventually(s.t, "an order of "+buyerPrefix+" gets far enough", func() bool {
		if done() {
			return true
		}
		if n == 0 || hasSprung(answered) {
			n++
			answered = s.crowd.add(g, shape(cart(fmt.Sprint(buyerPrefix, n), line{plentifulSKU, 1}).keyed("k")))
		}
		return false
	})
}

// seesMode bears with a gateway that another lane has killed or frozen.
func (s *storm) seesMode(victim int, mode string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint("gateway ", victim, " is in mode ", mode), func() bool {
		var got status
		return json.Unmarshal([]byte(s.gateways[victim].admin(get("/api/v1/status")).body), &got) == nil && got.Mode == mode
	})
}

// staysLocked tells a lock that is kept from those that commits take in passing.
func (s *storm) staysLocked(sku string) bool {
	for range 4 {
		time.Sleep(50 * time.Millisecond)
		_, err := s.ledger.ExecContext(s.t.Context(), "SELECT total FROM stockgate_items WHERE sale = 'launch' AND sku = '"+sku+"' FOR UPDATE NOWAIT")
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), "lock") {
			return false
		}
	}
	return true
}

// sellOut checks that every gateway sells again, and then buys all that is left through each in turn,
// until every order is paid or closed.
func (s *storm) sellOut() {
	s.t.Helper()
	s.office.everyonePays()
	n := 0
	buys := func(g *gateway, l line) bool {
		n++
		return g.send(cart(fmt.Sprint("latecomer-", n), l)).outcome() == won
	}
	for i, g := range s.gateways {
		testenv.Eventually(s.t, fmt.Sprint("gateway ", i, " sells again"), func() bool { return buys(g, line{plentifulSKU, 1}) })
	}
	becomes(s.t, "what is not sold", func() (left string) {
		time.Sleep(50 * time.Millisecond)
		for sku, c := range s.counts() {
			if c.Held > 0 {
				left += fmt.Sprintf(" %d held of %s", c.Held, sku)
			}
			if c.Available == 0 {
				continue
			}
			left += fmt.Sprintf(" %d of %s", c.Available, sku)
			if sku != plentifulSKU {
				c.Available = min(c.Available, scarcePerBuyer)
			}
			buys(s.gateways[n%stormGateways], line{sku, c.Available})
		}
		return left
	}, "")
}

func (s *storm) counts() map[string]counts {
	s.t.Helper()
	return adminGet[struct{ Items map[string]counts }](s.gateways[0], "/api/v1/sales/launch").Items
}
