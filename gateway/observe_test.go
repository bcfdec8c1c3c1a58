package gateway

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/observe"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/dev/rawhttp"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/fleet/roster"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const observedRoutes = `  - {name: named, match: {path: /named}, upstream: shop, filters: [{limit: by-user}]}
  - {name: cookie, match: {path: /cookie}, upstream: shop, buyer: "cookie:id", filters: [{limit: by-user}]}
  - {name: rest, upstream: shop}
replies: {sold_out: {status: 200, body: "gone", content_type: text/plain}}
`

// observedFile is a sale in front of a shop that answers with the headers that trace a request.
func observedFile(t *testing.T, more string) string {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["X-Request-Id"], r.Header["Traceparent"], r.Header["Tracestate"])
	}))
	t.Cleanup(shop.Close)
	path := saleFile(t, shopAt(shop.URL), observedRoutes+more)
	file, _ := os.ReadFile(path)
	if err := os.WriteFile(path, []byte(strings.Replace(string(file), "limits:\n", "limits:\n  by-user: {by: buyer, rate: 1/h}\n", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (g *runningGateway) visit(target string, headers ...string) rawhttp.Reply {
	c := rawhttp.Dial(g.t, g.Addr())
	defer c.Close()
	return c.Send(strings.Join(append([]string{"GET " + target + " HTTP/1.1\r\nHost: shop"}, headers...), "\r\n") + "\r\n\r\n").ReadReply()
}

func (g *runningGateway) lineOf(id string) map[string]any {
	g.t.Helper()
	lines := g.logs.FilterField(zap.String("request_id", id)).All()
	if len(lines) != 1 {
		g.t.Fatalf("request %q has %d lines in the log", id, len(lines))
	}
	return lines[0].ContextMap()
}

func answerOf[T any](g *runningGateway, target string) (answer T) {
	g.t.Helper()
	if err := json.Unmarshal([]byte(g.ask(target).Body), &answer); err != nil {
		g.t.Fatal(err)
	}
	return answer
}

func TestStatsCountWhatBecameOfEachRequest(t *testing.T) {
	g := runGateway(t, observedFile(t, ""))
	for _, buyer := range []string{"ana", "ana", "bo", "cy"} {
		g.visit("/order?sku=1001", "X-User: "+buyer, "Idempotency-Key: k")
	}
	for _, buyer := range []string{"bot", "bot", "bot", "0.0.0.0/0"} {
		g.visit("/named", "X-User: "+buyer)
	}
	if _, err := g.Reload(); err != nil {
		t.Fatal(err)
	}
	g.visit("/cookie", "Cookie: id=s3cret")

	stats := answerOf[admin.Stats](g, "/api/v1/stats")
	for _, c := range [][2]string{
		{fmt.Sprint(stats.Requests), "map[passed:3 rate_limited:2 replayed:1 sold_out:2 won:1]"},
		{fmt.Sprint(stats.Funnel), "map[arrived:4 held:1 past_captcha:4 past_limits:4 reached_ledger:2 sent:1]"},
		// Neither a cookie nor a name that would ban everybody is offered for a ban.
		{fmt.Sprint(stats.Busiest), "[{by-user bot 3 2} {by-user 127.0.0.1 2 0}]"},
	} {
		if c[0] != c[1] {
			t.Errorf("got  %s\nwant %s", c[0], c[1])
		}
	}
}

func TestTheFunnelShowsWhichFilterStoppedAnOrder(t *testing.T) {
	g := runGateway(t, saleFile(t, shopAt("http://"+startEchoShop(t)), `  - match: {path: /gated}
    upstream: shop
    order: {sale: launch, sku: "query:sku", outcome: http_status}
    filters: [{limit: by-ip}, {captcha: human}, stock]
