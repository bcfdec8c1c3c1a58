package e2e

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"testing"
)

// PROXY protocol headers for the client 203.0.113.7, and the one that a balancer sends with its own health check.
const (
	proxyV1        = "PROXY TCP4 203.0.113.7 192.0.2.1 40000 80\r\n"
	proxySignature = "\r\n\r\n\x00\r\nQUIT\n"
	proxyV2        = proxySignature + "\x21\x11\x00\x0c" + "\xcb\x00\x71\x07" + "\xc0\x00\x02\x01" + "\x9c\x40\x00\x50"
	proxyLocal     = proxySignature + "\x20\x00\x00\x00"
)

// after puts bytes before the request, in the same write.
func (c call) after(prefix string) call {
	c.method = prefix + c.method
	return c
}

func TestTheProxyProtocolNamesTheClient(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := startGateway(t, s.upstream(), passEverything, "trusted_proxies: [127.0.0.1]", "server: {proxy_protocol: true}")
	g.connect() // a balancer that sends nothing holds up nobody else
	for header, client := range map[string]string{proxyV1: "203.0.113.7", proxyV2: "203.0.113.7", proxyLocal: "127.0.0.1"} {
		conn := g.connect()
		conn.exchange(t, get("/").after(header)).passes()
		conn.exchange(t, get("/")).passes()
		equal(t, "the client", s.last().header.Get("X-Forwarded-For"), client)
	}
	g.send(get("/").with("X-Forwarded-For", "198.51.100.1").after(proxyV1)).passes()
	equal(t, "the client that names another", s.last().header.Get("X-Forwarded-For"), "203.0.113.7")

	equal(t, "a request with no header", g.send(get("/")).outcome(), noReply)
	g.reportsRefusal("bad_request", "PROXY")

	g.editFile("[127.0.0.1]", "[192.0.2.9]")
	g.admin(call{method: "POST", target: "/api/v1/reload"}).hasStatus(200)
	g.send(get("/").after(proxyV1)).isRefused("bad_request")
	g.send(get("/")).passes()
	equal(t, "a client that is no trusted proxy", s.last().header.Get("X-Forwarded-For"), "127.0.0.1")
}

func TestTheProxyProtocolComesBeforeTLS(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	g := prepareTLS(t, s.upstream(), passEverything, "trusted_proxies: [127.0.0.1]", "server: {proxy_protocol: true, tls: "+pairFiles+"}")
	g.start()
	for _, header := range []string{proxyV1, proxyV2} {
		plain := g.connect()
		_, err := io.WriteString(plain, header)
		must(t, err)
		secure := tls.Client(plain.Conn, g.authority.Trusting())
		(&connection{secure, bufio.NewReader(secure)}).exchange(t, get("/")).passes()
		equal(t, "the client", s.last().header.Get("X-Forwarded-For"), "203.0.113.7")
	}
}

func TestHalfAProxyHeaderTimesOut(t *testing.T) {
	t.Parallel()
	g := startGateway(t, startShop(t).upstream(), passEverything, "trusted_proxies: [127.0.0.1]", "server: {proxy_protocol: true, read_timeout: 200ms}")
	conn := g.connect()
	_, err := io.WriteString(conn, proxySignature)
	must(t, err)
	if _, err := conn.reader.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("the gateway did not close the connection: %v", err)
	}
}
