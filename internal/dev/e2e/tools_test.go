package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// mentions takes any run of spaces for one, since columns are padded.
func mentions(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func hasOnlyItsConfig(t *testing.T, dir string) {
	t.Helper()
	files, err := os.ReadDir(dir)
	must(t, err)
	equal(t, "files in the folder", len(files), 1)
}

func TestInitWritesARecipeAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mentions(t, run(t, dir, "init").stdout, "variables: ADMIN_TOKEN", "SHOP_URL (default", "stockgate check -c stockgate.yaml --connect")
	if got := run(t, dir, "init", "proxy"); got.code != 1 || !strings.Contains(got.stderr, "already exists") {
		t.Errorf("a second init gave %+v", got)
	}
	written, err := os.ReadFile(filepath.Join(dir, "stockgate.yaml"))
	must(t, err)
	recipe, err := os.ReadFile(moduleRoot + "/configs/flash-sale.yaml")
	must(t, err)
	equal(t, "the file", string(written), string(recipe))

	mentions(t, run(t, dir, "init", "proxy", "-o", "-").stdout, "# A reverse proxy")
	unknown := run(t, dir, "init", "../nothing", "-o", "other.yaml")
	equal(t, "the exit code", unknown.code, 1)
	mentions(t, unknown.stderr, "no recipe", "proxy A reverse proxy with rate limits")
	mentions(t, unknown.stderr, strings.Join(strings.Fields(run(t, dir, "init", "--list").stdout), " "))
	hasOnlyItsConfig(t, dir)
}

func TestExplainForeseesWhatTheGatewayDoesAndSpendsNothing(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(2, "per_buyer: 1"), orderRoutes)
	explain := func(buyer string, args ...string) string {
		args = append([]string{"explain", "-c", "gateway.yaml", "-H", "X-User-Id: " + buyer, "-d", `{"sku":"1001","quantity":1}`}, args...)
		got := run(t, g.dir, args...)
		equal(t, "the exit code", got.code, 0)
		return got.stderr + got.stdout
	}
	g.send(buy("ana").keyed("k1")).wins()
	g.hasCounts("1001", counts{Total: 2, Available: 1, Sold: 1})

	mentions(t, explain("ana", "http://shop.example/API//orders/"), "taken for application/json", "name order", "does not match as written",
		`buyer "ana" from header:X-User-Id`, `1 of "1001", in sale "launch" (2 of 2 available)`, "ledger was not read", "Verdict: wins a hold")
	mentions(t, explain("ana", "--connect", "/api/orders"), "(1 of 2 available)", "stock refuses: buyer_limit", "Verdict: refused with buyer_limit")
	mentions(t, explain("ana", "--connect", "-H", "Idempotency-Key: k1", "/api/orders"), `key "k1"`, "Verdict: answered with the stored reply")
	mentions(t, explain("bo", "--connect", "/api/orders"), "Verdict: wins a hold")
	mentions(t, explain("bo", "-X", "PUT", "/api/other"), "name rest", `Verdict: goes to upstream "shop"`)
	shop.saw(1)

	g.send(buy("cy")).wins() // the unit that bo was told of
	mentions(t, explain("bo", "--connect", "/api/orders"), "stock_check refuses: sold_out", "stock is not reached")
}

func TestExplainRunsLookupsOnlyWithConnectAndHidesTheSession(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		if r.URL.Path != "/cart" || r.Header.Get("Cookie") != "sid=s3cret-session" {
			http.Error(w, "no", http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, `[{"sku":"1001","n":2},{"sku":"socks","n":1}]`)
	})
	dir := folderWith(t, upstreamAt(url), sqliteLedger, launch(5), `buyer: "cookie:sid"
lookups: {cart: {upstream: shop, get: /cart, forward: [Cookie]}}
routes:
  - upstream: shop
    order: {sale: launch, lines: "lookup:cart", sku: "line:sku", quantity: "line:n", other_items: pass, outcome: http_status}
    filters: [{one_at_a_time: {name: cart, by: buyer}}, stock]`)
	explain := func(args ...string) string {
		got := run(t, dir, append([]string{"explain", "-c", "sale.yaml", "/checkout"}, args...)...)
		if strings.Contains(got.stdout+got.stderr, "s3cret") {
			t.Errorf("the session is shown: %+v", got)
		}
		return got.stdout
	}
	mentions(t, explain("-H", "Cookie: sid=s3cret-session"), "stock cannot tell without --connect", "Verdict: not known")
	equal(t, "requests to the shop", asked.Load(), 0)
	mentions(t, explain("-H", "Cookie: sid=s3cret-session", "--connect"), "(14 bytes, hidden) from cookie:sid", "cart rows: 2",
		`2 of "1001", in sale "launch"`, `1 of "socks", in no sale`, "takes its turn", "Verdict: wins a hold")
	equal(t, "requests to the shop", asked.Load(), 1)
	mentions(t, explain("-H", "Cookie: sid=s3cret-other", "--connect"), "a lookup failed", "500", "Verdict: refused with unavailable")
	hasOnlyItsConfig(t, dir)
}

