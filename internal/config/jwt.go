package config

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

const (
	pemStart   = "-----BEGIN"
	maxKeyFile = 64 << 10
)

// JWT reads the buyer from a signed token. Exactly one of the four keys is set.
type JWT struct {
	// From is where the token is. Default header:Authorization.
	From Source `yaml:"from" default:"header:Authorization"`
	// Algorithm is the only one that a token may be signed with.
	Algorithm    Algorithm `yaml:"algorithm" required:"HS256"`
	Secret       string    `yaml:"secret"`
	SecretBase64 string    `yaml:"secret_base64"`
	// PublicKey is PEM text, or the path of a file that holds it.
	PublicKey string `yaml:"public_key"`
	// JWKS is the URL of a key set.
	JWKS string `yaml:"jwks"`
	// Claim names the buyer, with dots between nested names. Default sub.
	Claim string `yaml:"claim" default:"sub"`
	// Issuer and Audience are checked only if set. A token needs any one of the audiences.
	Issuer   string   `yaml:"issuer"`
	Audience []string `yaml:"audience" min:"1" max:"16"`
	// Leeway allows for clocks that differ. Default 0s.
	Leeway time.Duration `yaml:"leeway" default:"0s" min:"0s" max:"1h"`

	// Key is the secret's bytes or the parsed public key, and nil with JWKS.
	Key crypto.PublicKey
}

// Algorithm is a signing algorithm, spelt as in a token's header.
type Algorithm string

func (a *Algorithm) ParseText(at *decode.Place) {
	known := strings.Fields("HS256 HS384 HS512 RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA")
	if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, at.Text) }); i >= 0 {
		*a = Algorithm(known[i])
	} else {
		at.Errorf("%s is not a signing algorithm; write the alg from a token's header: %s", at.Display(), decode.JoinOr(known))
	}
}

// IsHMAC means that tokens are signed with a shared secret.
func (a Algorithm) IsHMAC() bool { return strings.HasPrefix(string(a), "HS") }

// Fits says whether key can verify this algorithm's signatures.
func (a Algorithm) Fits(key crypto.PublicKey) bool {
	return slices.Contains(algorithmsOf(key), string(a))
}

func algorithmsOf(key crypto.PublicKey) []string {
	switch key := key.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() >= 1024 && key.N.BitLen() <= 8192 {
			return strings.Fields("RS256 RS384 RS512 PS256 PS384 PS512")
		}
	case *ecdsa.PublicKey:
		return map[string][]string{"P-256": {"ES256"}, "P-384": {"ES384"}, "P-521": {"ES512"}}[key.Params().Name]
	case ed25519.PublicKey:
		return []string{"EdDSA"}
	}
	return nil
}

func (j *JWT) Check(at *decode.Place, c *Config) {
	c.JWTs = append(c.JWTs, j)
	if from := at.Key("from"); from.Valid() && (!j.From.From.Kind.isSent() || j.From.JWT != nil) {
		from.Errorf("a token must come from the request; use header:, cookie:, query:, form: or json:")
	}
	for _, name := range []string{"issuer", "secret", "secret_base64", "public_key", "jwks"} {
		if value := at.Key(name); value.Valid() && value.Text == "" {
			value.ReportEmpty()
		}
	}
	checkLineEnd(at.Key("secret"))
	checkLineEnd(at.Key("issuer"))
	for i, audience := range j.Audience {
		checkLineEnd(at.Key("audience").Index(i))
		if value := at.Key("audience").Index(i); value.Valid() && audience == "" {
			value.ReportEmpty()
		}
	}
	if at.Key("algorithm").Valid() {
		j.checkKey(at)
	}
}

func (j *JWT) checkKey(at *decode.Place) {
	names := []string{"secret", "secret_base64", "public_key", "jwks"}
	fitting := names[2:]
	if j.Algorithm.IsHMAC() {
		fitting = names[:2]
	}
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return at.Key(name).Missing() })
	if len(given) == 0 {
		at.KeyErrorf("%s needs a key; add %s", j.Algorithm, decode.JoinOr(fitting))
		return
	}
	switch key := at.Key(given[0]); {
	case len(given) > 1:
		at.Key(given[1]).KeyErrorf("cannot go with %s; keep one", given[0])
	case !key.Valid():
	case !slices.Contains(fitting, given[0]):
		key.KeyErrorf("does not go with %s; use %s, or change the algorithm", j.Algorithm, decode.JoinOr(fitting))
	case j.Algorithm.IsHMAC():
		j.Key = j.readSecret(key)
	case j.PublicKey != "":
		j.Key = j.readPublicKey(key)
	default:
		if u := parseURL(key, "https://id.example/.well-known/jwks.json", "https", "http"); u != nil && u.Scheme == "http" {
			if address, _ := netip.ParseAddr(u.Hostname()); !address.IsLoopback() && u.Hostname() != "localhost" {
				key.Warnf("is plain HTTP, so whoever is on the network can swap the keys; use https://")
			}
		}
	}
}

func (j *JWT) readSecret(at *decode.Place) []byte {
	secret := []byte(j.Secret)
	if j.SecretBase64 != "" {
		text := strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(strings.TrimSpace(j.SecretBase64), "="))
		var err error
		if secret, err = base64.RawStdEncoding.DecodeString(text); err != nil || len(secret) == 0 {
			at.Errorf("is not base64; if the shop signs with the text as it stands, use secret")
		}
		checkDecodedLineEnd(at, string(secret))
	}
	if strings.Contains(string(secret), pemStart) {
		at.Errorf("is a PEM key, and as a secret it would let anyone who has it sign; use public_key, with the algorithm of that key")
	}
	return secret
}

func (j *JWT) readPublicKey(at *decode.Place) crypto.PublicKey {
	text := []byte(j.PublicKey)
	if !strings.Contains(j.PublicKey, pemStart) {
		var err error
		if text, err = readKeyFile(at.AbsolutePath(j.PublicKey)); err != nil { // not shown: it may be a pasted key
			at.Errorf("is neither PEM text nor a file that can be read; give a path from this file, or text that starts with %s PUBLIC KEY-----", pemStart)
			return nil
		}
	}
	key := parsePublicKey(text)
	switch algorithms := algorithmsOf(key); {
	case strings.Contains(string(text), "PRIVATE KEY"):
		at.Errorf("is a private key, which the gateway must not hold; give its public half, from openssl pkey -pubout")
	case len(algorithms) == 0:
		at.Errorf("is not a usable key; give a PEM public key or certificate, with its line breaks: RSA of 1024 to 8192 bits, P-256, P-384, P-521 or Ed25519")
	case !j.Algorithm.Fits(key):
		at.Errorf("is a key for %s, not for %s; change the algorithm or the key", decode.JoinOr(algorithms), j.Algorithm)
	}
	return key
}

func readKeyFile(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxKeyFile))
}

func parsePublicKey(text []byte) crypto.PublicKey {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil
	}
	if key, err := x509.ParsePKIXPublicKey(block.Bytes); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
		return key
	}
	if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
		return certificate.PublicKey
	}
	return nil
}
