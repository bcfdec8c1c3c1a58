package stock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/orders/breaker"
	"github.com/stockgate/stockgate/internal/receipt"
)

// senders has the sender of each route that takes stock, by the route's name. Each route has a breaker of its own, so that
// the clear answers of one cannot hide that another fails.
type senders map[string]*orders.Sender

func newSenders(parts *chain.Parts) senders {
	all := senders{}
	for _, r := range parts.Config.Routes {
		if r.Order == nil || !r.TakesHolds() && r.Order.Queue == nil {
			continue
		}
		all[r.Name] = &orders.Sender{
			Pool: parts.Upstreams[r.Upstream], Stock: parts.Stock, Anonymous: len(r.Buyer) == 0, Seal: receipt.NewIssuer(parts.Ring).Seal,
			Judge:   orders.NewJudge(r.Order, parts.Config.Sales, parts.Lookups, parts.Log),
			Breaker: chain.Keep(parts.Kept, "breaker "+r.Name, func() *breaker.Breaker { return new(breaker.Breaker) }),
		}
	}
	return all
}

// probeNow follows a reload or an override, since the operator may have repaired something.
func (all senders) probeNow() {
	for _, s := range all {
		s.Breaker.ProbeNow()
	}
}

// alarms has one alarm for all routes, because alarms are told apart by sale and item only.
func (all senders) alarms() []fleet.Alarm {
	var problems []string
	for _, route := range slices.Sorted(maps.Keys(all)) {
		if problem := all[route].Problem(); problem != "" {
			problems = append(problems, fmt.Sprintf("on route %q, %s", route, problem))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return []fleet.Alarm{{Kind: "shop_failing", Message: "the shop gives no clear answers, so it gets only single orders until it does; " + strings.Join(problems, "; ")}}
}
