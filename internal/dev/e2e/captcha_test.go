package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	altcha "github.com/altcha-org/altcha-lib-go/v2"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	humanURL = "/_stockgate/captcha/human"

	humanRoutes = `
routes:
  - match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status}
    filters: [stock_check, {captcha: human}, stock]
  - {match: {path: /checkout}, upstream: shop, filters: [{captcha: human}]}
  - {match: {path: /form}, upstream: shop, filters: [{captcha: human}], replies: {captcha_required: {redirect: "{captcha_url}"}}}
  - {upstream: shop}`
)

func humanCaptcha(difficulty int, settings ...string) string {
	return fmt.Sprintf(`captchas: {human: {bind: buyer, difficulty: %d%s}}`, difficulty, more(settings))
}

// solution solves a challenge of the gateway's, and gives the call that redeems it.
func (g *gateway) solution() call {
	g.t.Helper()
	var challenge altcha.Challenge
	must(g.t, json.Unmarshal([]byte(g.send(get(humanURL)).hasStatus(200).body), &challenge))
	return solve(g.t, challenge)
}

func solve(t *testing.T, challenge altcha.Challenge) call {
	t.Helper()
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{Challenge: challenge, DeriveKey: altcha.DeriveKeySHA()})
	must(t, err)
	body, err := json.Marshal(map[string]altcha.Payload{"response": {Challenge: challenge, Solution: *solution}})
	must(t, err)
	return post(humanURL, "application/json", string(body))
}

func (r reply) captchaToken() string {
	r.t.Helper()
	var answer struct{ Token string }
	must(r.t, json.Unmarshal([]byte(r.hasStatus(200).body), &answer))
	return answer.Token
}

func (g *gateway) earns(buyer string) string {
	g.t.Helper()
	return g.send(g.solution().by(buyer)).captchaToken()
}

func (c call) showing(token string) call { return c.with("Stockgate-Captcha", token) }

// onlyOnePasses sends c to both gateways at once.
func onlyOnePasses(c call, a, b *gateway) reply {
	a.t.Helper()
	wait := a.begin(c)
	passed, refused := b.send(c), wait()
	if passed.outcome() == "captcha_required" {
		passed, refused = refused, passed
	}
	refused.isRefused("captcha_required")
	return passed
}

func TestCaptchaTokensAcrossTwoGateways(t *testing.T) {
	t.Parallel()
	redis, s := testenv.StartRedis(t), startShop(t)
	ledger := fmt.Sprintf(`ledger: {url: "sqlite:%s/ledger.db"}`, t.TempDir())
	parts := []string{s.upstream(), ledger, buyerByHeader, patientRedis(redis), launch(100), humanRoutes}
	a := startGateway(t, append(parts, humanCaptcha(10, "burst: 1000"))...)
	b := startGateway(t, append(parts, humanCaptcha(10, "burst: 1000"))...)
	for _, g := range []*gateway{a, b} {
		becomes(t, "the challenge's status", func() int { return g.send(get(humanURL)).status }, 200)
	}
	checkout := func(buyer, token string) call { return get("/checkout").by(buyer).showing(token) }
	becomes(t, "a replay at the other gateway, once both use Redis", func() string {
		c := checkout("ana", a.earns("ana"))
		a.send(c).passes()
		return b.send(c).outcome()
	}, "captcha_required")

	for range 5 {
		token := onlyOnePasses(a.solution().by("ana"), a, b).captchaToken()
		onlyOnePasses(buy("ana").showing(token), a, b).wins()
	}
	equal(t, "the token at the shop", s.last().header.Get("Stockgate-Captcha"), "")

	// Several tabs solve at once; a token is its buyer's alone, and a repeat spends no use.
	one, two := a.solution(), a.solution()
	first, second := b.send(two.by("bo")).captchaToken(), a.send(one.by("bo")).captchaToken()
	a.send(buy("cy").showing(first)).isRefused("captcha_required")
	a.send(buy("bo").showing(first[:60] + strings.Repeat("A", 20))).isRefused("captcha_required")
	placed := a.send(buy("bo").keyed("k").showing(first)).wins()
	b.send(buy("bo").keyed("other").showing(first)).isRefused("captcha_required")
	b.send(buy("bo").keyed("k").showing(first)).replays(placed)
	a.send(checkout("bo", second).keyed("k")).passes()
	a.send(checkout("bo", second).keyed("k")).isRefused("captcha_required") // nothing here would stop a second order

	// From the ledger's secret to the file's, with the difficulty raised.
	live, solved := a.earns("di"), a.solution()
	rotated := []string{"secret: 0123456789abcdef-new", "previous_secrets: [ledger]"}
	b.restartWith(append(parts, append(rotated, humanCaptcha(100_000_000))...)...)
	becomes(t, "a token from before the rotation", func() string { return b.send(checkout("di", live)).outcome() }, won)
	fresh := b.send(solved.by("di")).captchaToken()
	a.send(checkout("di", fresh)).isRefused("captcha_required")
	b.send(checkout("di", fresh)).passes()

	redis.Kill()
	a.send(checkout("bo", second)).isRefused("captcha_required")
	alone := buy("ed").showing(a.earns("ed"))
	a.send(alone).wins()
	a.send(alone).isRefused("captcha_required")
}

