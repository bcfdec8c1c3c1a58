package rehearse

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/gateway"
	"github.com/stockgate/stockgate/internal/ctl"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const adminToken = "0123456789abcdef0123456789abcdef"

const soundConfig = `
listen: 127.0.0.1:0
admin: {listen: "127.0.0.1:0", token: ` + adminToken + `}
ledger: {url: "sqlite:ledger.db"}
log: {level: error}
upstreams:
  shop: {servers: [SHOP]}
lookups:
  cart: {upstream: shop, get: /books/cart, forward: [Cookie, Authorization], rows: items}
  status: {upstream: shop, get: "/books/orders/{order_id}", rows: rows}
  ordered: {upstream: shop, get: "/books/count?sku={sku}"}
sales:
  launch:
    per_buyer: 1
    items: {"1001": {total: 4}}
    orders: {status: "lookup:status.status", unpaid: [pending], closed: [cancelled], paid: [paid], every: 100ms, count: "lookup:ordered.units"}
routes:
  - name: order
    match: {has: [{from: "query:route", strip: '[._|]', pattern: '^payment/codconfirm$'}]}
    upstream: shop
    buyer: lookup:cart.email
    order:
      sale: launch
      lines: lookup:cart
      sku: line:id
      other_items: pass
      outcome: {succeeded: '(json?.order_id ?? 0) > 0', failed: '(json?.order_id ?? 0) == 0'}
      order_id: json:order_id
    filters: [stock]
  - {name: rest, upstream: shop}
`

// stage is a shop behind a running gateway.
type stage struct {
	t       *testing.T
	shop    *shop
	folder  string
	options Options
	// accounts is the path of a CSV file, or empty.
	accounts string
	printed  strings.Builder
}

func newShop() *shop { return &shop{sessions: map[string]*session{}, persisted: map[string]string{}} }

// newStage changes soundConfig by pairs of old and new text.
func newStage(t *testing.T, changes ...string) *stage {
	t.Helper()
	s := &stage{t: t, shop: newShop(), folder: t.TempDir()}
	server := httptest.NewServer(s.shop)
	t.Cleanup(server.Close)
	text := strings.Replace(soundConfig, "SHOP", server.URL, 1)
	for i := 0; i < len(changes); i += 2 {
		if !strings.Contains(text, changes[i]) {
			t.Fatalf("the config has no %q", changes[i])
		}
		text = strings.Replace(text, changes[i], changes[i+1], 1)
	}
	g, err := gateway.Load(s.write("sale.yaml", text))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- g.Run(ctx) }()
	select {
	case <-g.Ready():
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Errorf("the gateway stopped with an error: %v", err)
		}
	})
	s.options = Options{
		Buyers: 16, URL: g.Addr(), Admin: g.AdminAddr(), Yes: true, Patience: time.Second, Out: s, Err: s,
		Env: func(name string) (string, bool) { return shopPassword, name == "REHEARSE_PASSWORD" },
	}
	return s
}

