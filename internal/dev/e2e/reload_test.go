package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

type configStatus struct {
	Version  int
	Problems []string
}

func (g *gateway) configStatus() configStatus {
	g.t.Helper()
	return adminGet[struct{ Config configStatus }](g, "/api/v1/status").Config
}

func (g *gateway) askToReload() reply { return g.admin(post("/api/v1/reload", "application/json", "")) }

func (g *gateway) reloadWith(parts ...string) {
	g.t.Helper()
	g.configure(parts...)
	g.askToReload().hasStatus(200)
}

func (g *gateway) fileText() string {
	g.t.Helper()
	text, err := os.ReadFile(filepath.Join(g.dir, "gateway.yaml"))
	must(g.t, err)
	return string(text)
}

func (g *gateway) writeFile(name, text string) {
	g.t.Helper()
	must(g.t, os.WriteFile(filepath.Join(g.dir, name), []byte(text), 0o600))
}

func (g *gateway) showsRefusedConfig() bool {
	g.t.Helper()
	return strings.Contains(fmt.Sprint(g.status().Alarms), "config_refused")
}

func TestAHundredReloadsUnderLoadLoseNoRequestAndRefillNoBucket(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	file := func(i int) []string {
		return []string{
			sqliteLedger, buyerByHeader, launch(100000),
			s.upstream(fmt.Sprintf("timeout: %ds", 20+i/2), fmt.Sprintf("max_in_flight: %d", 50+i)),
			fmt.Sprintf("limits: {scarce: {by: all, rate: %d/h, burst: %d}}", 1+i%2, 3+i%3),
			strings.Replace(orderRoutes, "routes:", fmt.Sprintf(`routes:
  - {name: only-%d, match: {path: /only/%[1]d}, upstream: shop, filters: [deny]}
  - {match: {path: /scarce}, upstream: shop, filters: [{limit: scarce}]}`, i), 1),
		}
	}
	g := startGateway(t, file(0)...)
	g.answers(crowd{4, 1, func(int) call { return get("/scarce") }}, tally{won: 3, "rate_limited": 1})

	var (
		load           sync.WaitGroup
		over           atomic.Bool
		served, bought atomic.Int64
	)
	stopLoad := func() { over.Store(true); load.Wait() }
	defer stopLoad()
	for n := range 4 {
		conn := g.connect()
		load.Go(func() {
			for i := 0; !over.Load(); i++ {
				c := get("/page")
				if n == 0 {
					c = buy(fmt.Sprint("buyer-", i))
					bought.Add(1)
				}
				if r := conn.exchange(t, c); r.outcome() != won {
					t.Errorf("%s %s got %s (%v)", c.method, c.target, r.outcome(), r.err)
					return
				}
				served.Add(1)
			}
		})
	}
	for i := 1; i <= 100; i++ {
		g.reloadWith(file(i)...)
		g.send(get(fmt.Sprint("/only/", i))).isRefused("denied")
		g.send(get("/scarce")).isRefused("rate_limited")
	}
	stopLoad()
	t.Logf("%d requests, of which %d orders", served.Load(), bought.Load())
	s.saw(3 + int(served.Load()))
	sold := int(bought.Load())
	g.hasCounts("1001", counts{Total: 100000, Available: 100000 - sold, Sold: sold})
	equal(t, "refusals counted across reloads", g.status().Limits["scarce"].Refused, 101)
	g.stop()
}