func TestTheWaysIntoACaptcha(t *testing.T) {
	t.Parallel()
	g, s := openSale(t, launch(5, "starts: 2199-01-01T00:00:00Z"), humanRoutes+"\n  - {match: {path: /x}, upstream: shop, filters: [{captcha: scarce}]}",
		`captchas: {human: {bind: buyer, difficulty: 10, burst: 1000}, scarce: {rate: 1/h, burst: 1}}`,
		`cors: {origins: [https://app.example]}`, `trusted_proxies: [127.0.0.1]`, `replies: {not_started: {status: 200}}`)
	becomes(t, "the challenge's status", func() int { return g.send(get(humanURL)).status }, 200)
	has := func(r reply, text, want string) { t.Helper(); r.expect(strings.Contains(text, want), want) }

	r := g.send(get("/checkout").with("Accept", "text/html")).isRefused("captcha_required")
	has(r, r.body, "/_stockgate/assets/")
	g.send(get("/_stockgate/assets/captcha.js")).hasStatus(200)
	r = g.send(get("/checkout").with("Referer", "http://shop.example/p?id=1")).isRefused("captcha_required")
	has(r, r.body, `"captcha_url":"`+humanURL+`?return=%2Fp%3Fid%3D1"`)
	r = g.send(post("/form", "text/plain", "").with("Referer", "http://other.example/p")).hasStatus(303)
	equal(t, "where a form goes", r.header.Get("Location"), humanURL)
	r = g.send(get("/form?a=1").with("Accept", "text/html")).hasStatus(303)
	equal(t, "where a page load goes", r.header.Get("Location"), humanURL+"?return=%2Fform%3Fa%3D1")
	for back, kept := range map[string]bool{"/landmark": true, "//landmark": false, `/\landmark`: false, "/\t/landmark": false, "https://landmark": false} {
		r = g.send(get(humanURL+"?return="+url.QueryEscape(back)).with("Accept", "text/html")).hasStatus(200)
		equal(t, "whether the page returns to "+back, strings.Contains(r.body, "landmark"), kept)
	}

	solved := g.solution()
	g.send(solved).isRefused("no_buyer")
	g.send(post(humanURL, "application/json", `{"response":"x"}`).by("ana")).isRefused("captcha_required")
	g.send(post(humanURL, "application/json", `{"response":7}`).by("ana")).isRefused("bad_request")
	g.send(post(humanURL, "application/json", strings.Repeat(" ", 33<<10)).by("ana")).isRefused("too_large")
	g.send(get("/_stockgate/captcha/nobody")).isRefused("no_route")
	g.send(get("/_stockgate/captcha/scarce")).hasStatus(200)
	g.send(get("/_stockgate/captcha/scarce")).isRefused("rate_limited")
	g.send(get("/_stockgate/captcha/scarce").with("X-Forwarded-For", "192.0.2.1")).hasStatus(200)
	g.send(call{method: "OPTIONS", target: humanURL}.with("Origin", "https://app.example").with("Access-Control-Request-Method", "POST")).hasStatus(204)
	s.saw(0)

	// The sale has not opened, and trying early costs no use.
	r = g.send(solved.by("ana").with("Origin", "https://app.example").with("X-Forwarded-Proto", "https"))
	cookie := "stockgate_captcha_human=" + r.captchaToken()
	equal(t, "the cookie", r.header.Get("Set-Cookie"), cookie+"; max-age=300; path=/; HttpOnly; secure; SameSite=Lax")
	equal(t, "who may read the token", r.header.Get("Access-Control-Allow-Origin"), "https://app.example")
	equal(t, "an early order", g.send(buy("ana").with("Cookie", cookie)).outcome(), "not_started")
	g.send(get("/checkout").by("ana").with("Cookie", "a=b; "+cookie)).passes()
	equal(t, "Secure on plain HTTP", strings.Contains(g.send(g.solution().by("ana")).header.Get("Set-Cookie"), "secure"), false)

	has(r, run(t, g.dir, "explain", "-c", "gateway.yaml", "http://shop.example/checkout").stdout, "refuses: captcha_required")
}

