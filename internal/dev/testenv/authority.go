package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"testing"
	"time"
)

// CertifiedName is the only name on an Authority's certificates. Nothing looks it up.
const CertifiedName = "shop.example"

// Authority is a private certificate authority.
type Authority struct {
	PEM string

	t    testing.TB
	root *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewAuthority makes one that lasts a day.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t, root: &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}}
	a.PEM, a.key = a.sign(a.root)
	return a
}

// Issue gives a certificate and its key, in PEM. The serial tells it from others.
func (a *Authority) Issue(serial int64, expires time.Time) (cert, key string) {
	cert, private := a.sign(&x509.Certificate{
		SerialNumber: big.NewInt(serial), Subject: pkix.Name{CommonName: CertifiedName}, DNSNames: []string{CertifiedName},
		NotBefore: expires.Add(-2 * time.Hour), NotAfter: expires,
	})
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		a.t.Fatal(err)
	}
	return cert, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// Trusting is the settings of a client that would rather speak HTTP/2, as a browser would.
func (a *Authority) Trusting() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(a.PEM))
	return &tls.Config{RootCAs: roots, ServerName: CertifiedName, NextProtos: []string{"h2", "http/1.1"}}
}

func (a *Authority) sign(template *x509.Certificate) (string, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		a.t.Fatal(err)
	}
	signer := a.key
	if signer == nil {
		signer = key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.root, &key.PublicKey, signer)
	if err != nil {
		a.t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), key
}