func TestEveryWayOfReplacingTheFileReloadsIt(t *testing.T) {
	t.Parallel()
	replace := func(g *gateway, from, to string) {
		must(g.t, os.Rename(filepath.Join(g.dir, from), filepath.Join(g.dir, to)))
	}
	// mount does what Kubernetes does with a ConfigMap.
	mount := func(g *gateway, folder, text string) {
		must(g.t, os.Mkdir(filepath.Join(g.dir, folder), 0o700))
		g.writeFile(folder+"/gateway.yaml", text)
		must(g.t, os.Symlink(folder, filepath.Join(g.dir, "..next")))
		replace(g, "..next", "..data")
	}
	for name, change := range map[string]func(g *gateway, text string){
		"rename": func(g *gateway, text string) {
			g.writeFile("next", text)
			replace(g, "next", "gateway.yaml")
		},
		"symlink swap": func(g *gateway, text string) {
			mount(g, "..1", g.fileText())
			must(g.t, os.Symlink("..data/gateway.yaml", filepath.Join(g.dir, "link")))
			replace(g, "link", "gateway.yaml")
			mount(g, "..2", text)
		},
		"a write that stalls": func(g *gateway, text string) {
			g.writeFile("gateway.yaml", text[:len(text)-10])
			becomes(g.t, "the alarm", g.showsRefusedConfig, true)
			g.send(get("/")).passes()
			g.writeFile("gateway.yaml", text)
		},
		"remove and create": func(g *gateway, text string) {
			must(g.t, os.Remove(filepath.Join(g.dir, "gateway.yaml")))
			becomes(g.t, "the alarm", g.showsRefusedConfig, true)
			g.send(get("/")).passes()
			g.writeFile("gateway.yaml", text)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := startGateway(t, startShop(t).upstream(), passEverything)
			change(g, strings.Replace(g.fileText(), "upstream: shop", "upstream: shop, filters: [deny]", 1))
			becomes(t, "the version", func() int { return g.configStatus().Version }, 2)
			g.send(get("/")).isRefused("denied")
			equal(t, "the alarm", g.showsRefusedConfig(), false)

			g.Signal(syscall.SIGHUP) // the file is the same, so only the signal can do this
			becomes(t, "the version", func() int { return g.configStatus().Version }, 3)
		})
	}
}

func TestAReloadIsAllOrNothing(t *testing.T) {
	t.Parallel()
	g, _ := openSale(t, twoItems, orderRoutes, "log: {level: error}")
	g.send(buy("ana")).wins()
	good := g.fileText()
	denying := strings.Replace(good, "path_prefix: /}, upstream: shop", "path_prefix: /}, upstream: shop, filters: [deny]", 1)
	edit := func(old, with string) string { return strings.Replace(denying, old, with, 1) }
	for want, text := range map[string]string{
		`unknown key "rotues"`:             denying + "rotues: []\n",
		"yaml: listen: cannot change":      edit(g.addr, "127.0.0.1:0"),
		"admin.listen: cannot change":      edit(g.adminAddr, "localhost:0"),
		"ledger: cannot change":            edit("ledger.db", "other.db"),
		"redis: cannot change":             denying + `redis: {url: "unix:///nowhere/redis.sock"}`,
		"server.idle_timeout: cannot":      denying + "server: {idle_timeout: 1s}",
		`item "1001" cannot be dropped`:    edit(`"1001": {total: 5}, `, ""),
		"sales.launch: item":               strings.ReplaceAll(denying, "launch", "other"),
		"STOCKGATE_E2E_VARIABLE_NOT_THERE": denying + `secret: "${STOCKGATE_E2E_VARIABLE_NOT_THERE}"`,
	} {
		g.writeFile("gateway.yaml", text)
		var refused struct{ Problems []string }
		must(t, json.Unmarshal([]byte(g.askToReload().hasStatus(422).body), &refused))
		if !strings.Contains(fmt.Sprint(refused.Problems), want) {
			t.Errorf("the problems %q lack %q", refused.Problems, want)
		}
		equal(t, "the status", fmt.Sprint(g.configStatus()), fmt.Sprint(configStatus{1, refused.Problems}))
		equal(t, "the alarm", g.showsRefusedConfig(), true)
		g.send(get("/")).passes()
	}

	// An item without holds may go, a new one sells at once, and a total that has had a hold stays.
	g.writeFile("gateway.yaml", strings.NewReplacer(`"1002"`, `"1003"`, "total: 5", "total: 9", "level: error", "level: info").Replace(good))
	g.askToReload().hasStatus(200)
	g.send(order("bo", "1003", 1)).wins()
	g.send(order("bo", "1002", 1)).isRefused("not_in_sale")
	becomes(t, "both outcomes in the log", func() bool {
		return strings.Contains(g.Output(), "cannot be dropped") && strings.Contains(g.Output(), `"reloaded"`)
	}, true)
	g.writeFile("gateway.yaml", strings.NewReplacer(`"1002": {total: 1}`, `"1002": {total: 7}, "1003": {total: 1}`, "total: 5", "total: 9").Replace(good))
	g.askToReload().hasStatus(200)
	g.hasCounts("1001", counts{Total: 5, Available: 4, Sold: 1})
	g.hasCounts("1002", counts{Total: 7, Available: 7})

	g.writeFile("gateway.yaml", strings.Replace(g.fileText(), adminToken, adminToken+"2", 1))
	g.Signal(syscall.SIGHUP)
	becomes(t, "the answer to the old token", func() int { return g.admin(get("/api/v1/status")).status }, 401)
	exchange(t, g.adminAddr, get("/api/v1/status").with("Authorization", "Bearer "+adminToken+"2")).hasStatus(200)
	g.scrapeWith = func() reply {
		return exchange(t, g.adminAddr, get("/metrics").with("Authorization", "Bearer "+adminToken+"2"))
	}
}