func TestAnUnboundTokenIsNotSharedThroughAnIdempotencyKey(t *testing.T) {
	t.Parallel()
	g, _ := openSale(t, launch(5), humanRoutes, `captchas: {human: {difficulty: 10}}`, "secret: 0123456789abcdef")
	token := g.earns("ana")
	g.send(buy("ana").keyed("k").showing(token)).wins()
	g.send(buy("bo").keyed("k").showing(token)).isRefused("captcha_required")
}

func TestAnIdempotencyKeyEarnsNoFurtherOrdinaryOrders(t *testing.T) {
	t.Parallel()
	routes := strings.Replace(humanRoutes, "outcome: http_status", "outcome: http_status, other_items: pass", 1)
	routes = strings.Replace(routes, "stock_check, ", "", 1) // it lets ordinary orders skip the captcha
	g, _ := openSale(t, launch(5), routes, humanCaptcha(10))
	ordinary := order("ana", "2002", 1).keyed("k")
	token := g.earns("ana")
	g.send(ordinary.showing(token)).passes()
	g.send(ordinary.showing(token)).isRefused("captcha_required")

	token = g.earns("ana")
	placed := g.send(buy("ana").keyed("k").showing(token)).wins()
	g.send(ordinary.showing(token)).isRefused("captcha_required")
	g.send(buy("ana").keyed("k").showing(token)).replays(placed)
}

func TestCaptchasWaitForTheLedgersSecret(t *testing.T) {
	t.Parallel()
	db := testenv.StartPostgres(t)
	relay := testenv.NewRelay(t, db.Addr())
	relay.Cut()
	ledger := fmt.Sprintf("ledger: {url: %q}", strings.Replace(db.NewDatabase(t), db.Addr(), relay.Addr(), 1))
	g := startGateway(t, startShop(t).upstream(), ledger, buyerByHeader, launch(5), humanRoutes, humanCaptcha(10, "burst: 100000"))
	g.send(get(humanURL)).isRefused("unavailable")
	g.send(get("/checkout")).isRefused("unavailable")
	relay.Heal()
	becomes(t, "the challenge's status", func() int { return g.send(get(humanURL)).status }, 200)
	token := g.earns("ana")
	relay.Cut()
	g.send(get("/checkout").by("ana").showing(token)).passes()
}
