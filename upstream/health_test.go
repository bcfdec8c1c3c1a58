package upstream

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func TestServersThatAreUpShareTheLoad(t *testing.T) {
	var a, b atomic.Int32
	g := newRig(t, config.Upstream{Servers: []string{
		serve(t, func(http.ResponseWriter, *http.Request) { a.Add(1) }),
		"http://" + testenv.FreeAddr(t),
		serve(t, func(http.ResponseWriter, *http.Request) { b.Add(1) }),
	}})
	client := g.dial()
	for range 21 {
		client.ask("POST /order").gets(200, "")
	}
	same(t, a.Load()+b.Load(), 21)
	same(t, min(a.Load(), b.Load()), 10)
	same(t, g.pool.Status().Servers[1].Problem, "cannot be connected to")
}

func TestADeadShopGetsNoOrdersAndRecoversWithoutTraffic(t *testing.T) {
	t.Parallel()
	address := testenv.FreeAddr(t)
	g := newRig(t, config.Upstream{Servers: []string{"http://" + address}})
	client := g.dial()
	client.ask("POST /order").isRefused(refusal.ShopUnreachable, NotSent)
	client.ask("POST /order").isRefused(refusal.Busy, NotSent)
	client.ask("GET /page").isRefused(refusal.ShopUnreachable)

	s := listenAt(t, address)
	testenv.Eventually(t, "the pool recovers", g.pool.Healthy)
	client.ask("POST /order")
	s.answers(fine)
	client.gets(200, "ok")
}

func TestAShopThatLosesOrdersCoolsDown(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := before(t, s)
	client, srv := g.dial(), g.pool.servers[0]
	lose := func(n int) {
		for range n {
			client.ask("POST /order")
			_ = s.answers("").Close()
			client.isRefused(refusal.OutcomeUnknown, Unknown)
		}
	}
	lose(maxLostOrders - 1)
	client.ask("POST /order")
	s.answers("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
	client.gets(204, "")
	lose(maxLostOrders)
	srv.lastLoss.Store(new(time.Now().Add(long))) // the cool-down lasts as long as the test needs
	client.ask("POST /order").isRefused(refusal.Busy, NotSent)

	srv.lastLoss.Store(new(time.Now()))
	testenv.Eventually(t, "the rest ends", g.pool.Healthy)
	lose(1)
}

func TestAShopThatAnswersWithGatewayErrorsGetsOneTrialAtATime(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := before(t, s)
	client, other, srv := g.dial(), g.dial(), g.pool.servers[0]
	reply := func(status int) string {
		return fmt.Sprintf("HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", status)
	}
	for _, status := range []int{502, 503, 500, 504, 502, 503} {
		client.ask("POST /order")
		s.answers(reply(status))
		client.gets(status, "")
	}
	for _, status := range []int{503, 500, 409} {
		testenv.Eventually(t, "a trial may go", g.pool.Healthy)
		rested := srv.lastLoss.Load()
		client.ask("POST /order")
		trial, _ := s.next()
		same(t, g.pool.Healthy(), false)
		other.ask("POST /order").isRefused(refusal.Busy, NotSent)
		trial.say(reply(status))
		client.gets(status, "")
		same(t, srv.lastLoss.Load() != rested, status == 503)
	}
	client.ask("POST /order")
	other.ask("POST /order")
	first, _ := s.next()
	s.answers(fine)
	first.say(fine)
	client.gets(200, "ok")
	other.gets(200, "ok")
}

func TestATrialThatHangsDoesNotBlockTheNextForLong(t *testing.T) {
	t.Parallel()
	g := before(t, newShop(t))
	srv := g.pool.servers[0]
	srv.lostOrders.Store(maxLostOrders)
	_, trial := srv.admit()
	same(t, trial, true)
	testenv.Eventually(t, "another trial may go", g.pool.Healthy)
}

func TestATrialThatIsNeverSentDoesNotBlockTheNext(t *testing.T) {
	g := before(t, newShop(t), func(g *rig) { g.order.Allowed = func() bool { return false } })
	g.pool.servers[0].lostOrders.Store(maxLostOrders)
	g.dial().ask("POST /order").isRefused(refusal.Busy, NotSent)
	same(t, g.pool.Healthy(), true)
}

func TestTheHealthCheckTakesAServerOutAndBringsItBack(t *testing.T) {
	var failing atomic.Bool
	g := newRig(t, config.Upstream{
		Health: &config.Health{Path: "/up", Every: 10 * time.Millisecond},
		Servers: []string{serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/up" && failing.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})},
	})
	failing.Store(true)
	testenv.Eventually(t, "the server is out", func() bool { return !g.pool.Healthy() })
	g.dial().ask("GET /page").gets(200, "")
	g.dial().ask("POST /order").isRefused(refusal.Busy, NotSent)
	failing.Store(false)
	testenv.Eventually(t, "the server is back", g.pool.Healthy)
}

func TestHTTPS(t *testing.T) {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("From", r.RemoteAddr)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, untrusted := range []config.UpstreamTLS{{}, {CAFile: ca, ServerName: "other.test"}} {
		g := newRig(t, config.Upstream{Servers: []string{s.URL}, TLS: untrusted})
		g.dial().ask("POST /order").isRefused(refusal.ShopUnreachable, NotSent)
	}

	g := newRig(t, config.Upstream{Servers: []string{s.URL}, TLS: config.UpstreamTLS{CAFile: ca}})
	client := g.dial()
	first := client.ask("GET /").gets(200, "").Get("From")
	same(t, client.ask("GET /").gets(200, "").Get("From"), first)
	s.CloseClientConnections()
	g.pool.servers[0].awaitNoise(t)
	client.ask("POST /order").gets(200, "")
}

func TestAnIdleConnectionIsClosedInTime(t *testing.T) {
	for reply, idle := range map[string]time.Duration{
		"HTTP/1.1 204 No Content||":                              short,
		"HTTP/1.1 204 No Content|Keep-Alive: timeout=1, max=9||": time.Hour,
	} {
		t.Run(reply, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			newRig(t, config.Upstream{Servers: []string{s.url()}, IdleTimeout: idle}).dial().ask("GET /")
			s.answers(crlf(reply)).isClosed()
		})
	}
}

func TestAHealthCheckSendsItsHeaders(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "shop.example" || r.Header.Get("X-Key") != "k" {
			w.WriteHeader(http.StatusMisdirectedRequest)
		}
	})
	health := &config.Health{Path: "/up", Every: 10 * time.Millisecond, Headers: map[string]string{"host": "shop.example", "X-Key": "k"}}
	g := newRig(t, config.Upstream{Servers: []string{shop}, Health: health})
	g.pool.servers[0].setHealth(failingChecks, errTimeout)
	testenv.Eventually(t, "a check passes", g.pool.Healthy)

	same(t, g.pool.Try(t.Context(), 0, health), nil)
	same(t, g.pool.Try(t.Context(), 0, &config.Health{Path: "/up"}) != nil, true)
}
