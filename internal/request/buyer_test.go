package request

import (
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

func TestABuyerIsKnownUnlessItIsCostlyAndABadTokenIsNotAbsence(t *testing.T) {
	cfg, _, err := config.Parse("buyer.yaml", []byte(`
upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
routes: [{upstream: shop}]
buyer:
  - jwt: {from: "header:Authorization", algorithm: HS256, secret: s}
  - header:X-Guest
`), nil)
	if err != nil {
		t.Fatal(err)
	}
	byBuyer := &Source{choices: []choice{{origin: buyerOrigin{}}}}
	for _, c := range []struct {
		token, guest string
		known        bool
		value        string // or the reason for refusing
	}{
		{"", "", true, ""},
		{"", "cy", true, "cy"},
		{"good", "cy", true, "ana"},
		{"costly", "cy", false, "bo"},
		{"forged", "cy", true, "no_buyer"},
	} {
		var ctx fasthttp.RequestCtx
		var r Request
		ctx.Request.Header.Set("Authorization", c.token)
		ctx.Request.Header.Set("X-Guest", c.guest)
		r.Reset(&ctx, &Settings{Tokens: knownTokens{"good": "ana", "costly": "bo"}})
		r.SetBuyer(NewSource(cfg.Buyer))
		known := r.BuyerIsKnown()
		value, _, refused := byBuyer.Read(&r)
		if refused.IsSet() {
			value = []byte(refused.Reason)
		}
		if known != c.known || string(value) != c.value {
			t.Errorf("token %q, guest %q: got %t and %q, want %t and %q", c.token, c.guest, known, value, c.known, c.value)
		}
	}
}

// knownTokens maps each good token to its claim.
type knownTokens map[string]string

func (k knownTokens) Verify(_ *config.JWT, token []byte) ([]byte, refusal.Reason) {
	if claim, ok := k[string(token)]; ok {
		return []byte(claim), ""
	}
	return nil, refusal.NoBuyer
}

func (k knownTokens) IsCheap(_ *config.JWT, token []byte) bool { return string(token) != "costly" }

func TestOnlyARequestWithoutATokenFallsBack(t *testing.T) {
	cfg, _, err := config.Parse("jwt.yaml", []byte(`
upstreams: {shop: {servers: [http://127.0.0.1:8081]}}
routes: [{upstream: shop}]
buyer:
  - jwt: {from: {from: "header:Authorization", absent: [undefined]}, algorithm: HS256, secret: s}
    lower: true
  - header:X-Guest
`), nil)
	if err != nil {
		t.Fatal(err)
	}
	for header, want := range map[string]string{
		"good": "ana", "Bearer good": "ana", "bearer  good": "ana", "Bearer forged": "no_buyer", "Bearer": "no_buyer", "": "guest", "undefined": "guest",
	} {
		var ctx fasthttp.RequestCtx
		var r Request
		ctx.Request.Header.Set("Authorization", header)
		ctx.Request.Header.Set("X-Guest", "guest")
		r.Reset(&ctx, &Settings{Tokens: knownTokens{"good": "Ana"}})
		r.SetBuyer(NewSource(cfg.Buyer))
		got, refused := r.Buyer()
		if refused.IsSet() {
			got = []byte(refused.Reason)
		}
		if string(got) != want {
			t.Errorf("%q: got %s, want %s", header, got, want)
		}
	}
}
