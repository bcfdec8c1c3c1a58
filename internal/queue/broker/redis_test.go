package broker

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestWhatRedisRefusesIsNotSent(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	server.Do("ACL", "SETUSER", "gate", "on", ">right", "~orders", "+xadd", "+type", "+ping")
	p := open(t, config.Broker{URL: "redis://gate:right@" + server.Addr(), Stream: "orders"})
	p.delivers(1)
	if _, got, _ := strings.Cut(server.Do("XRANGE", "orders", "-", "+"), "\n"); got != "id\n0\ntype\norder\nbody\n0" {
		t.Errorf("the entry is %q", got)
	}
	server.Do("CONFIG", "SET", "maxmemory", "1")
	p.doesNotSend("OOM")
	server.Do("CONFIG", "SET", "maxmemory", "0")
	server.Do("SET", "orders", "text")
	p.doesNotSend("holds a string")
	server.Kill()
	p.doesNotSend("refused")
}

func TestAPasswordThatRedisQuotesIsTakenOut(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--rename-command", "HELLO", "", "--rename-command", "AUTH", "")
	open(t, config.Broker{URL: "redis://:" + password + "@" + server.Addr(), Stream: "orders"}).doesNotSend("[password]")
}

func TestAFrozenRedisGivesNotSent(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	p := open(t, config.Broker{URL: server.URL(), Stream: "orders", Timeout: 300 * time.Millisecond})
	p.soonDelivers()
	server.Freeze()
	p.doesNotSend("no answer within 300ms")
	p.doesNotSend("no answer within 300ms")
	server.Thaw()
	p.soonDelivers()
}

func TestRedisWithTLS(t *testing.T) {
	t.Parallel()
	_, certFile, keyFile := certificate(t)
	addr := testenv.FreeAddr(t)
	_, port, _ := strings.Cut(addr, ":")
	testenv.StartRedis(t, "--tls-port", port, "--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-auth-clients", "no")
	c := config.Broker{URL: "rediss://" + addr, Stream: "orders"}
	open(t, c).doesNotSend("x509")
	c.TLS = &config.ClientTLS{CAFile: certFile}
	open(t, c).delivers(1)
}

func TestAProxysErrorIsNoRefusal(t *testing.T) {
	t.Parallel()
	proxy := testenv.Rewrite(t, testenv.StartRedis(t).Addr(), func(data []byte) []byte {
		if !bytes.Contains(data, []byte("XADD")) {
			return data
		}
		return bytes.Repeat([]byte("EVAL \"return {err='ERR backend timeout'}\" 0\r\n"), bytes.Count(data, []byte("XADD")))
	})
	open(t, config.Broker{URL: "redis://" + proxy, Stream: "orders"}).leavesUnknown("backend timeout")
}