func (s *stage) write(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.folder, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

// Write is the user, who reads all that is printed and cancels an order when asked.
func (s *stage) Write(text []byte) (int, error) {
	if asked := regexp.MustCompile(`Cancel order (\S+) at the shop`).FindSubmatch(text); asked != nil {
		s.shop.setStatus(string(asked[1]), "cancelled")
	}
	return s.printed.Write(text)
}

func (s *stage) load(checkout string) (*Checkout, error) {
	return Load(filepath.Join(s.folder, "sale.yaml"), s.write("checkout", checkout), s.accounts)
}

func (s *stage) try(checkout string) (*Report, error) {
	c, err := s.load(checkout)
	if err != nil {
		return nil, err
	}
	return c.Rehearse(s.t.Context(), s.options)
}

// rehearses expects the five verdicts, as their first letters, and some texts in what is printed.
func (s *stage) rehearses(checkout, verdicts string, texts ...string) *Report {
	s.t.Helper()
	report, err := s.try(checkout)
	if err != nil {
		s.t.Fatal(err)
	}
	got := ""
	for _, check := range report.Checks {
		got += string(check.Verdict[:1])
	}
	if got != verdicts || report.OK == strings.Contains(verdicts, "f") {
		s.t.Fatalf("the verdicts are %s, want %s:\n%s", got, verdicts, &s.printed)
	}
	for _, text := range texts {
		if !strings.Contains(s.printed.String(), text) {
			s.t.Errorf("nothing says %q:\n%s", text, &s.printed)
		}
	}
	s.t.Log("\n", &s.printed)
	return report
}

func (s *stage) hides(secrets []string, report *Report) {
	s.t.Helper()
	asJSON, _ := json.Marshal(report)
	for _, secret := range secrets {
		if text := s.printed.String() + string(asJSON); strings.Contains(text, secret) {
			s.t.Errorf("the secret %q is in:\n%s", secret, text)
		}
	}
}

func TestASoundConfigPassesFromEachBrowsersRecording(t *testing.T) {
	t.Parallel()
	for _, b := range []browser{chrome, sanitized, firefox, safari} {
		t.Run(string(b), func(t *testing.T) {
			t.Parallel()
			s, recording := newStage(t), recordForms(b)
			s.options.Cancel = true
			report := s.rehearses(recording.har(t), "ppppp", "follow 4 steps", "the shop counts 4 of 4", "It got 3 of 15 orders", "Left at the shop: 3 orders", "reset launch")
			s.hides(recording.secrets, report)
			if s.shop.orders() != 4 || report.Checks[3].Figures["tried"] < 50 {
				t.Errorf("the shop has %d orders, after %v", s.shop.orders(), report.Checks[3].Figures)
			}
		})
	}
}

func TestASavedScriptHasNoSecretAndStandsForTheRecording(t *testing.T) {
	t.Parallel()
	for _, b := range []browser{chrome, sanitized} {
		s, recording := newStage(t), recordForms(b)
		c, err := s.load(recording.har(t))
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(s.folder, "saved.yaml")
		if err := c.Save(path, s); err != nil {
			t.Fatal(err)
		}
		if err := c.Save(path, s); err == nil {
			t.Error("a script was overwritten")
		}
		saved, _ := os.ReadFile(path)
		s.printed.Write(saved)
		s.options.Env = func(name string) (string, bool) { return shopPassword, strings.HasPrefix(name, "REHEARSE_") }
		s.hides(append(recording.secrets, "me@shop.example", "analytics", "kettle"), s.rehearses(string(saved), "pppps", "REHEARSE_PASSWORD"))
	}
}

func TestABrokenConfigFailsWithItsFix(t *testing.T) {
	t.Parallel()
	const rest = "  - {name: rest"
	for name, c := range map[string]struct {
		changes      []string
		legacyTables bool
		verdicts     string
		texts        []string
	}{
		"turns go by a token that is new at each lookup": {
			changes:  []string{rest, `  - {name: cart, match: {path: /cart/add}, upstream: shop, filters: [one_at_a_time: {name: cart, by: "lookup:cart.header.Cart-Token"}]}` + "\n" + rest},
			verdicts: "fssss", texts: []string{"step 2, POST /cart/add", `one_at_a_time on route "cart"`},
		},
		"the shop's router drops stray separators": {
			changes:  []string{`strip: '[._|]', pattern: '^payment/codconfirm$'`, `pattern: '^payment/cod[.|]confirm$'`},
			verdicts: "pppfp", texts: []string{"payment/c.od.confirm", "payment/cod..confirm", "payment/c_od.confirm", `widen the match of route "order"`, "whose id the gateway does not know"},
		},
		"the lookups read empty tables": {legacyTables: true, verdicts: "fssss", texts: []string{"orders.status does not find it", "HPOS"}},
		"only POST is guarded":          {changes: []string{"match: {has", "match: {method: POST, has"}, verdicts: "pppfp", texts: []string{"PUT /index.php", "leave out its method"}},
		"the route is in shadow":        {changes: []string{"filters: [stock]", "filters: [stock]\n    shadow: true"}, verdicts: "fssss", texts: []string{"took no hold", "out of shadow"}},
		"a yes is taken for a no": {
			changes:  []string{"> 0'", "< 0'", "== 0'", ">= 0'"},
			verdicts: "fssss", texts: []string{"released (shop_said_no), and the shop has made the order"},
		},
		"the order id is elsewhere":    {changes: []string{"json:order_id", "json:id"}, verdicts: "fssss", texts: []string{"order_id"}},
		"the first status is unknown":  {changes: []string{"[pending]", "[new]"}, verdicts: "fssss", texts: []string{`the status "pending"`}},
		"the buyer is not there":       {changes: []string{"lookup:cart.email", "header:X-User"}, verdicts: "fssss", texts: []string{"no_buyer"}},
		"all are one buyer":            {changes: []string{"lookup:cart.email", "ip"}, verdicts: "ppfsp", texts: []string{"15 visitors did not get through", "count as one buyer"}},
		"a cancel's status is unknown": {changes: []string{"[cancelled]", "[canceled]"}, verdicts: "ppppf", texts: []string{`now has the status "cancelled"`, "orders.closed"}},
		"a sold unit is not restocked": {changes: []string{"unpaid: [pending]", "unpaid: [new]", "paid: [paid]", "paid: [pending]"}, verdicts: "ppppf", texts: []string{"orders.restock"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, recording := newStage(t, c.changes...), recordForms(chrome)
			s.shop.mu.Lock()
			s.shop.legacyTables, s.options.Cancel = c.legacyTables, true
			s.shop.mu.Unlock()
			s.hides(recording.secrets, s.rehearses(recording.har(t), c.verdicts, c.texts...))
		})
	}
}

const handWritten = `
values: {password: secret, visit: random}
steps:
  - {request: GET /product, find: {csrf: "html:csrf"}}
  - request: POST /cart/add
    form: csrf={{csrf}}&product_id=1001&email={{email}}&password={{password}}
    find: {nonce: 'pattern:"nonce":"(\w+)'}
  - {request: "POST /index.php?route=payment/cod.confirm", order: true, form: "nonce={{nonce}}&visit={{visit}}"}
site: http://shop.example
`

func TestTheLimitIsTriedToItsEnd(t *testing.T) {
	t.Parallel()
	newStage(t, "per_buyer: 1", "per_buyer: 2").rehearses(handWritten, "pppps", "buyer_limit after 2 units")
	newStage(t, "per_buyer: 1", "per_buyer_total: 1").rehearses(handWritten, "pppps", "buyer_limit after 1 unit")
	newStage(t, "per_buyer: 1", "").rehearses(handWritten, "pspps")
	newStage(t, "lookup:cart.email", "form:visit").rehearses(handWritten, "pfpps", "the same visitor ordered again")
}

func TestAScriptsOwnSpellingIsTried(t *testing.T) {
	t.Parallel()
	s := newStage(t, "match: {has", "match: {path_regex: '^/($|[^a])', has")
	s.rehearses(handWritten+`spellings: [{request: "POST /app?route=payment/cod.confirm&nonce={{nonce}}"}]`, "pppfs", "POST /app?route=payment/cod.confirm&nonce={{nonce}}")
}

func TestSpellingsFromEmptiedCartsProveNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.options.Buyers = 5
	script := strings.Replace(handWritten, "site:", "  - {request: POST /cart/clear}\nsite:", 1)
	s.rehearses(script+"spellings: ["+strings.Repeat("{request: GET /thanks},", 4)+"]", "pppfs", "no visitor is left", "not refused as sold out")
}

