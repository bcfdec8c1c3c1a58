package ctl

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"strings"
)

// trust is the system's authorities, or with caFile only those in it.
func trust(caFile string) (*tls.Config, error) {
	if caFile == "" {
		return &tls.Config{MinVersion: tls.VersionTLS12}, nil
	}
	text, err := os.ReadFile(caFile) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, Usagef("--ca-file cannot be read: %v", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, Usagef("--ca-file: %s holds no certificate; give a PEM file", caFile)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}, nil
}

// TrustOwn adds the gateway's own certificate, and expects a name that it has: admin.listen is seldom one.
// If the operator may not read the file, nothing is added.
func TrustOwn(settings *tls.Config, certFile, host string) {
	text, _ := os.ReadFile(certFile) //nolint:gosec // the config names the file
	leaf := firstCertificate(text)
	if leaf == nil {
		return
	}
	if settings.RootCAs == nil {
		if settings.RootCAs, _ = x509.SystemCertPool(); settings.RootCAs == nil {
			settings.RootCAs = x509.NewCertPool()
		}
	}
	settings.RootCAs.AppendCertsFromPEM(text)
	switch {
	case leaf.VerifyHostname(host) == nil:
	case len(leaf.DNSNames) > 0:
		settings.ServerName = strings.Replace(leaf.DNSNames[0], "*", "any", 1)
	case len(leaf.IPAddresses) > 0:
		settings.ServerName = leaf.IPAddresses[0].String()
	}
}

func firstCertificate(text []byte) *x509.Certificate {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return certificate
		}
	}
	return nil
}
