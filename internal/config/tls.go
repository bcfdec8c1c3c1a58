package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// ClientTLS adds to a URL that asks for TLS. Its files are PEM, and Load makes their paths absolute.
type ClientTLS struct {
	// CAFile holds the authorities to trust. Default: the system's.
	CAFile string `yaml:"ca_file"`
	// CertFile and KeyFile are the gateway's client certificate. Default: none.
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// ServerName is the name on every server's certificate. Default: each server's host.
	ServerName string `yaml:"server_name"`
}

func (t *ClientTLS) Check(at *decode.Place, _ *Config) {
	for key, path := range map[string]*string{"ca_file": &t.CAFile, "cert_file": &t.CertFile, "key_file": &t.KeyFile} {
		if *path != "" {
			*path = at.Key(key).AbsolutePath(*path)
		}
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		at.KeyErrorf("a client certificate needs both cert_file and key_file; add the other")
	}
	if t.ServerName != "" && !isHost(t.ServerName) {
		at.Key("server_name").Errorf("is not a host name; write it like redis.example, with no scheme or port")
	}
}

// Apply reads the files into a client's settings. It may be called on nil. Its errors start with the key, such as tls.ca_file.
func (t *ClientTLS) Apply(to *tls.Config) error {
	if t == nil {
		return nil
	}
	to.ServerName = t.ServerName
	if t.CAFile != "" {
		authorities, err := os.ReadFile(t.CAFile)
		if err != nil {
			return fmt.Errorf("tls.ca_file cannot be read: %w", err)
		}
		to.RootCAs = x509.NewCertPool()
		if !to.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("tls.ca_file: %s holds no certificate; give a PEM file", t.CAFile)
		}
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return fmt.Errorf("tls.cert_file and key_file must be a PEM certificate and its key: %w", err)
		}
		to.Certificates = []tls.Certificate{pair}
	}
	return nil
}

// ListenerTLS makes a listener speak HTTPS. Its files are PEM, and Load makes their paths absolute.
type ListenerTLS struct {
	// CertFile holds the certificate, and then any intermediate ones.
	CertFile string `yaml:"cert_file" required:"cert.pem"`
	// KeyFile holds its key, with no passphrase. It may be the same file.
	KeyFile string `yaml:"key_file" required:"key.pem"`

	decode.Mark
}

func (t *ListenerTLS) Check(at *decode.Place, _ *Config) {
	t.Mark = at.Mark()
	for key, path := range map[string]*string{"cert_file": &t.CertFile, "key_file": &t.KeyFile} {
		if file := at.Key(key); file.Valid() && *path == "" {
			file.ReportEmpty()
		} else if file.Valid() {
			*path = file.AbsolutePath(*path)
		}
	}
}
