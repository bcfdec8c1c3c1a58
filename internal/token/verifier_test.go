package token

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
)

const secret = "0123456789abcdef0123456789abcdef"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newEC() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func signingKeys() map[string]any {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	return map[string]any{"HS256": []byte(secret), "RS256": key, "PS256": key, "ES256": newEC(), "EdDSA": ed25519.NewKeyFromSeed([]byte(secret))}
}

func sign(algorithm string, key any, claims jwt.MapClaims, header ...string) string {
	token := jwt.NewWithClaims(jwt.GetSigningMethod(algorithm), claims)
	if len(header) > 0 {
		token.Header[header[0]] = header[1]
	}
	return must(token.SignedString(key))
}

func verifierFor(algorithm string, key any, c config.JWT) *verifier {
	if private, ok := key.(crypto.Signer); ok {
		key = private.Public()
	}
	if c.Algorithm, c.Key = config.Algorithm(algorithm), key; c.Claim == "" {
		c.Claim = "sub"
	}
	return newVerifier(&c, newSlots(1), zap.NewNop())
}

// want takes the claim, or the reason for refusing.
func want(t *testing.T, v *verifier, what, token, want string) {
	t.Helper()
	if claim, refused := v.verify([]byte(token)); string(claim)+string(refused) != want {
		t.Errorf("%s: got %q%s, want %s", what, claim, refused, want)
	}
}

func TestOnlyThePinnedAlgorithmAndKeyPass(t *testing.T) {
	keys, ana := signingKeys(), jwt.MapClaims{"sub": "ana"}
	for algorithm, key := range keys {
		v, good := verifierFor(algorithm, key, config.JWT{}), sign(algorithm, key, ana)
		want(t, v, algorithm, good, "ana")
		other := sign(algorithm, key, jwt.MapClaims{"sub": "bo"})
		want(t, v, "another token's signature", other[:strings.LastIndex(other, ".")]+good[strings.LastIndex(good, "."):], "no_buyer")
		want(t, v, "none", sign("none", jwt.UnsafeAllowNoneSignatureType, ana), "no_buyer")
		for wrong, wrongKey := range keys {
			if wrong != algorithm {
				want(t, v, wrong+" for "+algorithm, sign(wrong, wrongKey, ana), "no_buyer")
			}
		}
	}
	v := verifierFor("RS256", keys["RS256"], config.JWT{})
	want(t, v, "the public key as a secret", sign("HS256", must(x509.MarshalPKIXPublicKey(v.config.Key)), ana), "no_buyer")
	v = verifierFor("HS256", []byte(secret), config.JWT{})
	want(t, v, "a critical header", sign("HS256", []byte(secret), ana, "crit", "b64"), "no_buyer")
	want(t, v, "too long", sign("HS256", []byte(secret), ana, "pad", strings.Repeat("x", maxToken)), "no_buyer")
}

func TestClaims(t *testing.T) {
	token := sign("HS256", []byte(secret), jwt.MapClaims{
		"id": json.Number("12345678901234567890123"), "data": map[string]any{"users": []any{map[string]any{"id": 7}}},
		"https://shop.example/a.b": map[string]any{"user.id": "ana"}, "yes": true, "empty": "", "iss": "us", "aud": []string{"app", "shop"},
	})
	for claim, result := range map[string]string{
		"id": "12345678901234567890123", "data.users.0.id": "7", "https://shop.example/a.b.user.id": "ana",
		"data": "no_buyer", "data.users.1.id": "no_buyer", "yes": "no_buyer", "empty": "no_buyer", "sub": "no_buyer",
	} {
		want(t, verifierFor("HS256", []byte(secret), config.JWT{Claim: claim}), claim, token, result)
	}
	for _, c := range []struct{ issuer, audience, result string }{{"us", "shop", "us"}, {"them", "shop", "no_buyer"}, {"us", "blog", "no_buyer"}} {
		v := verifierFor("HS256", []byte(secret), config.JWT{Claim: "iss", Issuer: c.issuer, Audience: []string{"spare", c.audience}})
		want(t, v, c.issuer+" for "+c.audience, token, c.result)
	}
}

func TestACachedTokenStillExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, now := verifierFor("HS256", []byte(secret), config.JWT{Leeway: 10 * time.Second}), time.Now().Unix()
		token := sign("HS256", []byte(secret), jwt.MapClaims{"sub": "ana", "nbf": now + 20, "exp": now + 60})
		want(t, v, "early", token, "no_buyer")
		time.Sleep(10 * time.Second)
		want(t, v, "early, within the leeway", token, "ana")
		time.Sleep(59 * time.Second)
		want(t, v, "late, within the leeway", token, "ana")
		time.Sleep(time.Second)
		want(t, v, "late", token, "no_buyer")
	})
}

func TestKnownTokensPassWhileVerifyingIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := newEC()
		v, ana, bo := verifierFor("ES256", key, config.JWT{}), sign("ES256", key, jwt.MapClaims{"sub": "ana"}), sign("ES256", key, jwt.MapClaims{"sub": "bo"})
		want(t, v, "first", ana, "ana")
		v.slots.take()
		want(t, v, "known", ana, "ana")
		want(t, v, "new", bo, "busy")
		v.slots.release()
		want(t, v, "new, later", bo, "bo")
	})
}

func TestOnlyASharedSecretOrARememberedTokenIsCheap(t *testing.T) {
	for algorithm, key := range map[string]any{"HS256": []byte(secret), "ES256": newEC()} {
		v, token := verifierFor(algorithm, key, config.JWT{}), sign(algorithm, key, jwt.MapClaims{"sub": "ana"})
		if got := v.isCheap([]byte(token)); got != (algorithm == "HS256") {
			t.Errorf("%s: a new token is cheap: %t", algorithm, got)
		}
		if want(t, v, algorithm, token, "ana"); !v.isCheap([]byte(token)) {
			t.Errorf("%s: a remembered token is not cheap", algorithm)
		}
	}
}

func BenchmarkVerify(b *testing.B) {
	for algorithm, key := range signingKeys() {
		v := verifierFor(algorithm, key, config.JWT{})
		token := []byte(sign(algorithm, key, jwt.MapClaims{"sub": "ana", "exp": time.Now().Add(time.Hour).Unix()}))
		for name, cached := range map[string]bool{"cached": true, "uncached": false} {
			b.Run(algorithm+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if !cached {
						v.cache.Purge()
					}
					if _, refused := v.verify(token); refused != "" {
						b.Fatal(refused)
					}
				}
			})
		}
	}
}
