package request

import (
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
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
