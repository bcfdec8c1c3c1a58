package rehearse

import (
	"fmt"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/rehearse/spell"
	"github.com/stockgate/stockgate/internal/rehearse/visitor"
)

const (
	fixScript = "write the steps with --save, and compare this one and those before it with the recording: a value may differ between visitors. " +
		"If the checkout needs a sign-in, record that too, and give --accounts"
	fixOutcome = "make the route's outcome fit the shop's reply: succeeded must be true of every placed order, and failed only when there is none"
	fixTables  = "the lookups must read the tables in which this shop keeps its orders (in WooCommerce, those of HPOS only if it is on)"
	fixCount   = "check orders.count: it must count a new order in its first status, and :since is in UTC. Also, " + fixTables
)

// stumble is a step that did not go as in the script.
type stumble struct {
	step int
	visitor.Result
}

// blame fails a check with a step of a visitor.
func (r *rehearsal) blame(check *Check, v *visitor.Visitor, s *stumble, who string) {
	check.fail(r.script.Describe(s.step), r.adviceFor(v, s), "%s%s", who, s.Problem)
}

func (r *rehearsal) adviceFor(v *visitor.Visitor, s *stumble) string {
	route, taken := "its route", r.gateway.RouteOf(v.Fill(r.script.Request(r.script.Steps[s.step])))
	if taken != nil {
		route = fmt.Sprintf("route %q", taken.Name)
	}
	fixTurns := "one_at_a_time on " + route + " needs a value of by that stays the same for a visitor, also for a new one; a lookup that gives a new value each time does not"
	switch s.Reason() {
	case "":
		if s.Status == 0 {
			return "check that the gateway is running at this address, or give --url"
		}
		return fixScript
	case refusal.InProgress:
		return fixTurns
	case refusal.Unavailable:
		if taken != nil && taken.Has(config.OneAtATimeFilter) {
			return "the gateway's log has the cause. A lookup may be failing, and " + fixTurns
		}
	case refusal.NoBuyer:
		return "the buyer of " + route + " is not in this request; correct buyer, or if the shop needs a sign-in, record that too and give --accounts"
	case refusal.BadRequest, refusal.NotInSale:
		return route + " cannot read a sale item from this request; try it with stockgate explain --connect, and correct sku, quantity or lines"
	case refusal.Denied, refusal.NoRoute:
		return "an ordinary checkout sends this request, so " + route + " must let it pass; correct the routes' match"
	case refusal.BuyerLimit:
		return "different visitors count as one buyer, or this account has bought before; correct buyer, or give --accounts that are new"
	case refusal.RateLimited:
		return "all visitors come from this machine; add it to trusted_proxies, so that each has an address of its own"
	case refusal.Paused:
		return "see why the sale is paused with stockgate ctl status"
	case refusal.SoldOut, refusal.NotEnoughStock, refusal.Waiting:
		return "the item that the script buys has too few units left; reset the sale"
	case refusal.OutcomeUnknown, refusal.ShopUnreachable, refusal.Busy:
		return "check that the shop is up, and that the upstream's timeout and max_in_flight suit it"
	}
	return "the gateway's log has the cause; a lookup of " + route + " may be failing"
}

func (r *rehearsal) adviceForSpelling(kind spell.Kind) string {
	switch kind {
	case spell.Method:
		return fmt.Sprintf("the shop takes orders by more methods than route %q matches; leave out its method", r.route.Name)
	case spell.Address:
		return fmt.Sprintf("the shop reads these as the order; widen the match of route %q, with path_regex or with strip and pattern in has, or deny them in a route above it", r.route.Name)
	case spell.Body, spell.Item:
		return fmt.Sprintf("the shop finds the item where route %q does not; read it from that place too, or remove other_items: pass", r.route.Name)
	case spell.GraphQL:
		return fmt.Sprintf("match route %q by its mutation, as in has: [\"graphql:NAME\"], and not by the text of the request", r.route.Name)
	}
	return "guard this request as the order is guarded, or deny it"
}