captchas: {human: {bind: buyer}}
`))
	for range 3 {
		g.visit("/gated?sku=1001", "X-User: ana")
	}
	if got := fmt.Sprint(answerOf[admin.Stats](g, "/api/v1/stats").Funnel); got != "map[arrived:3 held:0 past_captcha:0 past_limits:1 reached_ledger:0 sent:0]" {
		t.Error(got)
	}
}

func TestARequestIsTracedByItsID(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	const parent = "00-" + trace + "-00f067aa0ba902b7-01"
	g := runGateway(t, observedFile(t, ""))

	seen := g.visit("/order?sku=1001", "X-User: ana", "X-Request-Id: forged", "traceparent: "+parent, "tracestate: a=1, b=2").Body
	found := regexp.MustCompile(`^\[([0-9a-f]{32})\] \[` + parent + `\] \[a=1, b=2\]$`).FindStringSubmatch(seen)
	if found == nil {
		t.Fatalf("the shop saw %s", seen)
	}
	line := g.lineOf(found[1])
	if hold := g.ask(fmt.Sprint("/api/v1/holds/", line["hold"])).Body; !strings.Contains(hold, `"ana"`) || line["trace_id"] != trace {
		t.Errorf("the winner's line %v leads to %s", line, hold)
	}

	reshaped := g.visit("/order?sku=1001", "X-User: bo")
	if line := g.lineOf(reshaped.Header.Get("X-Request-Id")); reshaped.Body != "gone" || line["reason"] != "sold_out" || line["buyer"] != "bo" || line["address"] != "127.0.0.1" {
		t.Errorf("the refusal %q has the line %v", reshaped.Body, line)
	}
	if got := g.visit("/").Body + g.visit("/", "X-Request-Id: mine").Body; got != "[] [] [][mine] [] []" {
		t.Errorf("an unguarded route changed the id: %s", got)
	}
	if n := g.logs.FilterField(zap.String("route", "rest")).Len(); n > 0 {
		t.Errorf("%d lines with no access log", n)
	}
}

func TestTheLogSaysWhyARequestWasRefused(t *testing.T) {
	g := runGateway(t, observedFile(t, ""))
	line := g.lineOf(g.visit("/order?sku=1001", "X-User: ana", "X-User: bo").Header.Get("X-Request-Id"))
	if cause := fmt.Sprint(line["cause"]); !strings.Contains(cause, "header:X-User is given more than once") || strings.Contains(cause, "ana") {
		t.Errorf("the line is %v", line)
	}
}

func TestTheAccessLogHasEveryRequestAndNoSecret(t *testing.T) {
	g := runGateway(t, observedFile(t, "log: {access: true}\ntrusted_proxies: [127.0.0.1/32]\n"))
	if got := g.visit("/page;jsessionid=s3cret?token=s3cret", "X-Request-Id: lb-1").Body; got != "[lb-1] [] []" || g.lineOf("lb-1")["path"] != "/page" {
		t.Errorf("the shop saw %s, and the log has %v", got, g.lineOf("lb-1"))
	}
	for range 30 {
		g.visit("http://u:s3cret@shop/page")
		g.visit("/cookie?s3cret", "Cookie: id=s3cret", "Authorization: Bearer s3cret")
	}
	if n := g.logs.FilterField(zap.String("route", "cookie")).Len(); n != 30 {
		t.Errorf("30 requests have %d lines", n)
	}
	for _, line := range g.logs.All() {
		if text := fmt.Sprint(line.ContextMap()); strings.Contains(text, "s3cret") {
			t.Fatal(text)
		}
	}
}

func TestLinesAboutRequestsAreNotSampled(t *testing.T) {
	var out strings.Builder
	log := observe.NewLogger(&out, zap.InfoLevel)
	for range 500 {
		log.Named(observe.RequestLog).Info("answered")
	}
	if n := strings.Count(out.String(), "answered"); n != 500 {
		t.Errorf("%d lines of 500", n)
	}
}

func TestAFloodOfRefusalsAllocatesNothingAndIsCappedInTheLog(t *testing.T) {
	g := runGateway(t, observedFile(t, ""))
	g.visit("/order?sku=1001", "X-User: ana")
	g.visit("/named", "X-User: bo")
	for target, reason := range map[string]refusal.Reason{"/order?sku=1001": refusal.SoldOut, "/named": refusal.RateLimited} {
		var ctx fasthttp.RequestCtx
		var r request.Request
		ctx.Init(&fasthttp.Request{}, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, nil)
		ctx.Request.Header.SetHost("shop")
		ctx.Request.Header.SetRequestURI(target)
		ctx.Request.Header.Set("X-User", "bo")
		sent := 0
		refuse := func() {
			sent++
			refused := g.handle(&ctx, &r)
			r.Replies.Write(r.HTTP, r.ID(), refused)
		}
		// A logged refusal allocates, and under the race detector so does one whose sync.Pool dropped something.
		least := testing.AllocsPerRun(1, refuse)
		for range 100 {
			least = min(least, testing.AllocsPerRun(1, refuse))
		}
		if least != 0 {
			t.Errorf("%s allocates %v times", reason, least)
		}
		testenv.Eventually(t, "each refusal is logged, or counted as dropped", func() bool {
			refuse()
			lines := g.logs.FilterField(zap.String("reason", string(reason))).All()
			told := len(lines)
			for _, line := range lines {
				dropped, _ := line.ContextMap()["dropped"].(int64)
				told += int(dropped)
			}
			return told == sent && len(lines) < sent/4
		})
	}
}

func TestGatewaysOfOneLedgerListEachOther(t *testing.T) {
	path := observedFile(t, "")
	first, second := runGateway(t, path), runGateway(t, path)
	listed := func() (words []string) {
		for _, p := range answerOf[map[string][]roster.Member](first, "/api/v1/gateways")["gateways"] {
			words = append(words, fmt.Sprint(p.ID, p.This))
		}
		return words
	}
	testenv.Eventually(t, "both are listed", func() bool {
		return slices.Equal(listed(), []string{first.self.ID + "true", second.self.ID + "false"})
	})
	second.stop()
	<-second.done
	testenv.Eventually(t, "one has left", func() bool { return len(listed()) == 1 })
}

func TestMetricsMatchTheRulesTheDashboardAndTheManual(t *testing.T) {
	const queued = `  - {name: later, match: {path: /later}, upstream: shop, filters: [stock],
     order: {sale: launch, sku: "query:sku", outcome: http_status, queue: {rate: 30/m}}}
  - {name: line, match: {path: /line}, upstream: shop, filters: [room: drop]}
