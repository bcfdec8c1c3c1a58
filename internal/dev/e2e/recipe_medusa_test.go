package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"testing"
	"time"
)

const medusaManual, medusaStripe = "pp_system_default", "pp_stripe_stripe"

type medusaSale struct {
	*npmRig
	key, region string
}

func TestMedusaRecipe(t *testing.T) {
	inParallelUnlessReal(t)
	if shopsAreReal() {
		t.Run("bare", func(t *testing.T) {
			s := startMedusa(t)
			s.racesBare(func(email string) func() {
				c := s.cart(s.shopAddr, email, "bare")
				c.startPayment(medusaManual).hasStatus(200)
				return func() { c.complete() }
			}, s.ordered)
		})
	}
	t.Run("rehearsal", func(t *testing.T) {
		s := startMedusa(t)
		s.rehearses(s.cancel, "REHEARSE_API_KEY="+s.key)
		equal(t, "units ordered, after one of five was cancelled", s.ordered(npmLaunch), "4")
	})
	t.Run("checkouts", func(t *testing.T) {
		s := startMedusa(t)
		s.sellsAfterADecline()
		s.limitsABuyerAcrossSizesAndAddresses()
		s.sellsAnOrdinaryProductByItsWebhook()
		s.givesASlowBuyersUnitToOneOtherOnly()
	})
}

func startMedusa(t *testing.T) medusaSale {
	t.Helper()
	grace := "GRACE=1s"
	if shopsAreReal() {
		grace = "GRACE=20s" // the real shop delays each webhook for 5 s
	}
	r := startNPMShop(t, "medusa", newMedusa, grace)
	return medusaSale{r, r.text(`SELECT token FROM api_key WHERE title = 'Web'`), r.text(`SELECT id FROM region`)}
}

// medusaCart is a guest's cart with one unit, and the Stripe payment that was last started for it.
type medusaCart struct {
	medusaSale
	addr, id, collection, session, intent string
}

func (s medusaSale) cart(addr, email, handle string) *medusaCart {
	s.t.Helper()
	c := &medusaCart{medusaSale: s, addr: addr}
	variant := c.call(get("/store/products?handle=" + handle)).has("products.0.variants.0.id")
	c.id = c.post("/store/carts", `{"region_id":%q,"email":%q,"shipping_address":{"country_code":"de"},"items":[{"variant_id":%q,"quantity":1}]}`,
		s.region, email, variant).has("cart.id")
	option := c.call(get("/store/shipping-options?cart_id=" + c.id)).has("shipping_options.0.id")
	c.post("/store/carts/"+c.id+"/shipping-methods", `{"option_id":%q}`, option).hasStatus(200)
	c.collection = c.post("/store/payment-collections", `{"cart_id":%q}`, c.id).has("payment_collection.id")
	return c
}

func (c *medusaCart) call(request call) reply {
	return exchange(c.t, c.addr, request.with("X-Publishable-Api-Key", c.key).with("Origin", npmOrigin))
}

func (c *medusaCart) post(target, body string, args ...any) reply {
	return c.call(post(target, "application/json", fmt.Sprintf(body, args...)))
}

func (c *medusaCart) startPayment(provider string) reply {
	got := c.post("/store/payment-collections/"+c.collection+"/payment-sessions", `{"provider_id":%q}`, provider)
	if got.status == 200 {
		c.session, c.intent = got.has("payment_collection.payment_sessions.0.id"), got.at("payment_collection.payment_sessions.0.data.id")
	}
	return got
}

func (c *medusaCart) complete() reply { return c.post("/store/carts/"+c.id+"/complete", "{}") }

// payInThePage moves the money at the provider, which no gateway sees.
func (c *medusaCart) payInThePage() {
	c.t.Helper()
	exchange(c.t, c.shopAddr, post("/cards/"+c.intent+"/requires_capture", "application/json", "{}")).hasStatus(200)
}

// webhook is the provider's signed message about the payment.
func (c *medusaCart) webhook(event string) reply {
	body := fmt.Sprintf(`{"type":"payment_intent.%s","data":{"object":{"id":%q,"currency":"eur","amount":10500,"amount_capturable":10500,"metadata":{"session_id":%q}}}}`,
		event, c.intent, c.session)
	now, mac := time.Now().Unix(), hmac.New(sha256.New, []byte("test-webhook-secret"))
	fmt.Fprintf(mac, "%d.%s", now, body)
	return c.call(post("/hooks/payment/stripe_stripe", "application/json", body).with("Stripe-Signature", fmt.Sprintf("t=%d,v1=%x", now, mac.Sum(nil))))
}