func TestASpellingIsNamedThoughTheCountLags(t *testing.T) {
	t.Parallel()
	s := newStage(t, "match: {has", "match: {path_regex: '^/($|[^a])', has", "{name: rest,", "{name: rest, match: {path_regex: '^/(product|cart|checkout|app)'},")
	s.shop.mu.Lock()
	s.shop.lag, s.options.Patience = 500*time.Millisecond, 2*time.Second
	s.shop.mu.Unlock()
	s.rehearses(handWritten+`spellings: [{request: "POST /app?route=payment/cod.confirm&nonce={{nonce}}"}]`, "pppfs", "(the script's spelling 1) ordered")
}

func TestARaceNeedsAWinner(t *testing.T) {
	t.Parallel()
	s := newStage(t, "total: 4", "total: 3", "per_buyer: 1", "", "sku: line:id", "sku: line:id\n      quantity: line:units")
	s.shop.mu.Lock()
	s.shop.extra = 1
	s.shop.mu.Unlock()
	s.rehearses(handWritten, "psfss", "nobody could win")
}

func TestAHoldThatIsReleasedByHandProvesNoCancel(t *testing.T) {
	t.Parallel()
	s := newStage(t, `status: "lookup:status.status", unpaid: [pending], closed: [cancelled], paid: [paid], `, "")
	admin, err := ctl.NewClient(s.options.Admin, adminToken)
	if err != nil {
		t.Fatal(err)
	}
	s.options.Cancel, s.options.Err = true, writerFunc(func(text []byte) (int, error) {
		if strings.HasPrefix(string(text), "Cancel order 1 ") {
			holds, err := admin.Holds(t.Context(), "launch")
			if err != nil {
				t.Fatal(err)
			}
			hold := holds[slices.IndexFunc(holds, func(h rules.Hold) bool { return h.OrderID == "1" })]
			release, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.options.Admin+"/api/v1/holds/"+hold.ID+"/release", nil)
			release.Header.Set("Authorization", "Bearer "+adminToken)
			reply, err := http.DefaultClient.Do(release)
			if err != nil {
				t.Fatal(err)
			}
			defer reply.Body.Close()
		}
		return len(text), nil
	})
	s.rehearses(handWritten, "ppppf", "not because order 1 was cancelled", "--admin "+s.options.Admin+" reset launch")
}