func TestStreamsAndOrdersOutliveTheirUpstream(t *testing.T) {
	t.Parallel()
	s, rest := startShop(t), make(chan string, 1)
	resume := s.stallsFrom(1)
	defer resume()
	defer close(rest)
	old := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/live":
			if conn, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
				defer conn.Close()
				fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
				_, _ = io.Copy(conn, buffered)
			}
		case "/download":
			_ = http.NewResponseController(w).Flush()
			fmt.Fprint(w, <-rest)
		default:
			s.ServeHTTP(w, r)
		}
	})
	sale := strings.Join([]string{sqliteLedger, buyerByHeader, launch(5), orderRoutes}, "\n")
	g := startGateway(t, upstreamAt(old, "timeout: 30s"), sale)
	socket := g.connect()
	upgraded, err := socket.open(get("/live").with("Connection", "Upgrade").with("Upgrade", "websocket"))
	must(t, err)
	defer upgraded.Body.Close()
	download, err := g.connect().open(get("/download"))
	must(t, err)
	defer download.Body.Close()
	stalled := g.begin(buy("ana"))
	s.awaits(1)

	next := startShop(t)
	g.reloadWith(next.upstream(), sale)
	g.send(get("/")).passes() // or both shops would give the order id 1
	g.send(buy("bo")).wins()
	next.saw(2)
	resume()
	stalled().wins()
	// The file watch takes far longer to see this than the old config takes to close.
	version := g.configStatus().Version
	g.configure(next.upstream(), sale, "# touched")
	becomes(t, "the version", func() int { return g.configStatus().Version }, version+1)

	fmt.Fprint(socket, "still here\n")
	readsLine(t, socket.reader, "still here\n")
	rest <- "the rest"
	body, err := io.ReadAll(download.Body)
	must(t, err)
	equal(t, "the download", string(body), "the rest")
	g.hasCounts("1001", counts{Total: 5, Available: 3, Sold: 2})
	g.stop()
}

func TestAReloadKeepsShadowCountsAndAnnouncesNoAlarmAgain(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	file := []string{s.upstream(), sqliteLedger, buyerByHeader, launch(5), strings.Replace(orderRoutes, "name: order", "name: order\n    shadow: true", 1)}
	g := startGateway(t, file...)
	announced := func(kind string) func() int {
		return func() int { return strings.Count(g.Output(), `"an alarm started","kind":"`+kind) }
	}
	g.send(buy("ana")).passes()
	becomes(t, "announcements", announced("shadow"), 1)

	g.reloadWith(append(file, fmt.Sprintf("alarms: {webhook: %q}", serve(t, func(http.ResponseWriter, *http.Request) {})))...)
	g.configure("broken")
	g.askToReload().hasStatus(422)
	becomes(t, "announcements of the younger alarm", announced("config_refused"), 1)
	equal(t, "announcements", announced("shadow")(), 1)
	seen := adminGet[struct {
		Shadow map[string]struct{ Requests int }
	}](g, "/api/v1/status")
	equal(t, "requests seen in shadow", seen.Shadow["order"].Requests, 1)
}

func TestReadinessFailsFirstAndThenOrdersSettle(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	file := []string{s.upstream("timeout: 30s"), sqliteLedger, buyerByHeader, launch(5), orderRoutes}
	g := startGateway(t, file...)
	g.reloadWith(append(file, "server: {drain_delay: 3s}")...)
	resume := s.stallsFrom(1)
	defer resume()

	g.Signal(syscall.SIGTERM)
	becomes(t, "readiness", func() int { return exchange(t, g.adminAddr, get("/readyz")).status }, 503)
	late := g.begin(buy("ana"))
	s.awaits(1)
	becomes(t, "the drain", func() bool { return strings.Contains(g.Output(), `"draining"`) }, true)
	equal(t, "a new connection", g.send(get("/")).outcome(), noReply)
	exchange(t, g.adminAddr, get("/healthz")).hasStatus(200)
	resume()
	late().wins()
	equal(t, "the exit code", g.Wait(), 0)

	g.start()
	g.hasHold("ana", "sold")
}
