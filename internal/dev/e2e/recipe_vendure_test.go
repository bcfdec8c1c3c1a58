package e2e

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

const (
	vendurePay     = `addPaymentToOrder(input: {method: "standard-payment", metadata: {}}) { __typename }`
	vendureArrange = `transitionOrderToState(state: "ArrangingPayment") { __typename }`
	vendureReopen  = `transitionOrderToState(state: "AddingItems") { __typename }`
)

type vendureSale struct{ *npmRig }

func TestVendureRecipe(t *testing.T) {
	inParallelUnlessReal(t)
	start := func(t *testing.T) vendureSale { return vendureSale{startNPMShop(t, "vendure", newVendure)} }
	if shopsAreReal() {
		t.Run("bare", func(t *testing.T) {
			s := start(t)
			s.racesBare(func(email string) func() {
				v := s.visitor(s.shopAddr, email, npmBare)
				return func() { v.mutate(vendurePay) }
			}, s.ordered)
		})
	}
	t.Run("rehearsal", func(t *testing.T) {
		s := start(t)
		s.rehearses(s.cancel)
		equal(t, "units ordered, after one of five was cancelled", s.ordered(npmLaunch), "4")
	})
	t.Run("room", func(t *testing.T) {
		s := start(t)
		s.opensRoom()
		s.visitor(s.addr, "early@buyer.example", npmLaunch).mutate(vendurePay).isRefusedWith("waiting", "data.addPaymentToOrder.message")
		s.rehearses(s.cancel)
	})
	t.Run("checkouts", func(t *testing.T) {
		s := start(t)
		s.sellsAfterADecline()
		s.limitsABuyerAcrossSizesAndAddresses()
		s.sellsOnceToOneSessionByCookieAndToken()
		s.stopsEveryOtherWayToPay()
		s.explainsARefusedDocument()
	})
}

// vendureVisitor has a session, which it sends as a bearer token.
type vendureVisitor struct {
	t                   *testing.T
	addr, token, cookie string
}

func graphQL(target, document string) call {
	return post(target, "application/json", `{"query":`+strconv.Quote(document)+`}`)
}

func vendureAdd(sku string) string {
	id := map[string]int{npmLaunch: 1, npmOtherSize: 2, npmOrdinary: 3, npmBare: 4}[sku]
	return fmt.Sprintf("addItemToOrder(productVariantId: %d, quantity: 1) { __typename }", id)
}

// visitor is a guest with one unit in the cart, who has only the payment left to make.
func (s vendureSale) visitor(addr, email, sku string) vendureVisitor {
	s.t.Helper()
	first := exchange(s.t, addr, graphQL("/shop-api", "mutation {"+vendureAdd(sku)+"}"))
	v := vendureVisitor{t: s.t, addr: addr, token: first.header.Get("Vendure-Auth-Token")}
	for _, cookie := range first.header.Values("Set-Cookie") {
		pair, _, _ := strings.Cut(cookie, ";")
		v.cookie += pair + "; "
	}
	got := v.mutate(`setCustomerForOrder(input: {emailAddress: "` + email + `", firstName: "A", lastName: "B"}) { __typename }
		setOrderShippingAddress(input: {streetLine1: "Street 1", countryCode: "DE"}) { __typename }
		setOrderShippingMethod(shippingMethodId: 1) { __typename }` + vendureArrange)
	got.expect(got.at("data.transitionOrderToState.__typename") == "Order", "an order that waits for payment")
	return v
}

func (v vendureVisitor) send(c call) reply {
	return exchange(v.t, v.addr, c.with("Authorization", "Bearer "+v.token).with("Origin", npmOrigin))
}

func (v vendureVisitor) mutate(fields string) reply {
	return v.send(graphQL("/shop-api", "mutation {"+fields+"}"))
}

func (v vendureVisitor) pays() {
	v.t.Helper()
	got := v.mutate(vendurePay)
	got.expect(got.at("data.addPaymentToOrder.__typename") == "Order", "an order")
}

func (s vendureSale) ordered(sku string) string {
	return s.text(`SELECT COALESCE(SUM(quantity), 0) FROM order_line l JOIN "order" o ON o.id = l."orderId"
		JOIN product_variant v ON v.id = l."productVariantId" WHERE sku = $1 AND state LIKE 'Payment%'`, sku)
}

// cancel uses the back office, through the gateway.
func (s vendureSale) cancel(id string) {
	s.t.Helper()
	login := s.send(graphQL("/admin-api", `mutation { login(username: "admin@shop.example", password: "test-password") { __typename } }`))
	got := s.send(graphQL("/admin-api", `mutation { cancelOrder(input: {orderId: `+id+`}) { __typename } }`).
		with("Authorization", "Bearer "+login.header.Get("Vendure-Auth-Token")))
	got.expect(got.at("data.cancelOrder.__typename") == "Order", "a cancelled order")
}