func TestASecretThatTheShopRepeatsIsHidden(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.hides([]string{"hunter"}, s.rehearses(strings.Replace(handWritten, "csrf={{csrf}}", "csrf=old", 1), "fssss", "403 wrong token or password {{password}}"))
}

func TestAnErrorWithStatus200IsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	script := strings.Replace(handWritten, "  - request: POST /cart/add", "  - {request: GET /coupon}\n  - request: POST /cart/add", 1)
	newStage(t).rehearses(strings.Replace(script, "nonce={{nonce}}", "nonce=old", 1), "fssss", "GET /coupon", `may be the cause: the shop answered 200 {"error":"优惠券 has expired"}`)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(text []byte) (int, error) { return f(text) }

func TestAnInterruptedRehearsalStillListsItsOrders(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	ctx, interrupt := context.WithCancel(t.Context())
	s.options.Out = writerFunc(func(text []byte) (int, error) { interrupt(); return s.Write(text) })
	c, err := s.load(handWritten)
	if err != nil {
		t.Fatal(err)
	}
	report, err := c.Rehearse(ctx, s.options)
	if err != nil || report.OK || !slices.Equal(report.Orders, []string{"1"}) || s.shop.orders() != 1 || !strings.Contains(s.printed.String(), "cut short") {
		t.Errorf("%v:\n%s", err, &s.printed)
	}
}

