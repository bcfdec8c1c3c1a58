package e2e

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	pairFiles = `{cert_file: cert.pem, key_file: key.pem}`
	buyersTLS = `server: {tls: ` + pairFiles + `}`
)

// secured is a gateway whose folder has certificate 1 and its authority.
type secured struct {
	*gateway
	authority *testenv.Authority
}

func inAnHour() time.Time { return time.Now().Add(time.Hour) }

// prepareTLS does not start the gateway.
func prepareTLS(t *testing.T, parts ...string) secured {
	g := secured{&gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()}, testenv.NewAuthority(t)}
	g.configure(parts...)
	g.writeFile("ca.pem", g.authority.PEM)
	g.writePair(1, inAnHour())
	return g
}

func (g secured) writePair(serial int64, expires time.Time) {
	cert, key := g.authority.Issue(serial, expires)
	g.writeFile("cert.pem", cert)
	g.writeFile("key.pem", key)
}

func (g secured) connectTo(addr string) *connection {
	g.t.Helper()
	plain, err := dial(g.t, addr)
	must(g.t, err)
	secure := tls.Client(plain.Conn, g.authority.Trusting())
	g.t.Cleanup(func() { _ = secure.Close() })
	must(g.t, secure.Handshake())
	equal(g.t, "the protocol", secure.ConnectionState().NegotiatedProtocol, "http/1.1")
	return &connection{secure, bufio.NewReader(secure)}
}

func (g secured) sendTLS(c call) reply { return g.connectTo(g.addr).exchange(g.t, c) }

func (g secured) serialAt(addr string) int64 {
	g.t.Helper()
	conn := g.connectTo(addr)
	defer conn.Close()
	return conn.Conn.(*tls.Conn).ConnectionState().PeerCertificates[0].SerialNumber.Int64()
}

func (g secured) presents(serial int64) {
	g.t.Helper()
	becomes(g.t, "the certificate", func() int64 { return g.serialAt(g.addr) }, serial)
}

func TestASaleOverTLS(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := prepareTLS(t, s.upstream("max_in_flight: 1", "timeout: 1m"), sqliteLedger, buyerByHeader, launch(5), buyersTLS, humanCaptcha(1),
		strings.Replace(orderRoutes, "routes:", "routes:\n  - {match: {path: /checkout}, upstream: shop, filters: [{captcha: human}]}", 1))
	g.start()
	g.sendTLS(buy("ana").with("X-Forwarded-Proto", "http")).wins()
	equal(t, "the scheme that the shop is told", s.last().header.Get("X-Forwarded-Proto"), "https")

	plain := g.send(buy("bo")).isRefused("bad_request")
	equal(t, "whether plain HTTP is told what to use", strings.Contains(plain.body, "https://"), true)

	var challenge altcha.Challenge
	must(t, json.Unmarshal([]byte(g.sendTLS(get(humanURL)).hasStatus(200).body), &challenge))
	cookie := g.sendTLS(solve(t, challenge).by("bo")).hasStatus(200).header.Get("Set-Cookie")
	equal(t, "whether "+cookie+" is secure", strings.Contains(strings.ToLower(cookie), "; secure"), true)

	// A page whose client has left is not sent, and the orders in flight outlast the drain.
	resume := s.stallsFrom(2)
	first, gone, stays := g.connectTo(g.addr), g.connectTo(g.addr), g.connectTo(g.addr)
	ordered := inBackground(func() reply { return first.exchange(t, buy("cy")) })
	s.awaits(2)
	fmt.Fprint(gone, get("/").by("gone"))
	becomes(t, "requests that wait for a slot", g.waitingForSlots, 1)
	must(t, gone.Close())
	page := inBackground(func() reply { return stays.exchange(t, get("/").by("stays")) })
	becomes(t, "requests that wait for a slot", g.waitingForSlots, 2)
	g.connectTo(g.addr) // idle
	g.Signal(syscall.SIGTERM)
	becomes(t, "readiness", func() int { return exchange(t, g.adminAddr, get("/readyz")).status }, 503)
	resume()
	ordered().wins()
	page().passes()
	equal(t, "the exit code", g.Wait(), 0)
	equal(t, "the order at the shop", visitors(s), "ana cy stays")
}

func TestWebSocketsStreamsAndUploadsOverTLS(t *testing.T) {
	t.Parallel()
	const size = 4 << 20
	received := make(chan struct{})
	g := prepareTLS(t, passEverything, buyersTLS, upstreamAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch control := http.NewResponseController(w); r.URL.Path {
		case "/live":
			if conn, buffered, err := control.Hijack(); err == nil {
				defer conn.Close()
				fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
				_, _ = io.Copy(conn, buffered) // echoes until either side leaves
			}
		case "/events":
			fmt.Fprint(w, "first\n")
			_ = control.Flush() // the client checks what arrives
			select {
			case <-received:
			case <-r.Context().Done():
			}
			fmt.Fprint(w, "second\n")
		default:
			n, _ := io.Copy(io.Discard, r.Body)
			fmt.Fprint(w, n)
		}
	})))
	g.start()

	socket := g.connectTo(g.addr)
	upgraded, err := socket.open(get("/live").with("Connection", "Upgrade").with("Upgrade", "websocket"))
	must(t, err)
	defer upgraded.Body.Close()
	equal(t, "the status", upgraded.StatusCode, 101)

	events, err := g.connectTo(g.addr).open(get("/events"))
	must(t, err)
	defer events.Body.Close()
	stream := bufio.NewReader(events.Body)
	readsLine(t, stream, "first\n")

	// What is open goes on under the certificate that it began with.
	g.writePair(2, inAnHour())
	g.presents(2)
	close(received)
	readsLine(t, stream, "second\n")
	fmt.Fprint(socket, "one\n")
	readsLine(t, socket.reader, "one\n")
	equal(t, "bytes at the shop", g.sendTLS(post("/file", "image/png", strings.Repeat("x", size))).body, fmt.Sprint(size))
	must(t, socket.Close())
	g.stop()
}

