package certificate

import (
	"crypto/tls"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/config"
)

// maxPEM bounds a certificate's or a key's file.
const maxPEM = 1 << 20

// pemFiles is what a listener's two files held at one moment, or why they could not be read.
type pemFiles struct{ cert, key, failure string }

func readPair(files *config.ListenerTLS) pemFiles {
	cert, err := readPEM(files.CertFile)
	if err != nil {
		return pemFiles{failure: fmt.Sprintf("cert_file cannot be read: %v; give a PEM file that the gateway's user may read", err)}
	}
	key, err := readPEM(files.KeyFile)
	if err != nil {
		return pemFiles{failure: fmt.Sprintf("key_file cannot be read: %v; give a PEM file that the gateway's user may read", err)}
	}
	return pemFiles{cert: cert, key: key}
}

func readPEM(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxPEM+1))
	if len(text) > maxPEM {
		return "", fmt.Errorf("%s is larger than 1MB", path)
	}
	return string(text), err
}

// parsedPair keeps the files' text with its parsed form, because parsing them at every refresh would be costly.
type parsedPair struct {
	pemFiles
	pair    *tls.Certificate
	mistake string
}

func (r pemFiles) parse() parsedPair {
	if r.failure != "" {
		return parsedPair{pemFiles: r, mistake: r.failure}
	}
	pair, err := tls.X509KeyPair([]byte(r.cert), []byte(r.key))
	if err != nil {
		return parsedPair{pemFiles: r, mistake: fmt.Sprintf(
			"cert_file and key_file are not a pair (%v); give a PEM certificate, and its own key with no passphrase", err)}
	}
	return parsedPair{pemFiles: r, pair: &pair}
}

// problem is empty if the pair is fit to serve now.
func (p parsedPair) problem() string {
	switch now := time.Now(); {
	case p.pair == nil:
		return p.mistake
	case now.After(p.pair.Leaf.NotAfter):
		return "the certificate expired at " + p.pair.Leaf.NotAfter.Format(time.RFC3339) + "; renew it"
	case now.Before(p.pair.Leaf.NotBefore):
		return "the certificate is not valid until " + p.pair.Leaf.NotBefore.Format(time.RFC3339) + "; wait, or set this machine's clock"
	}
	return ""
}

// Listener is what one listener presents. Only its atomic fields may be used without the reloads' lock.
type Listener struct {
	serving atomic.Pointer[tls.Certificate]
	problem atomic.Pointer[config.Problem] // with the files; nil if there is none

	files *config.ListenerTLS
	// taken is the content in use. seen is the latest that was read, and agreed counts the reads in a row that found the same.
	taken  parsedPair
	seen   pemFiles
	agreed int
}

// ServerConfig is nil for a listener without TLS.
func (c *Listener) ServerConfig() *tls.Config {
	if c.serving.Load() == nil {
		return nil
	}
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.serving.Load(), nil },
	}
}
