package upstream

import (
	"fmt"
	"io"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

const (
	feed     = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
	switched = "HTTP/1.1 101 Switching Protocols\r\nSec-Websocket-Accept: k\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	gigabyte = "Content-Length: 1073741824"
)

func TestEventsArriveAtOnceAndHoldNoSlot(t *testing.T) {
	for _, version := range []string{"1.1", "1.0"} {
		s := newShop(t)
		g := before(t, s)
		client := g.dial().say("GET / HTTP/" + version + "\r\nHost: shop\r\n\r\n")
		p := s.answers(feed + "3")
		resp := client.response() //nolint:bodyclose // the socket is closed with the test
		same(t, len(resp.TransferEncoding) > 0, version == "1.1")
		same(t, g.pool.Status().InFlight, 0)
		p.say("\r\none\r\n")
		hears(t, resp.Body, "one")
		p.say("3\r\ntwo\r\n0\r\n\r\n")
		rest, err := io.ReadAll(resp.Body)
		same(t, fmt.Sprint(string(rest), err), "two<nil>")
		g.reaches(0, 0, 0)
	}
}

func TestAReplyThatEndsWithItsConnection(t *testing.T) {
	for _, line := range []string{"GET / HTTP/1.1", "GET / HTTP/1.0", "GET /order HTTP/1.1"} {
		s := newShop(t)
		client := before(t, s).dial().say(line + "\r\nHost: shop\r\n\r\n")
		_ = s.answers("HTTP/1.0 200 OK\r\n\r\nall of it").Close()
		client.gets(200, "all of it")
	}
}

func TestACutReplyNeverLooksComplete(t *testing.T) {
	for _, version := range []string{"1.1", "1.0"} {
		for name, reply := range map[string]string{"chunked": feed + "1\r\nx\r\n", "sized": "HTTP/1.1 200 OK\r\n" + gigabyte + "\r\n\r\nx"} {
			for _, cause := range []string{"hangs up", "falls silent", "is closed"} {
				t.Run(version+" "+name+" "+cause, func(t *testing.T) {
					s, c := newShop(t), config.Upstream{}
					if c.Servers = []string{s.url()}; cause == "falls silent" {
						t.Parallel()
						c.StreamTimeout = 5 * short
					}
					g := newRig(t, c)
					client := g.dial().say("GET / HTTP/" + version + "\r\nHost: shop\r\n\r\n")
					p := s.answers(reply)
					resp := client.response() //nolint:bodyclose // the socket is closed with the test
					switch cause {
					case "hangs up":
						_ = p.Close()
					case "is closed":
						g.pool.Close()
					}
					if _, err := io.ReadAll(resp.Body); err == nil || isTimeout(err) {
						t.Fatalf("the body ended with %v", err)
					}
					g.reaches(0, 0, 0)
				})
			}
		}
	}
}

func TestADownloadStartsBeforeItEndsAndStopsWithItsClient(t *testing.T) {
	s := newShop(t)
	g := before(t, s)
	client := g.dial().ask("GET /")
	p := s.answers("HTTP/1.1 200 OK\r\n" + gigabyte + "\r\n\r\n")
	piece := strings.Repeat("0123456789", 100<<10)
	go func() {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(p, piece)
		}
	}()
	resp := client.response() //nolint:bodyclose // the socket is closed with the test
	same(t, resp.ContentLength, 1<<30)
	hears(t, resp.Body, piece+piece)
	_ = client.Close()
	g.reaches(0, 0, 0)
}

