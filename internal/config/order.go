package config

import (
	"slices"
	"strconv"
	"strings"
)

// Order says how to read an order from a request, and its outcome from the reply.
type Order struct {
	// Sale names one sale or several. Required.
	Sale []string `yaml:"sale" required:"NAME" min:"1" max:"100"`
	// SKU is required.
	SKU Sources `yaml:"sku" required:"json:sku" min:"1" max:"16"`
	// Quantity is 1 when left out.
	Quantity Sources `yaml:"quantity" min:"1" max:"16"`
	// Lines is json:PATH of an array, lookup:NAME, or nil for one line.
	Lines *Origin `yaml:"lines"`
	// OtherItems is what happens to a SKU that is in no sale. Default refuse; required with Lines.
	OtherItems Policy `yaml:"other_items" default:"refuse" words:"refuse pass"`
	// AfterEnd is what happens to a sale's SKU once the sale has ended. Default refuse.
	AfterEnd Policy `yaml:"after_end" default:"refuse" words:"refuse pass"`
	// Outcome is required with the stock filter, unless a broker takes the orders.
	Outcome Outcome `yaml:"outcome"`
	// OrderID is read from the reply (json:, header: or body), or from a lookup. Default none.
	OrderID Sources `yaml:"order_id" min:"1" max:"16"`
	// IdempotencyKey defaults to header:Idempotency-Key.
	IdempotencyKey Sources `yaml:"idempotency_key" default:"header:Idempotency-Key" min:"1" max:"16"`
	// OnRepeat is what a winner's repeat gets. Default replay.
	OnRepeat Repeat `yaml:"on_repeat" default:"replay" words:"replay forward"`
	// Queue is nil when a winner's order is sent at once.
	Queue *Queue `yaml:"queue"`
}

// Policy is refuse or pass.
type Policy string

// The policies.
const (
	Refuse Policy = "refuse"
	Pass   Policy = "pass"
)

func (o *Order) check(at *place, c *Config) {
	o.checkLines(at, c)
	o.IdempotencyKey.checkNoLine(at.key("idempotency_key"))
	o.checkOutcome(at, c)
	o.warnOfSharedSKUs(at.key("sale"), c.Sales)
	for i, s := range o.Quantity {
		if fallback := at.key("quantity").index(i).key("default"); fallback.sound() {
			if n, err := strconv.ParseUint(*s.Default, 10, 31); err != nil || strings.HasPrefix(*s.Default, "0") || n == 0 {
				fallback.errorf("%s is not a quantity; write a whole number from 1 up", fallback.shown())
			}
		}
	}
}

func (o *Order) checkLines(at *place, c *Config) {
	lines := at.key("lines")
	if lines.missing() {
		o.SKU.checkNoLine(at.key("sku"))
		o.Quantity.checkNoLine(at.key("quantity"))
	}
	if !lines.sound() {
		return
	}
	switch name, field := o.Lines.Lookup(); {
	case o.Lines.Kind == FromJSON:
	case o.Lines.Kind != FromLookup:
		lines.errorf("%s cannot hold lines; write json:PATH of an array, or lookup:NAME", lines.shown())
	case field != "":
		lines.errorf("%s names a field, but the lines are the lookup's rows; write lookup:%s, and say where a reply has them in its rows", lines.shown(), name)
	default:
		checkLookupSource(lines, c, Origin{Kind: FromLookup, Name: name + ".sku"}) // any field will do
	}
	if at.key("other_items").missing() {
		at.keyErrorf(`"other_items" is needed with lines; add other_items: pass to let ordinary items share a cart, or other_items: refuse`)
	}
	fromLine := func(key string, sources Sources) {
		for i, s := range sources {
			if source := at.key(key).index(i); source.sound() && s.From.Kind != FromLine {
				source.errorf("with lines, each line has its own %s; write line:FIELD", key)
			}
		}
	}
	fromLine("sku", o.SKU)
	fromLine("quantity", o.Quantity)
}

// checkOrder holds the order against the rest of its route, and its sale.
func (r *Route) checkOrder(route *place, c *Config) {
	o, at, filters := r.Order, route.key("order"), route.key("filters")
	if !r.Has(StockFilter) && !r.Has(StockCheckFilter) && !filters.broken && !filters.unread {
		at.keyErrorf("no filter reads this order, so it guards nothing; add stock or stock_check to the route's filters")
	}
	if r.Has(StockFilter) && at.key("outcome").missing() && !o.publishes() {
		at.keyErrorf(`"outcome" is needed with the stock filter; add outcome: http_status if the shop answers 2xx for yes and 4xx for no`)
	}
	if o.Queue != nil {
		r.checkQueue(route, c)
	}
	r.checkReadable(route, at.key("sku"), "the SKU", o.SKU)
	r.checkReadable(route, at.key("quantity"), "the quantity", o.Quantity)
	r.checkReadable(route, at.key("idempotency_key"), "the key", o.IdempotencyKey)

	for i, name := range o.Sale {
		listed := at.key("sale").index(i)
		if slices.Index(o.Sale, name) < i && listed.sound() {
			listed.errorf("is listed twice; remove one")
		} else if sale := resolve(listed, name, "sales", c.Sales); sale != nil {
			o.checkSale(route, listed, sale)
		}
	}
}

func (o *Order) checkSale(route, listed *place, sale *Sale) {
	at := route.key("order")
	if sale.limitsBuyers() && lacksBuyer(route) {
		listed.errorf("this sale has per_buyer, but the route has no buyer; add a source such as buyer: header:X-User-Id to the route or the top level")
	}
	if len(o.SKU) == 1 && o.SKU[0].Lower {
		for sku := range sale.Items {
			if sku != strings.ToLower(sku) {
				at.key("sku").warnf("is lowered, so it never equals the sale's SKUs that have capitals; write those in lower case")
				break
			}
		}
	}
}
