package token

import (
	"context"
	"crypto/ecdsa"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
)

// issuer serves a key set, or 500 while it has none.
type issuer struct {
	document atomic.Value
	fetches  atomic.Int32
}

func (i *issuer) publish(keys map[string]*ecdsa.PrivateKey) {
	list := []string{`{"kty":"unheard-of"}`, `{"kty":"oct","kid":"a","k":"c2VjcmV0"}`}
	for kid, key := range keys {
		jwk := must(jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: kid}}))
		list = append(list, string(must(json.Marshal(jwk.Marshal()))))
	}
	i.document.Store(`{"keys":[` + strings.Join(list, ",") + `]}`)
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	i.fetches.Add(1)
	if document, _ := i.document.Load().(string); document != "" {
		fmt.Fprint(w, document)
	} else {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

// RoundTrip answers without a socket, so that a test can run on a fake clock.
func (i *issuer) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	i.ServeHTTP(reply, r)
	return reply.Result(), nil
}

func TestAKeySetIsKeptFresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, shop, a, b := &config.JWT{Algorithm: "ES256", Claim: "sub", JWKS: "https://id.example/keys"}, new(issuer), newEC(), newEC()
		set := New([]*config.JWT{c}, zap.NewNop())
		v := set.verifiers[c]
		v.remote.client.Transport = shop
		ana, bo := sign("ES256", a, jwt.MapClaims{"sub": "ana"}, "kid", "a"), sign("ES256", b, jwt.MapClaims{"sub": "bo"}, "kid", "b")
		pass := func(d time.Duration) { time.Sleep(d); synctest.Wait() }
		if want(t, v, "not started", ana, "unavailable"); shop.fetches.Load() != 0 {
			t.Error("fetched before Start")
		}
		set.Start()
		pass(0)
		want(t, v, "the issuer is down", ana, "unavailable")
		shop.publish(map[string]*ecdsa.PrivateKey{"a": a})
		pass(firstRetry)
		want(t, v, "the keys have come", ana, "ana")
		want(t, v, "no kid", sign("ES256", a, jwt.MapClaims{"sub": "cy"}), "cy")

		before := shop.fetches.Load()
		for range 50 {
			want(t, v, "an unknown kid", bo, "no_buyer")
		}
		if n := shop.fetches.Load() - before; n != 1 {
			t.Errorf("50 unknown kids made %d fetches, want 1", n)
		}
		shop.publish(map[string]*ecdsa.PrivateKey{"a": a, "b": b})
		pass(refetchGap)
		want(t, v, "a new key", bo, "bo")

		shop.document.Store("<html>")
		pass(refreshEvery)
		want(t, v, "the last keys stay", ana, "ana")
		shop.publish(map[string]*ecdsa.PrivateKey{"b": b})
		pass(lastRetry)
		want(t, v, "a cached token of a key that has gone", ana, "no_buyer")
		want(t, v, "the key that stayed", bo, "bo")
		shop.publish(nil)
		pass(refreshEvery)
		want(t, v, "the last key has gone", bo, "no_buyer")

		set.Close()
		before = shop.fetches.Load()
		if pass(time.Hour); shop.fetches.Load() != before {
			t.Error("fetched after Close")
		}
	})
}

func TestAFailedFetchSaysWhyAndHidesTheURL(t *testing.T) {
	shop := new(issuer)
	server := httptest.NewServer(shop)
	defer server.Close()
	c := &config.JWT{Algorithm: "RS256", JWKS: server.URL + "/keys?key=hunter2"}
	check := func(cause string) {
		t.Helper()
		err := New([]*config.JWT{c}, zap.NewNop()).Fetch(context.Background())
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	check("the status is 500")
	shop.publish(map[string]*ecdsa.PrivateKey{"a": newEC()})
	check("no signing key for RS256")
	shop.document.Store(strings.Repeat(" ", maxDocument) + `{"keys":[]}`)
	check("within 1 MiB")
}
