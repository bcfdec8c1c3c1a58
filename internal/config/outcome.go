package config

import (
	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/internal/config/condition"
)

// OutcomeKind is a way to tell the shop's yes from its no.
type OutcomeKind string

// The ways.
const (
	// ByHTTPStatus takes a 2xx for yes and a 4xx for no.
	ByHTTPStatus OutcomeKind = "http_status"
	// ByOrderStatus distrusts the reply, and asks orders.status.
	ByOrderStatus OutcomeKind = "order_status"
	// ByConditions is written as the two conditions.
	ByConditions OutcomeKind = "conditions"
)

// Outcome says how to judge the shop's reply.
type Outcome struct {
	Kind OutcomeKind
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

func (o *Outcome) decode(at *place, n *yaml.Node) {
	type longForm Outcome
	if n.Kind == yaml.MappingNode {
		at.into(n, (*longForm)(o))
		o.Kind = ByConditions
		if at.key("succeeded").missing() || at.key("failed").missing() {
			at.keyErrorf("needs both conditions, since a reply may be neither; write {succeeded: json.code == 0, failed: json.code != 0}")
		}
	} else if at.readText(n) {
		o.Kind = OutcomeKind(at.word(string(ByHTTPStatus), string(ByOrderStatus)))
	}
}

func (c *Condition) decode(at *place, n *yaml.Node) {
	if !at.readText(n) {
		return
	}
	var mistake *condition.Mistake
	if c.Condition, mistake = condition.Compile(at.text); mistake == nil {
		return
	}
	where, what := at.valueAt, mistake.Message
	switch {
	case len(at.variables) > 0:
		what = at.shown() + " is not a condition"
	case n.Style == 0:
		where.column += mistake.Offset
	case n.Style == yaml.SingleQuotedStyle || n.Style == yaml.DoubleQuotedStyle:
		where.column += 1 + mistake.Offset
	}
	at.errorAt(where, `%s; write a condition over status, json, body or header("Name"), such as json.code == 0`, what)
}

// LooksUpID reports whether the order id comes from a lookup, and not from the reply.
func (o *Order) LooksUpID() bool { return len(o.OrderID) > 0 && o.OrderID[0].From.Kind == FromLookup }

func (o *Order) checkOutcome(at *place, c *Config) {
	for i, s := range o.OrderID {
		switch id, kind := at.key("order_id").index(i), s.From.Kind; {
		case !id.sound():
		case kind != FromJSON && kind != FromHeader && kind != FromBody && kind != FromLookup:
			id.errorf("is read from the shop's reply, which has no %s; use json:PATH, header:NAME, body or lookup:NAME.FIELD", kind)
		case (kind == FromLookup) != o.LooksUpID() && at.key("order_id").index(0).sound():
			id.errorf("mixes lookups with sources in the reply; list only one kind")
		}
	}
	outcome, noID := at.key("outcome"), at.key("order_id").missing()
	if o.OnRepeat == ForwardRepeat {
		o.checkForwarding(at.key("on_repeat"), c, noID)
	}
	if o.Outcome.Kind != ByOrderStatus {
		return
	}
	if noID {
		outcome.errorf("needs to know which order to ask about; add order_id, such as lookup:cart.id")
	}
	for _, name := range o.Sale {
		if sale := c.Sales[name]; sale != nil && !sale.Orders.HasStatus() {
			outcome.errorf("sale %s has no status to ask; add orders: {status: lookup:NAME.FIELD} to it", quote(name))
		}
	}
}

func (o *Order) checkForwarding(at *place, c *Config, noID bool) {
	if noID {
		at.errorf("could not tell a second order from the first; add order_id, such as json:order_id")
		return
	}
	for _, name := range o.Sale {
		if sale := c.Sales[name]; sale != nil && !sale.Orders.HasStatus() {
			at.warnf("sale %s has no orders.status to say that an order is still unpaid, so its repeats are replayed; add orders: {status: lookup:NAME.FIELD} to it", quote(name))
			return
		}
	}
	at.warnf("trusts the shop to reuse the unpaid order; if it makes a new one, each winner can get a second order, past per_buyer and the stock; test that, or write replay")
}