`
	path := observedFile(t, "rooms: {drop: {max_active: 10}}\n")
	file, _ := os.ReadFile(path)
	if err := os.WriteFile(path, []byte(strings.Replace(string(file), observedRoutes, queued+observedRoutes, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	g := runGateway(t, path)
	g.visit("/order?sku=1001", "X-User: ana")
	var exported string
	testenv.Eventually(t, "the room has read its figures", func() bool {
		exported = g.ask("/metrics").Body
		return strings.Contains(exported, "stockgate_room_waiting{")
	})
	for _, want := range []string{
		`stockgate_route_requests_total{outcome="won",route="route-1"} 1`, `stockgate_requests_total{outcome="sold_out"} 0`,
		`stockgate_item_units{sale="launch",sku="1001",state="available"} 0`, `stockgate_request_duration_seconds_count{kind="forwarded"} 1`,
		`stockgate_mode{mode="db_lock"} 1`, `stockgate_ledger_up 1`, `stockgate_reloads_total 0`,
		`stockgate_queue_depth{route="later"} 0`, `stockgate_queue_rate_per_second{route="later"} 0.5`,
	} {
		if !strings.Contains(exported, "\n"+want+"\n") {
			t.Errorf("no line %s", want)
		}
	}
	const rules, manual = "../configs/prometheus/alerts.yml", "../docs/operate/monitoring.md"
	names := regexp.MustCompile(`\b(stockgate|go|process)_[a-z_]+`)
	for _, path := range []string{rules, "../configs/prometheus/grafana.json", manual} {
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names.FindAllString(string(file), -1) {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(exported) {
				t.Errorf("%s names %s, which is not exported", path, name)
			}
		}
		for _, declared := range regexp.MustCompile(`# TYPE (stockgate_\w+)`).FindAllStringSubmatch(exported, -1) {
			if path == manual && !strings.Contains(string(file), "`"+declared[1]+"`") {
				t.Errorf("the manual lacks %s", declared[1])
			}
		}
	}
	promtool(t, strings.NewReader(exported), "check", "metrics")
	promtool(t, nil, "check", "rules", "--lint-fatal", rules, dashboardAsRules(t))
}

// dashboardAsRules writes the dashboard's queries to a file in which promtool can check them.
func dashboardAsRules(t *testing.T) string {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	file, _ := os.ReadFile("../configs/prometheus/grafana.json")
	if err := json.Unmarshal(file, &dashboard); err != nil {
		t.Fatal(err)
	}
	rules, variables := "groups:\n- name: panels\n  rules:\n", strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h")
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel_%d_%d, expr: %q}\n", i, j, variables.Replace(target.Expr))
		}
	}
	path := t.TempDir() + "/panels.yml"
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func promtool(t *testing.T, input io.Reader, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Need(t, "promtool"), args...)
	cmd.Stdin = input
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func TestMetricsAndProfilesNeedTheToken(t *testing.T) {
	g := runGateway(t, observedFile(t, ""))
	for _, target := range []string{"/metrics", "/debug/pprof/", "/debug/pprof/goroutine?debug=1", "/debug/pprof/trace?seconds=0.01"} {
		without := rawhttp.Dial(t, g.AdminAddr()).Send("GET " + target + " HTTP/1.1\r\nHost: admin\r\n\r\n").ReadReply()
		if with := g.ask(target); without.Status != http.StatusUnauthorized || with.Status != http.StatusOK {
			t.Errorf("%s: %d without the token, %d with it", target, without.Status, with.Status)
		}
	}
}