func (s vendureSale) sellsAfterADecline() {
	declined := func(email string) vendureVisitor {
		v := s.visitor(s.addr, email, npmOtherSize)
		got := v.mutate(strings.Replace(vendurePay, "{}", "{shouldDecline: true}", 1))
		got.expect(got.at("data.addPaymentToOrder.__typename") == "PaymentDeclinedError", "the shop's own decline")
		s.hasHold(email, "released")
		return v
	}
	// This one orders something else with the same cart, which must not take the unit again.
	v := declined("other@buyer.example")
	v.mutate(vendureReopen + " removeAllOrderLines { __typename } " + vendureAdd(npmOrdinary) +
		" setOrderShippingMethod(shippingMethodId: 1) { __typename } again: " + vendureArrange)
	v.pays()

	declined("name@gmail.com").pays()
	s.hasCounts(npmOtherSize, counts{Total: 2, Available: 1, Held: 1})
}

func (s vendureSale) limitsABuyerAcrossSizesAndAddresses() {
	s.visitor(s.addr, "Na.me+2@gmail.com", npmLaunch).mutate(vendurePay).isRefusedWith("buyer_limit", "data.addPaymentToOrder.message")
}

func (s vendureSale) sellsOnceToOneSessionByCookieAndToken() {
	v := s.visitor(s.addr, "twice@buyer.example", npmOtherSize)
	pay := graphQL("/shop-api", "mutation {"+vendurePay+"}")
	byCookie := s.begin(pay.with("Cookie", v.cookie))
	v.send(pay)
	byCookie()
	equal(s.t, "units of the other size", s.ordered(npmOtherSize), "2")
	s.hasHold("twice@buyer.example", "unpaid")
}

func (s vendureSale) explainsARefusedDocument() {
	body := graphQL("", "mutation { a: removeAllOrderLines { __typename } "+vendurePay+" }").body
	text, err := s.command("explain", "-H", "Content-Type: application/json", "-d", body, "http://shop.example/shop-api").CombinedOutput()
	for _, want := range []string{"calls removeAllOrderLines", "calls addPaymentToOrder", "Send the order by itself."} {
		if err != nil || !strings.Contains(string(text), want) {
			s.t.Errorf("explain gave %v and\n%s\nwant %q", err, text, want)
		}
	}
}

// stopsEveryOtherWayToPay shows that each way orders at the bare shop, and then that it gets no sold-out item.
func (s vendureSale) stopsEveryOtherWayToPay() {
	pay := "mutation {" + vendurePay + "}"
	hash := fmt.Sprintf(`"extensions":{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte(pay)))
	withHash := post("/shop-api", "application/json", `{"query":`+strconv.Quote(pay)+`,`+hash+`}`)
	onlyHash := post("/shop-api", "application/json", "{"+hash+"}")
	part := "--B\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n"
	refill := graphQL("/shop-api", "mutation {"+vendureReopen+vendureAdd(npmOtherSize)+" again: "+vendureArrange+vendurePay+"}")

	s.visitor(s.addr, "plain@buyer.example", npmOrdinary).send(withHash).has("data.addPaymentToOrder") // the shop now knows the hash
	loser := s.visitor(s.addr, "loser@buyer.example", npmOtherSize)
	for c, reason := range map[call]string{
		withHash: "sold_out", onlyHash: "bad_request", graphQL("/shop-api/Pay", pay): "sold_out", graphQL("/SHOP-API", pay): "sold_out",
		graphQL("/shop-api", "mutation { ...F } fragment F on Mutation { a: "+vendurePay+" }"):                                                     "sold_out",
		post("/shop-api", "multipart/form-data; boundary=B", fmt.Sprintf(part+part+"--B--\r\n", "operations", graphQL("", pay).body, "map", "{}")): "sold_out",
		graphQL("/shop-api?vendure-token=", pay): "bad_request",
	} {
		before := s.ordered(npmOrdinary)
		got := s.visitor(s.shopAddr, "bare@buyer.example", npmOrdinary).send(c)
		got.expect(s.ordered(npmOrdinary) != before, "an order at the bare shop")
		got = loser.send(c)
		got.expect(got.outcome() == reason, reason)
	}
	got := loser.send(onlyHash)
	got.isRefusedWith("bad_request", "errors.0.message")
	equal(s.t, "what asks a client for the text", got.at("errors.0.message"), "PersistedQueryNotSupported")
	loser.mutate(`transitionOrderToState(state: "PaymentSettled") { __typename }`).isRefusedWith("denied", "errors.0.message")
	loser.send(graphQL("/shop-api?vendure-token=other", pay)).isRefusedWith("denied", "errors.0.message")
	s.visitor(s.addr, "refill@buyer.example", npmOrdinary).send(refill).isRefusedWith("bad_request", "errors.0.message")
	equal(s.t, "units of the other size", s.ordered(npmOtherSize), "2")
	s.hasCounts(npmOtherSize, counts{Total: 2, Held: 2})

	s.visitor(s.shopAddr, "refill@buyer.example", npmOrdinary).send(refill)
	equal(s.t, "units of the other size, once one document has added it and paid at the bare shop", s.ordered(npmOtherSize), "3")
}
