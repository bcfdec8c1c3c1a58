package e2e

import (
	"strings"
	"testing"
)

func TestAnOrderTakesAllOfItsLinesOrNone(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, shop := openSale(t, redis, twoItems, cartRoutes)
		g.send(cart("ana", line{"1001", 2}, line{"1002", 2})).isRefused("not_enough_stock")
		g.send(cart("ana", line{"1001", 3}, line{"1001", 3})).isRefused("not_enough_stock") // one SKU's lines add up
		g.send(cart("ana", line{"1001", 2}, line{"1002", 1})).wins()
		g.send(cart("bo", line{"1001", 1}, line{"1002", 1})).isRefused("sold_out")
		g.send(orderJSON("bo", `{"lines":[]}`)).isRefused("bad_request")

		g.hasCounts("1001", counts{Total: 5, Available: 3, Sold: 2})
		g.hasCounts("1002", counts{Total: 1, Sold: 1})
		g.agreesWith(shop)
	})
}

func TestOtherItemsAreRefusedByDefault(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), orderRoutes)
	g.send(order("ana", "socks", 1)).isRefused("not_in_sale")
	shop.saw(0)
}

func TestOtherItemsPassWithoutAHold(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), cartRoutes)
	g.send(cart("ana", line{"socks", 7}, line{"1001", 1})).wins()
	g.send(cart("bo", line{"socks", 7}, line{"1001", 1})).isRefused("sold_out")

	anonymous := post("/api/orders", "application/json", `{"lines":[{"sku":"socks","quantity":7}]}`)
	g.send(anonymous).passes()
	equal(t, "the hold of an ordinary order", shop.last().hold, "")
	equal(t, "holds", len(g.holds("sale=launch")), 1)
}

func TestASalesRulesBindOnlyItsItems(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(1), cartRoutes)
	others := strings.Repeat(`{"sku":"socks","quantity":1},`, 200) + `{"sku":"` + strings.Repeat("x", 300) + `","quantity":1}`
	for _, quantity := range []string{`,"quantity":0.5`, `,"quantity":0`, `,"quantity":-1`, `,"quantity":1e30`, `,"quantity":[1]`, ``} {
		g.send(orderJSON("ana", `{"lines":[{"sku":"cloth"`+quantity+`},`+others+`]}`)).passes()
		for _, sku := range []string{"1001", "01001", "1001" + strings.Repeat("x", 300)} {
			g.send(orderJSON("ana", `{"lines":[{"sku":"`+sku+`"`+quantity+`}]}`)).isRefused("bad_request")
		}
	}
	g.send(orderJSON("ana", `{"lines":[{"sku":"cloth","quantity":0.5},`+others+`,{"sku":"1001","quantity":1}]}`)).wins()
	shop.saw(7)
}

func TestAWindowBindsOnlyOrdersWithASaleLine(t *testing.T) {
	t.Parallel()
	g, _ := openSale(t, launch(1, "starts: 2200-01-01T00:00:00Z"), cartRoutes)
	g.send(cart("ana", line{"socks", 1})).passes()
	g.send(cart("ana", line{"socks", 1}, line{"1001", 1})).isRefused("not_started")
}

func TestALookalikeOfASaleItemNeverPasses(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, `sales: {launch: {items: {"1001": {total: 1}, "Red-Cap": {total: 1}}}}`, cartRoutes)
	g.send(cart("ana", line{"1001", 1}, line{"Red-Cap", 1})).wins()
	for _, sku := range []string{`"01001"`, `"1001.0"`, `1001.0`, `1.001e3`, `" 1001"`, `"1001 "`, `"+1001"`, `"red-cap"`, `"RED-CAP "`} {
		r := g.send(orderJSON("bo", strings.Replace(`{"lines":[{"sku":SKU,"quantity":1}]}`, "SKU", sku, 1)))
		r.expect(r.header.Get("Stockgate-Reason") != "", "a refusal")
	}
	shop.saw(1)
}