func (s medusaSale) ordered(sku string) string {
	return s.text(`SELECT COALESCE(SUM(quantity), 0) FROM cart_line_item l JOIN order_cart oc ON oc.cart_id = l.cart_id AND oc.deleted_at IS NULL
		JOIN "order" o ON o.id = oc.order_id WHERE variant_sku = $1 AND status <> 'canceled'`, sku)
}

func (s medusaSale) hasOrdered(sku, units string) {
	s.t.Helper()
	becomes(s.t, "units ordered of "+sku, func() string { return s.ordered(sku) }, units)
}

// cancel uses the back office, through the gateway.
func (s medusaSale) cancel(cart string) {
	s.t.Helper()
	token := s.send(post("/auth/user/emailpass", "application/json", `{"email":"admin@shop.example","password":"test-password"}`)).has("token")
	id := s.text(`SELECT order_id FROM order_cart WHERE cart_id = $1`, cart)
	s.send(post("/admin/orders/"+id+"/cancel", "application/json", "{}").with("Authorization", "Bearer "+token)).hasStatus(200)
}

func (s medusaSale) sellsAfterADecline() {
	c := s.cart(s.addr, "name@gmail.com", "other-size")
	c.startPayment(medusaStripe).hasStatus(200)
	c.webhook("payment_failed").hasStatus(200)
	got := c.complete()
	got.expect(got.at("type") != "order" && got.header.Get("Stockgate-Reason") == "", "the shop's own no")
	s.hasHold("name@gmail.com", "unpaid")

	// The buyer tries another card. The browser and the webhook then both complete the cart.
	c.startPayment(medusaStripe).hasStatus(200)
	c.payInThePage()
	hooked := inBackground(func() reply { return c.webhook("amount_capturable_updated") })
	equal(s.t, "the order of a second submit", c.complete().has("order.id"), c.complete().has("order.id"))
	hooked().hasStatus(200)
	s.hasHold("name@gmail.com", "sold")
	s.hasOrdered(npmOtherSize, "1")
}

func (s medusaSale) limitsABuyerAcrossSizesAndAddresses() {
	s.cart(s.addr, "Na.me+2@gmail.com", "launch").startPayment(medusaStripe).isRefusedWith("buyer_limit", "message")
}

func (s medusaSale) sellsAnOrdinaryProductByItsWebhook() {
	c := s.cart(s.addr, "name@gmail.com", "ordinary")
	c.startPayment(medusaStripe).hasStatus(200)
	c.payInThePage()
	c.webhook("amount_capturable_updated").hasStatus(200)
	s.hasOrdered(npmOrdinary, "1")
}

func (s medusaSale) givesTimeToPay(within string) {
	s.stop()
	s.env = append(s.env, "PAY_WITHIN="+within)
	s.serve()
}

func (s medusaSale) givesASlowBuyersUnitToOneOtherOnly() {
	slow, quick := s.cart(s.addr, "slow@buyer.example", "other-size"), s.cart(s.addr, "quick@buyer.example", "other-size")
	slow.startPayment(medusaStripe).hasStatus(200)
	quick.startPayment(medusaStripe).isRefusedWith("sold_out", "message") // before any money can move

	s.givesTimeToPay("1s")
	s.hasHold("slow@buyer.example", "released")
	s.givesTimeToPay("15m")
	quick.startPayment(medusaStripe).hasStatus(200)
	quick.payInThePage()
	quick.webhook("amount_capturable_updated").hasStatus(200)
	s.hasOrdered(npmOtherSize, "2")
	s.hasCounts(npmOtherSize, counts{Total: 2, Sold: 2})

	slow.payInThePage()
	slow.webhook("amount_capturable_updated").isRefusedWith("sold_out", "message")
	slow.complete().isRefusedWith("sold_out", "message")
	s.hasOrdered(npmOtherSize, "2")

	slow.addr = s.shopAddr
	slow.webhook("amount_capturable_updated").hasStatus(200)
	s.hasOrdered(npmOtherSize, "3") // so it was the gateway that stopped it
}
