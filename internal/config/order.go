package config

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/internal/config/condition"
	"github.com/stockgate/stockgate/internal/config/decode"
)

// Order says how to read an order from a request, and its outcome from the reply.
type Order struct {
	// Sale names one sale or several. Required.
	Sale []string `yaml:"sale" required:"NAME" min:"1" max:"100"`
	// SKU is required.
	SKU Sources `yaml:"sku" required:"json:sku" min:"1" max:"16"`
	// Quantity is 1 when left out.
	Quantity Sources `yaml:"quantity" min:"1" max:"16"`
	// Lines is json:PATH or form:NAME of an array, lookup:NAME, or nil for one line.
	Lines *Origin `yaml:"lines"`
	// LikelySKU is a cheap guess at one item, by which stock_check may refuse before it reads the order. Default none.
	LikelySKU Sources `yaml:"likely_sku" min:"1" max:"16"`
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

func (o *Order) Check(at *decode.Place, c *Config) {
	o.checkLines(at, c)
	o.LikelySKU.checkNoLine(at.Key("likely_sku"))
	o.IdempotencyKey.checkNoLine(at.Key("idempotency_key"))
	o.checkOutcome(at, c)
	o.warnOfSharedSKUs(at.Key("sale"), c.Sales)
	for i, s := range o.Quantity {
		if fallback := at.Key("quantity").Index(i).Key("default"); fallback.Valid() {
			if n, err := strconv.ParseUint(*s.Default, 10, 31); err != nil || strings.HasPrefix(*s.Default, "0") || n == 0 {
				fallback.Errorf("%s is not a quantity; write a whole number from 1 up", fallback.Display())
			}
		}
	}
}

func (o *Order) checkLines(at *decode.Place, c *Config) {
	lines := at.Key("lines")
	if lines.Missing() {
		o.SKU.checkNoLine(at.Key("sku"))
		o.Quantity.checkNoLine(at.Key("quantity"))
	}
	if !lines.Valid() {
		return
	}
	switch name, field := o.Lines.Lookup(); {
	case o.Lines.Kind == FromJSON, o.Lines.Kind == FromGraphQL:
	case o.Lines.Kind == FromForm:
		if strings.ContainsAny(o.Lines.Name, "[]") {
			lines.Errorf("%s names a field, but the lines are the whole array; for product[0][id], write form:product and line:id", lines.Display())
		}
	case o.Lines.Kind != FromLookup:
		lines.Errorf("%s cannot hold lines; write json:PATH or form:NAME of an array, or lookup:NAME", lines.Display())
	case field != "":
		lines.Errorf("%s names a field, but the lines are the lookup's rows; write lookup:%s, and say where a reply has them in its rows", lines.Display(), name)
	default:
		checkLookupSource(lines, c, Origin{Kind: FromLookup, Name: name + "." + RememberedKey}) // every lookup may have this field
	}
	if at.Key("other_items").Missing() {
		at.KeyErrorf(`"other_items" is needed with lines; add other_items: pass to let ordinary items share a cart, or other_items: refuse`)
	}
	fromLine := func(key string, sources Sources) {
		for i, s := range sources {
			if source := at.Key(key).Index(i); source.Valid() && s.From.Kind != FromLine {
				source.Errorf("with lines, each line has its own %s; write line:FIELD", key)
			} else {
				c.lookupOf(*o.Lines).checkKept(source, s.From.Name)
			}
		}
	}
	fromLine("sku", o.SKU)
	fromLine("quantity", o.Quantity)
}

// checkOrder checks the order against the rest of its route, and against its sales.
func (r *Route) checkOrder(route *decode.Place, c *Config) {
	o, at, filters := r.Order, route.Key("order"), route.Key("filters")
	if !r.TakesHolds() && !r.Has(StockCheckFilter) && !filters.HasError && !filters.Unread {
		at.KeyErrorf("no filter reads this order, so it guards nothing; add stock or stock_check to the route's filters")
	}
	if r.Has(StockFilter) && at.Key("outcome").Missing() && !o.publishes() {
		at.KeyErrorf(`"outcome" is needed with the stock filter; add outcome: http_status if the shop answers 2xx for yes and 4xx for no`)
	}
	if r.Has(PaymentFilter) && !r.Has(StockFilter) && at.Key("outcome").Missing() {
		at.KeyErrorf(`"outcome" is needed with the payment filter; add outcome: order_status to ask the shop, or outcome: http_status`)
	}
	if o.Outcome.Kind == ByOrderStatus && at.Key("order_id").Missing() && (r.Has(StockFilter) || !r.Has(PaymentFilter)) {
		at.Key("outcome").Errorf("needs to know which order to ask about; add order_id, such as lookup:cart.id")
	}
	if o.Queue != nil {
		r.checkQueue(route, c)
	}
	r.checkReadable(route, at.Key("sku"), "the SKU", o.SKU)
	if at.Key("likely_sku").Given && !r.Has(StockCheckFilter) && !filters.HasError && !filters.Unread {
		at.Key("likely_sku").KeyErrorf("only stock_check reads this; put stock_check first in the route's filters, or remove this")
	}
	r.checkReadable(route, at.Key("likely_sku"), "the likely SKU", o.LikelySKU)
	r.checkReadable(route, at.Key("quantity"), "the quantity", o.Quantity)
	r.checkReadable(route, at.Key("idempotency_key"), "the key", o.IdempotencyKey)

	for i, name := range o.Sale {
		listed := at.Key("sale").Index(i)
		if slices.Index(o.Sale, name) < i && listed.Valid() {
			listed.Errorf("is listed twice; remove one")
		} else if sale := resolve(listed, name, "sales", c.Sales); sale != nil {
			o.checkSale(route, listed, sale)
		}
	}
}

func (o *Order) checkSale(route, listed *decode.Place, sale *Sale) {
	at := route.Key("order")
	if limit := sale.buyerLimit(); limit != "" && lacksBuyer(route) {
		listed.Errorf("this sale has %s, but the route has no buyer; add a source such as buyer: header:X-User-Id to the route or the top level", limit)
	}
	if len(o.SKU) == 1 && o.SKU[0].Lower {
		for sku := range sale.Items {
			if sku != strings.ToLower(sku) {
				at.Key("sku").Warnf("is lowered, so it never equals the sale's SKUs that have capitals; write those in lower case")
				break
			}
		}
	}
}

// OutcomeKind is a way to tell the shop's yes from its no.
type OutcomeKind string

// The ways.
const (
	// ByHTTPStatus takes a 2xx for yes and a 4xx for no.
	ByHTTPStatus OutcomeKind = "http_status"
	// ByOrderStatus ignores the reply, and asks orders.status.
	ByOrderStatus OutcomeKind = "order_status"
	// ByFoundOrder is how the file writes ByOrderStatus with Outcome.Finds.
	ByFoundOrder OutcomeKind = "find_order"
	// ByConditions is written as the two conditions.
	ByConditions OutcomeKind = "conditions"
)

// Outcome says how to judge the shop's reply.
type Outcome struct {
	Kind OutcomeKind
	// Finds means that orders.find is asked at once if the reply has no order id.
	Finds bool
	// Succeeded and Failed are both required in the long form.
	Succeeded Condition `yaml:"succeeded"`
	Failed    Condition `yaml:"failed"`
}

// Condition is an expression over the shop's reply.
type Condition struct{ *condition.Condition }

// Repeat is what a winner's repeat of its order gets.
type Repeat string

// The choices.
const (
	ReplayRepeat  Repeat = "replay"
	ForwardRepeat Repeat = "forward"
)

func (o *Outcome) DecodeYAML(at *decode.Place, n *yaml.Node) {
	type longForm Outcome
	if n.Kind == yaml.MappingNode {
		at.Decode(n, (*longForm)(o))
		o.Kind = ByConditions
		if at.Key("succeeded").Missing() || at.Key("failed").Missing() {
			at.KeyErrorf("needs both conditions, since a reply may be neither; write {succeeded: json.code == 0, failed: json.code != 0}")
		}
	} else if at.ReadText(n) {
		o.Kind = OutcomeKind(at.OneOf(string(ByHTTPStatus), string(ByOrderStatus), string(ByFoundOrder)))
		if o.Kind == ByFoundOrder {
			o.Kind, o.Finds = ByOrderStatus, true
		}
	}
}

func (c *Condition) DecodeYAML(at *decode.Place, n *yaml.Node) {
	if !at.ReadText(n) {
		return
	}
	var mistake *condition.Mistake
	if c.Condition, mistake = condition.Compile(at.Text); mistake == nil {
		return
	}
	where, what := at.ValueAt, mistake.Message
	switch {
	case at.FromEnv():
		what = at.Display() + " is not a condition"
	case n.Style == 0:
		where.Column += mistake.Offset
	case n.Style == yaml.SingleQuotedStyle || n.Style == yaml.DoubleQuotedStyle:
		where.Column += 1 + mistake.Offset
	}
	at.ErrorAt(where, `%s; write a condition over status, json, body or header("Name"), such as json.code == 0`, what)
}

// LooksUpItems reports whether a lookup, and not the request, says what is ordered.
func (o *Order) LooksUpItems() bool {
	return o.Lines != nil && o.Lines.Kind == FromLookup || o.SKU.has(FromLookup) || o.Quantity.has(FromLookup)
}

// LooksUpID reports whether the order id comes from a lookup, and not from the reply.
func (o *Order) LooksUpID() bool { return len(o.OrderID) > 0 && o.OrderID[0].From.Kind == FromLookup }

func (o *Order) checkOutcome(at *decode.Place, c *Config) {
	for i, s := range o.OrderID {
		switch id, kind := at.Key("order_id").Index(i), s.From.Kind; {
		case !id.Valid():
		case kind != FromJSON && kind != FromHeader && kind != FromBody && kind != FromLookup:
			id.Errorf("is read from the shop's reply, which has no %s; use json:PATH, header:NAME, body or lookup:NAME.FIELD", kind)
		case (kind == FromLookup) != o.LooksUpID() && at.Key("order_id").Index(0).Valid():
			id.Errorf("mixes lookups with sources in the reply; list only one kind")
		}
	}
	outcome, noID := at.Key("outcome"), at.Key("order_id").Missing()
	if o.OnRepeat == ForwardRepeat {
		o.checkForwarding(at.Key("on_repeat"), c, noID)
	}
	if o.Outcome.Kind != ByOrderStatus {
		return
	}
	for _, name := range o.Sale {
		if sale := c.Sales[name]; sale != nil && !sale.Orders.HasStatus() {
			outcome.Errorf("sale %s has no status to ask; add orders: {status: lookup:NAME.FIELD} to it", decode.Quote(name))
		} else if sale != nil && o.Outcome.Finds && sale.Orders.Find.Kind == "" {
			outcome.Errorf("sale %s has no way to find an order; add find: lookup:NAME.FIELD to its orders", decode.Quote(name))
		}
	}
	if o.Outcome.Finds && o.LooksUpID() {
		outcome.Errorf("would never search, since order_id is looked up before the order is sent; write order_status, or read order_id from the reply")
	}
}

func (o *Order) checkForwarding(at *decode.Place, c *Config, noID bool) {
	if noID {
		at.Errorf("could not tell a second order from the first; add order_id, such as json:order_id")
		return
	}
	for _, name := range o.Sale {
		if sale := c.Sales[name]; sale != nil && !sale.Orders.HasStatus() {
			at.Warnf("sale %s has no orders.status to say that an order is still unpaid, so its repeats are replayed; add orders: {status: lookup:NAME.FIELD} to it", decode.Quote(name))
			return
		}
	}
	at.Warnf("trusts the shop to reuse the unpaid order; if it makes a new one, each winner can get a second order, past per_buyer and the stock; test that, or write replay")
}

// Queue keeps a route's winning orders in the ledger, and delivers them later.
type Queue struct {
	// Rate is the whole fleet's. Required.
	Rate Rate `yaml:"rate" required:"100/s"`
	// MaxAge is how long an order may wait before it is released. Default 15m.
	MaxAge time.Duration `yaml:"max_age" default:"15m" min:"1s" max:"7d"`
	// MaxDepth is how many orders may wait. Default 100000.
	MaxDepth int `yaml:"max_depth" default:"100000" min:"1" max:"1000000"`
	// Broker takes the orders in place of the route's upstream. Default none.
	Broker string `yaml:"broker"`
}

// publishes reports whether the order goes to a broker, so that there is no reply to read.
func (o *Order) publishes() bool { return o.Queue != nil && o.Queue.Broker != "" }

// checkQueue refuses settings that only work while the buyer's request is in flight.
func (r *Route) checkQueue(route *decode.Place, c *Config) {
	o, at := r.Order, route.Key("order")
	queue := at.Key("queue")
	if r.Has(StockCheckFilter) && !r.Has(StockFilter) {
		queue.KeyErrorf("only the stock filter queues orders; add stock to the route's filters, or remove this")
	}
	const changes = "is looked up, and the shop's answer may change while the order waits; read it from the request, or remove queue"
	if o.Lines != nil && o.Lines.Kind == FromLookup {
		at.Key("lines").Errorf(changes)
	}
	for key, sources := range map[string]Sources{"sku": o.SKU, "quantity": o.Quantity} {
		if sources.has(FromLookup) {
			at.Key(key).Errorf(changes)
		}
	}
	if o.LooksUpID() {
		at.Key("order_id").Errorf("is looked up, and the shop's answer may change while the order waits; read it from the reply, or remove queue")
	}
	if o.OnRepeat == ForwardRepeat {
		at.Key("on_repeat").Errorf("would send repeats past the queue; write replay, or remove queue")
	}
	if i := slices.IndexFunc(r.Filters, func(f Filter) bool { return f.Kind == OneAtATimeFilter }); i >= 0 {
		route.Key("filters").Index(i).Warnf("ends when the order is queued, so it does not cover the delivery; remove it, or remove queue")
	}
	if !o.publishes() {
		return
	}
	resolve(queue.Key("broker"), o.Queue.Broker, "brokers", c.Brokers)
	for _, key := range []string{"outcome", "order_id"} {
		if at.Key(key).Given {
			at.Key(key).Warnf("has no effect, since a broker gives no reply; remove it")
		}
	}
}
