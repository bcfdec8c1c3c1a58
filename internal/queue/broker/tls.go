package broker

import (
	"crypto/tls"

	"github.com/stockgate/stockgate/internal/config"
)

// tlsOf is nil for a plain connection. It reads the files each time, so a renewed certificate needs no reload.
func tlsOf(c *config.Broker) (*tls.Config, error) {
	if !c.Secure() {
		return nil, nil
	}
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	return secure, c.TLS.Apply(secure)
}