func TestCertificatesAreReplacedWhileServing(t *testing.T) {
	t.Parallel()
	parts := []string{passEverything, startShop(t).upstream()}
	g := prepareTLS(t, append(parts, buyersTLS)...)
	g.start()
	alarmed := func(text string) func() bool {
		return func() bool { return strings.Contains(fmt.Sprint(g.status().Alarms), text) }
	}

	cert, key := g.authority.Issue(2, inAnHour())
	g.writeFile("cert.pem", cert)
	becomes(t, "the alarm of half a renewal", alarmed("server.tls: cert_file and key_file are not a pair"), true)
	equal(t, "the certificate", g.serialAt(g.addr), 1)
	warned := g.askToReload().hasStatus(200).body
	equal(t, "whether the reload warns: "+warned, strings.Contains(warned, "not a pair"), true)
	g.writeFile("key.new", key)
	must(t, os.Symlink("key.new", filepath.Join(g.dir, "link")))
	must(t, os.Rename(filepath.Join(g.dir, "link"), filepath.Join(g.dir, "key.pem")))
	g.presents(2)
	becomes(t, "the alarm", alarmed("certificate"), false)

	g.writePair(3, time.Now().Add(-time.Minute))
	g.askToReload().hasStatus(200)
	equal(t, "the alarm of an expired pair", alarmed("expired")(), true)
	equal(t, "the certificate", g.serialAt(g.addr), 2)

	cert, key = g.authority.Issue(4, inAnHour())
	g.writeFile("both.pem", key+cert)
	g.reloadWith(append(parts, `server: {tls: {cert_file: both.pem, key_file: both.pem}}`)...)
	equal(t, "the certificate straight after a reload", g.serialAt(g.addr), 4)
	equal(t, "the alarm", alarmed("certificate")(), false)

	for part, want := range map[string]string{buyersTLS: "server.tls: the certificate expired", "": "server.tls: cannot be added or removed"} {
		g.configure(append(parts, part)...)
		got := g.askToReload().hasStatus(422).body
		equal(t, "whether "+got+" has "+want, strings.Contains(got, want), true)
		equal(t, "the certificate", g.serialAt(g.addr), 4)
	}
}

func TestCheckFindsABadPair(t *testing.T) {
	t.Parallel()
	g := prepareTLS(t, passEverything, upstreamAt("http://"+testenv.FreeAddr(t)), buyersTLS)
	finds := func(want string) {
		t.Helper()
		got := run(t, filepath.Dir(g.dir), "check", "-c", filepath.Join(filepath.Base(g.dir), "gateway.yaml"))
		if (got.code == 0) != (want == "") || !strings.Contains(got.stderr, want) || strings.Contains(got.stderr, "PRIVATE KEY") {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
	finds("")
	g.writePair(2, time.Now().Add(-time.Minute))
	finds("gateway.yaml:6:10: server.tls: the certificate expired at ")
	g.writePair(2, time.Now().Add(3*time.Hour))
	finds("server.tls: the certificate is not valid until ")
	_, other := g.authority.Issue(3, inAnHour())
	g.writeFile("key.pem", other)
	finds("server.tls: cert_file and key_file are not a pair (tls: private key does not match public key)")
	must(t, os.Remove(filepath.Join(g.dir, "key.pem")))
	finds("server.tls: key_file cannot be read: open ")
}

func TestCtlReachesAnAdminListenerWithTLS(t *testing.T) {
	t.Parallel()
	g := prepareTLS(t, passEverything, startShop(t).upstream())
	g.editFile("admin: {", "admin: {tls: "+pairFiles+", ")
	g.scrapeWith = func() reply {
		return g.connectTo(g.adminAddr).exchange(t, get("/metrics").with("Authorization", "Bearer "+adminToken))
	}
	g.launch(command(t, g.dir, "serve", "-c", "gateway.yaml"))
	g.WaitReady(func() bool { return strings.Contains(exchange(t, g.adminAddr, get("/readyz")).body, "HTTPS server") })
	g.connectTo(g.adminAddr).exchange(t, get("/readyz")).hasStatus(200)
	g.send(get("/")).passes()

	o := operator{gateway: g.gateway, token: adminToken}
	o.ctl("ctl status -c gateway.yaml", 0, "db_lock")
	o.ctl("ctl status", 3, "speaks TLS")
	o.ctl("ctl status --admin https://"+g.adminAddr, 3, "is not trusted")
	o.ctl("ctl status --ca-file key.pem", 2, "holds no certificate")
	o.ctl("ctl status --ca-file ca.pem --admin "+g.addr, 3, "does not speak TLS")

	// In half a renewal the file is not what is served, and only the authority vouches for that.
	cert, key := g.authority.Issue(2, inAnHour())
	g.writeFile("cert.pem", cert)
	o.ctl("ctl status -c gateway.yaml", 3, "is not trusted")
	o.ctl("ctl status -c gateway.yaml --ca-file ca.pem", 0, "db_lock")
	g.writeFile("key.pem", key)
	becomes(t, "the certificate", func() int64 { return g.serialAt(g.adminAddr) }, 2)
	equal(t, "whether clients' failed handshakes are logged as errors", strings.Contains(g.Output(), "handshake error"), false)
}