func TestAnUploadIsStreamed(t *testing.T) {
	half := strings.Repeat("x", smallBody)
	t.Run("with a length", func(t *testing.T) {
		s := newShop(t)
		client := before(t, s).dial().ask("PUT /", fmt.Sprint("Content-Length: ", 2*smallBody)).say(half)
		p := s.answers("HTTP/1.1 100 Continue\r\n\r\n")
		hears(t, p.in, half)
		client.say(half)
		hears(t, p.in, half)
		p.say(fine)
		client.gets(200, "ok")
	})
	t.Run("in chunks, without its trailers", func(t *testing.T) {
		s := newShop(t)
		client := before(t, s).dial().ask("PUT /", "Transfer-Encoding: chunked").say("3\r\none\r\n")
		p, _ := s.next()
		hears(t, p.in, "3\r\none\r\n")
		client.say("0\r\nX-User: boss\r\n\r\n")
		hears(t, p.in, "0\r\n\r\n")
		p.say(fine)
		client.gets(200, "ok")
	})
}

func TestACutUploadNeverLooksComplete(t *testing.T) {
	s := newShop(t)
	g := before(t, s)
	client := g.dial().ask("PUT /", "Transfer-Encoding: chunked").say("3\r\none\r\n")
	p, _ := s.next()
	_ = client.Close()
	_, err := io.ReadAll(httputil.NewChunkedReader(p.in))
	same(t, err, io.ErrUnexpectedEOF)
	g.reaches(0, 0, 0)
}

func TestAnEarlyReplyEndsAnUpload(t *testing.T) {
	for name, more := range map[string]int{"that has paused": 0, "that the shop does not read": 32 << 20} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			g := before(t, s)
			client := g.dial().ask("PUT /", gigabyte).say(strings.Repeat("x", smallBody))
			go client.say(strings.Repeat("x", more))
			p := s.answers("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno")
			client.gets(413, "no")
			_, err := io.Copy(io.Discard, p)
			same(t, isTimeout(err), false)
			_ = client.Close()
			g.reaches(0, 0, 0)
		})
	}
}

func TestSlowUploadsLeaveSlotsForOrders(t *testing.T) {
	s := newShop(t)
	g := newRig(t, config.Upstream{Servers: []string{s.url()}, MaxInFlight: 2})
	for range 3 {
		g.dial().ask("PUT /", "Transfer-Encoding: chunked")
	}
	s.next()
	g.reaches(1, 2, 0)
	client := g.dial().ask("POST /order")
	s.answers(fine)
	client.gets(200, "ok")
}

func askToUpgrade(g *rig) *peer {
	return g.dial().ask("GET /ws", "Connection: keep-alive, Upgrade", "Upgrade: WebSocket")
}

func TestAWebSocketIsTunnelledUntil(t *testing.T) {
	for name, end := range map[string]func(g *rig, client, shop *peer){
		"the client leaves": func(_ *rig, client, shop *peer) { _ = client.Close(); shop.isClosed(); _ = shop.Close() },
		"the shop leaves":   func(_ *rig, client, shop *peer) { _ = shop.Close(); client.isClosed() },
		"the pool closes":   func(g *rig, client, shop *peer) { g.pool.Close(); client.isClosed(); shop.isClosed() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			g := before(t, s)
			client := askToUpgrade(g)
			p, head := s.next()
			same(t, strings.HasSuffix(head, "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"), true)
			p.say(switched + "hello")
			hears(t, client.in, switched+"hello")
			client.say("ping")
			hears(t, p.in, "ping")
			g.reaches(0, 0, 1)
			end(g, client, p)
			g.reaches(0, 0, 0)
		})
	}
}

func TestASilentWebSocketIsClosed(t *testing.T) {
	s := newShop(t)
	g := newRig(t, config.Upstream{Servers: []string{s.url()}, StreamTimeout: short})
	askToUpgrade(g)
	s.answers(switched).isClosed()
	g.reaches(0, 0, 0)
}

func TestNoTunnelUnlessTheShopAcceptsIt(t *testing.T) {
	s := newShop(t)
	g := before(t, s)
	askToUpgrade(g).ask("POST /order")
	s.answers(fine).isClosed()
	_, head := s.next()
	same(t, strings.Contains(head, "Stockgate-Hold: h1"), true)

	client := askToUpgrade(g)
	s.answers(strings.Replace(switched, "Upgrade: websocket", "Upgrade: h2c", 1))
	client.isRefused(refusal.OutcomeUnknown)
}
