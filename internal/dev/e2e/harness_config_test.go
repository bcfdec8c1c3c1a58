package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// A gateway's file is put together from parts, each one YAML text with whole top-level keys. These are the usual ones.
const (
	sqliteLedger  = `ledger: {url: "sqlite:ledger.db"}`
	buyerByHeader = `buyer: header:X-User-Id`

	// orderRoutes guards the calls that order makes, and passes everything else.
	orderRoutes = `
routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters: [stock_check, stock]
  - {name: rest, match: {path_prefix: /}, upstream: shop}`

	// cartRoutes guards the calls that cart makes.
	cartRoutes = `
routes:
  - match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, lines: "json:lines", sku: "line:sku", quantity: "line:quantity", other_items: pass, outcome: http_status}
    filters: [stock_check, stock]`

	passEverything = `routes: [{match: {path_prefix: /}, upstream: shop}]`

	// twoItems is the sale "launch" for carts.
	twoItems = `sales: {launch: {items: {"1001": {total: 5}, "1002": {total: 1}}}}`
)

// launch is the sale "launch" of item 1001. Each term is one "key: value" of the sale.
func launch(total int, terms ...string) string {
	return fmt.Sprintf(`sales: {launch: {items: {"1001": {total: %d}}%s}}`, total, more(terms))
}

// upstreamAt is the upstream "shop".
func upstreamAt(url string, settings ...string) string {
	return fmt.Sprintf(`upstreams: {shop: {servers: [%q]%s}}`, url, more(settings))
}

// patientRedis is for tests in which Redis is never slow: a busy machine must not open the breaker.
func patientRedis(redis *testenv.Redis) string {
	return fmt.Sprintf(`redis: {url: %q, timeout: 10s}`, redis.URL())
}

// failingRedis is for tests in which Redis fails: the breaker opens and closes quickly.
func failingRedis(redis *testenv.Redis) string {
	return fmt.Sprintf(`redis: {url: %q, timeout: 300ms, breaker: {failures: 3, open_for: 200ms}}`, redis.URL())
}

func more(entries []string) string {
	if len(entries) == 0 {
		return ""
	}
	return ", " + strings.Join(entries, ", ")
}

// openSale starts a shop, and a gateway before it with a ledger, the buyer in a header, and the given parts.
func openSale(t *testing.T, parts ...string) (*gateway, *shop) {
	t.Helper()
	s := startShop(t)
	return startGateway(t, append([]string{s.upstream(), sqliteLedger, buyerByHeader}, parts...)...), s
}

// inBothModes runs a rule with Redis and without it. The test passes redis to its gateway as a part.
func inBothModes(t *testing.T, test func(t *testing.T, redis string)) {
	t.Helper()
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		test(t, patientRedis(testenv.StartRedis(t)))
	})
	t.Run("db_lock", func(t *testing.T) {
		t.Parallel()
		test(t, "")
	})
}