func TestKeySetsAreFetchedOnlyWithConnect(t *testing.T) {
	t.Parallel()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	var fetches atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"a","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
	})
	unsigned := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"sub": "ana", "exp": time.Now().Add(time.Hour).Unix()})
	unsigned.Header["kid"] = "a"
	token, err := unsigned.SignedString(private)
	must(t, err)
	dir := folderWith(t, fmt.Sprintf(`buyer: {jwt: {algorithm: EdDSA, jwks: %q}}`, url), upstreamAt(url), sqliteLedger, launch(1), orderRoutes)
	args := []string{"explain", "-c", "sale.yaml", "-H", "Authorization: Bearer " + token, "-d", `{"sku":1001,"quantity":1}`, "/api/orders"}

	mentions(t, run(t, dir, args...).stdout, "buyer not known without --connect", "Verdict: not known")
	equal(t, "fetches", fetches.Load(), 0)
	mentions(t, run(t, dir, append(args, "--connect")...).stdout, `buyer "ana" from the claim sub`, "Verdict: wins a hold")
	mentions(t, run(t, dir, "check", "-c", "sale.yaml", "--connect").stdout, "ok buyer.jwt.jwks")
	equal(t, "fetches", fetches.Load(), 2)
}

func TestCheckConnectPlacesEveryFailure(t *testing.T) {
	t.Parallel()
	closed := testenv.FreeAddr(t)
	dir := folderWith(t, fmt.Sprintf(`ledger: {url: "postgres://u:s3cret@%[1]s/db"}
redis: {url: "redis://:s3cret@%[1]s"}
upstreams:
  shop:
    servers:
      - %[2]s
      - http://%[1]s
lookups:
  away: {database: "mysql://u:s3cret@%[1]s/db", sql: SELECT 1}
buyer: {jwt: {algorithm: RS256, jwks: "http://%[1]s/s3cret"}}`, closed, startShop(t).url), passEverything)
	got := run(t, dir, "check", "-c", "sale.yaml", "--connect")
	places := regexp.MustCompile(`(?m)^sale\.yaml:\d+:\d+: \S+: .*refused`).FindAllString(got.stderr, -1)
	for i := range places {
		places[i] = strings.Join(strings.Fields(places[i])[:2], " ")
	}
	equal(t, "the problems in "+got.stderr, strings.Join(places, " "),
		"sale.yaml:1:15: ledger.url: sale.yaml:2:14: redis.url: sale.yaml:7:9: upstreams.shop.servers[1]: "+
			"sale.yaml:9:20: lookups.away.database: sale.yaml:10:39: buyer.jwt.jwks:")
	if got.code != 1 || got.stdout != "ok  upstreams.shop.servers[0]: takes connections\n" || strings.Contains(got.stderr, "s3cret") {
		t.Errorf("got %+v", got)
	}
}

func TestCheckConnectPreparesStatementsAndMakesNoLedger(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]func(*testing.T) string{
		"postgres": func(t *testing.T) string { return testenv.StartPostgres(t).NewDatabase(t) },
		"mysql":    func(t *testing.T) string { return testenv.StartMariaDB(t).NewDatabase(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := folderWith(t, fmt.Sprintf(`ledger: {url: &db %q}
lookups:
  good: {database: *db, sql: "SELECT table_name FROM information_schema.tables WHERE table_name IN (:t)", params: {t: "query:t"}}
  bad: {database: *db, sql: "SELECT colour FROM information_schema.tables"}`, database(t)),
				patientRedis(testenv.StartRedis(t)), startShop(t).upstream("health: {path: /up}"), passEverything)
			for range 2 { // the second would find what the first had made
				got := run(t, dir, "check", "-c", "sale.yaml", "--connect")
				equal(t, "the exit code", got.code, 1)
				mentions(t, got.stdout, "no ledger there yet", "ok redis.url", "answers its health check", "ok lookups.good.sql")
				mentions(t, got.stderr, "sale.yaml:4:29: lookups.bad.sql: the database refuses this statement", "colour")
			}
		})
	}
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		dir := folderWith(t, sqliteLedger, startShop(t).upstream(), passEverything)
		mentions(t, run(t, dir, "check", "-c", "sale.yaml", "--connect").stdout, "no ledger there yet", "sale.yaml is valid")
		hasOnlyItsConfig(t, dir)
	})
}
