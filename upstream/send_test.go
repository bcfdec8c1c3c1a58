package upstream

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
)

// sawNothingMore asks for a page, which has to be the next thing that the shop hears.
func sawNothingMore(t *testing.T, client *peer, s *shop) {
	t.Helper()
	client.ask("GET /next")
	_, head := s.next()
	same(t, strings.Fields(head)[1], "/next")
}

func TestNothingIsSentTwice(t *testing.T) {
	for _, line := range []string{"GET /order", "POST /order", "GET /page", "PUT /page"} {
		for name, reply := range map[string]string{
			"nothing":       "",
			"half a head":   "HTTP/1.1 200 OK|Conte",
			"a bad chunk":   "HTTP/1.1 200 OK|Transfer-Encoding: chunked||-1|",
			"no HTTP":       "hello there||",
			"a huge head":   "HTTP/1.1 200 OK|A: " + strings.Repeat("a", 40<<10) + "||",
			"101 unasked":   "HTTP/1.1 101 Switching Protocols|Connection: Upgrade|Upgrade: websocket||",
			"only interims": strings.Repeat("HTTP/1.1 100 Continue||", maxInterim) + fine,
		} {
			t.Run(line+" answered with "+name, func(t *testing.T) {
				s := newShop(t)
				g := before(t, s)
				client := g.dial().ask("GET /warm")
				p := s.answers(fine)
				client.gets(200, "ok")
				g.pool.servers[0].refreshIdle()

				client.ask(line)
				p.head()
				_ = p.say(crlf(reply)).Close()
				client.isRefused(refusal.OutcomeUnknown)
				g.reaches(0, 0, 0)
				sawNothingMore(t, client, s)
			})
		}
	}
}

// refreshIdle keeps the idle connection good for an order, however slow the machine.
func (s *server) refreshIdle() { s.ageSpare(-long) }

func (s *server) ageSpare(by time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle[0].idleSince = time.Now().Add(-by)
}

func TestAnOrderWithoutAWholeReplyIsUnknown(t *testing.T) {
	for _, reply := range []string{"HTTP/1.1 200 OK|Content-Length: 9||half", "HTTP/1.1 200 OK|Transfer-Encoding: chunked||4|half|"} {
		s := newShop(t)
		client := before(t, s).dial().ask("GET /order")
		_ = s.answers(crlf(reply)).Close()
		client.isRefused(refusal.OutcomeUnknown, Unknown)
	}
}

func TestASlowShopSeesAnOrderOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	client := newRig(t, config.Upstream{Servers: []string{s.url()}, Timeout: time.Second}).dial().ask("GET /order")
	p, _ := s.next()
	client.isRefused(refusal.OutcomeUnknown, Unknown)
	p.isClosed()
	sawNothingMore(t, client, s)
}

func TestAnOrderAvoidsAnIdleConnection(t *testing.T) {
	for name, spoil := range map[string]func(*server, *peer){
		"that the shop has closed": func(_ *server, p *peer) { _ = p.Close() },
		"with bytes nobody asked for": func(_ *server, p *peer) {
			p.say("HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n")
		},
		"that the shop may be about to close": nil,
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			g := before(t, s)
			client := g.dial().ask("POST /order")
			p := s.answers(fine)
			client.gets(200, "ok")
			srv := g.pool.servers[0]
			if spoil == nil {
				srv.ageSpare(2 * maxIdleForOrder)
			} else {
				srv.refreshIdle()
				spoil(srv, p)
				srv.awaitNoise(t)
			}
			client.ask("POST /order")
			s.answers(fine)
			same(t, client.gets(200, "ok").Get("Delivery"), fmt.Sprint(Answered))
		})
	}
}

func (s *server) awaitNoise(t *testing.T) {
	testenv.Eventually(t, "the shop's last word arrives", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return !s.idle[0].socketIsSilent()
	})
}

func TestAnOrderThatIsTooLateIsNotWritten(t *testing.T) {
	for name, o := range map[string]Order{
		"too late":    {SendBy: time.Now().Add(-time.Second)},
		"not allowed": {Allowed: func() bool { return false }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			client := before(t, s, func(g *rig) { g.order = o }).dial()
			client.ask("POST /order").isRefused(refusal.Busy, NotSent)
			sawNothingMore(t, client, s)
		})
	}
}

func TestAnOrdersReplyIsWholeUpToALimit(t *testing.T) {
	for size, streamed := range map[int]string{maxOrderReply: "false", 2 * maxOrderReply: "true"} {
		s, body := newShop(t), strings.Repeat("x", size)
		g := before(t, s)
		client := g.dial().ask("POST /order", "Content-Length: 500000").say(body[:500000])
		p, _ := s.next()
		hears(t, p.in, body[:500000])
		go p.say(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", size, body))
		header := client.gets(200, body)
		same(t, header.Get("Streamed"), streamed)
		same(t, header.Get("Delivery"), fmt.Sprint(Answered))
		g.reaches(0, 0, 0)
	}
}

func TestOrdersGoFirstAndEachKindInTurn(t *testing.T) {
	s := newShop(t)
	g := newRig(t, config.Upstream{Servers: []string{s.url()}, MaxInFlight: 1}, func(g *rig) { g.pool.slots.maxWaiting.Store(2) })
	g.dial().ask("GET /first")
	p, _ := s.next()
	for i, path := range []string{"/a", "/b", "/order/a", "/order/b"} {
		g.dial().ask("GET " + path)
		g.reaches(1, i+1, 0)
	}
	same(t, g.dial().ask("GET /c").isRefused(refusal.Busy).Get("Retry-After") != "", true)
	g.dial().ask("GET /order/c").isRefused(refusal.Busy, NotSent)
	for _, path := range []string{"/order/a", "/order/b", "/a", "/b"} {
		p.say("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
		var head string
		p, head = s.next()
		same(t, strings.Fields(head)[1], path)
	}
	p.say(fine)
	g.reaches(0, 0, 0)
}

func TestTheWaitForASlotEnds(t *testing.T) {
	g := newRig(t, config.Upstream{Servers: []string{newShop(t).url()}, MaxInFlight: 1, Timeout: short})
	g.pool.slots.take(ordinaryLane, 0)
	g.dial().ask("GET /order").isRefused(refusal.Busy, NotSent)
	g.pool.slots.release(usage{})
	g.reaches(0, 0, 0)
}
