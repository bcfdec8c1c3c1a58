package broker

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const password = "hunter2"

type publisher struct {
	*Client
	t *testing.T
}

func open(t *testing.T, c config.Broker) publisher {
	t.Helper()
	if c.Timeout == 0 {
		c.Timeout = 20 * time.Second
	}
	client, err := New("mq", &c, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return publisher{client, t}
}

func messages(n int) (all []Message) {
	for i := range n {
		id := strconv.Itoa(i)
		all = append(all, Message{ID: id, Key: "key", Type: "order", Body: []byte(id)})
	}
	return all
}

func (p publisher) delivers(n int) {
	p.t.Helper()
	results := p.Publish(p.t.Context(), messages(n))
	if err := errors.Join(results...); err != nil || len(results) != n {
		p.t.Fatalf("%d results for %d messages: %.500v", len(results), n, err)
	}
}

func (p publisher) fails(certainly bool, cause string) {
	p.t.Helper()
	for _, err := range p.Publish(p.t.Context(), messages(2)) {
		if err == nil || errors.Is(err, ErrNotSent) != certainly || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), password) {
			p.t.Fatalf("want %q, ErrNotSent %v and no password; got %v", cause, certainly, err)
		}
	}
}

func (p publisher) doesNotSend(cause string)   { p.t.Helper(); p.fails(true, cause) }
func (p publisher) leavesUnknown(cause string) { p.t.Helper(); p.fails(false, cause) }

// soonDelivers is for a publisher whose timeout is too short to count on.
func (p publisher) soonDelivers() {
	p.t.Helper()
	testenv.Eventually(p.t, "a message is taken", func() bool { return p.Publish(p.t.Context(), messages(1))[0] == nil })
}

// certificate is valid for 127.0.0.1, and is its own authority.
func certificate(t *testing.T) (pair tls.Certificate, certFile, keyFile string) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	server.Close()
	pair = server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	if err := errors.Join(err,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return pair, certFile, keyFile
}
