package token

import (
	"crypto/ecdsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
)

func TestKeysMayShareAKid(t *testing.T) {
	a, b, other := newEC(), newEC(), newEC()
	published := func(key *ecdsa.PrivateKey, kid string) []byte {
		jwk := must(jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: kid}}))
		return must(json.Marshal(jwk.Marshal()))
	}
	shop := new(issuer)
	shop.document.Store(fmt.Sprintf(`{"keys": [%s, %s, %s]}`, published(a, "same"), published(b, "same"), published(other, "other")))
	v := newVerifier(&config.JWT{Algorithm: "ES256", Claim: "sub", JWKS: "https://id.example/keys"}, newSlots(1), zap.NewNop())
	v.remote.client.Transport = shop
	if err := v.remote.fetch(t.Context()); err != nil {
		t.Fatal(err)
	}
	ana := jwt.MapClaims{"sub": "ana"}
	for _, key := range []*ecdsa.PrivateKey{a, b} {
		want(t, v, "a key with a shared kid", sign("ES256", key, ana, "kid", "same"), "ana")
		want(t, v, "no kid", sign("ES256", key, ana), "ana")
	}
	want(t, v, "a key with another kid", sign("ES256", other, ana, "kid", "same"), "no_buyer")
}

func TestATokenMayHavePadding(t *testing.T) {
	key, encode := newEC(), base64.URLEncoding.EncodeToString
	text := encode([]byte(`{"alg": "ES256"}`)) + "." + encode([]byte(`{"sub":"ana"}`))
	token := text + "." + encode(must(jwt.SigningMethodES256.Sign(text, key)))
	want(t, verifierFor("ES256", key, config.JWT{}), "a padded token", token, "ana")
	want(t, verifierFor("ES256", newEC(), config.JWT{}), "a padded token of another key", token, "no_buyer")
}