func TestVisitorsPassTheCaptchaTheRoomAndTheQueue(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"by script": handWritten, "as a form": strings.Replace(handWritten, "order: true", "order: true, page: true", 1)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t,
				"routes:", "trusted_proxies: [127.0.0.1]\ncaptchas: {human: {difficulty: 100, bind: ip}, door: {difficulty: 100}}\n"+
					"rooms: {drop: {sale: launch, captcha: door, min_active: 6}}\nroutes:\n  - {match: {path: /product}, upstream: shop, filters: [room: drop]}",
				"lines: lookup:cart\n      sku: line:id\n      other_items: pass", "sku: {from: \"form:sku\", default: \"1001\"}\n      queue: {rate: 100/s}",
				"lookup:cart.email", "cookie:sid", "filters: [stock]", "filters: [stock_check, room: drop, captcha: human, stock]")
			s.options.Buyers = 10
			s.rehearses(script, "pppps", "the shop counts 4 of 4", "buyer (hidden)")
		})
	}
}

func TestGraphQLWithAccountsAndABearerToken(t *testing.T) {
	t.Parallel()
	for _, b := range []browser{chrome, sanitized} {
		t.Run(string(b), func(t *testing.T) {
			t.Parallel()
			s := newStage(t, `{has: [{from: "query:route", strip: '[._|]', pattern: '^payment/codconfirm$'}]}`, `{path: /graphql, has: [{from: "json:query", pattern: '\{ pay\('}]}`)
			accounts, recording := "E-Mail;Password\r\n", recordGraphQL(b)
			for i := range s.options.Buyers {
				accounts += fmt.Sprintf("b%d@shop.example;pw-b%[1]d@shop.example\r\n", i)
			}
			s.accounts = s.write("accounts.csv", "\ufeff"+accounts)
			report := s.rehearses(recording.har(t), "pppfs", "buyer b0@shop.example", "POST /graphql/Pay", "a GraphQL alias")
			s.hides(append(recording.secrets, "pw-b"), report)
		})
	}
}

func TestItSendsNothingWhenItCannotJudgeOrIsNotToldTo(t *testing.T) {
	t.Parallel()
	noOrder := recordForms(chrome)
	noOrder.entries = noOrder.entries[:len(noOrder.entries)-2]
	noRedirect := recordForms(safari)
	noRedirect.entries = slices.Delete(noRedirect.entries, 3, 4)
	for want, c := range map[string]struct {
		changes  []string
		checkout string
		prepare  func(*stage)
	}{
		"has no orders.count":               {changes: []string{`, count: "lookup:ordered.units"`, ""}},
		"needs more buyers than units":      {changes: []string{"total: 4", "total: 16"}},
		"needs at least 2":                  {changes: []string{"total: 4", "total: 1"}},
		"is not open":                       {changes: []string{"per_buyer: 1", "starts: 2099-01-01T00:00:00Z"}},
		"Safari has not saved where":        {checkout: noRedirect.har(t)},
		"has no order":                      {checkout: noOrder.har(t)},
		`takes the route "rest"`:            {checkout: strings.Replace(handWritten, "cod.confirm", "card.confirm", 1)},
		"it always goes to the gateway":     {checkout: strings.Replace(handWritten, "GET /product", "GET http://other.example/", 1)},
		"set REHEARSE_PIN":                  {checkout: strings.ReplaceAll(handWritten, "password", "pin")},
		"the shop already counts 1 unit":    {prepare: func(s *stage) { s.shop.mu.Lock(); s.shop.place(); s.shop.mu.Unlock() }},
		"--buyers must be from 3 to 1000":   {prepare: func(s *stage) { s.options.Buyers = 1001 }},
		"16 buyers but only 1 account":      {prepare: func(s *stage) { s.accounts = s.write("a.csv", "email\na@b.example\n") }},
		"nothing was sent; type yes, or in": {prepare: func(s *stage) { s.options.Yes, s.options.In = false, strings.NewReader("y\n") }},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, c.changes...)
			if c.prepare != nil {
				c.prepare(s)
			}
			if _, err := s.try(cmp.Or(c.checkout, handWritten)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			s.shop.mu.Lock()
			defer s.shop.mu.Unlock()
			if s.shop.requests > 0 {
				t.Errorf("the shop got %d requests", s.shop.requests)
			}
		})
	}
}
