package filters

import (
	"fmt"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/explain"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// explainer is a filter's part in stockgate explain. It spends nothing and sends nothing.
type explainer interface {
	// explain says what Check would do with a request that it does not refuse.
	explain(r *request.Request, e *explanation) (does string, refused refusal.Refusal)
}

// explanation is what the filters share while they explain one request.
type explanation struct {
	*explain.Report
	route *config.Route
	stock *stock.Preview
	// showedOrder keeps a second filter that reads the order from listing it again.
	showedOrder bool
}

// Explain adds the route's values and filters to the report, and returns the refusal that Serve would.
// The chain must be built on the preview's keeper, and never serve.
func (c *Chain) Explain(r *request.Request, route *config.Route, preview *stock.Preview, report *explain.Report) (refused refusal.Refusal) {
	e := &explanation{Report: report, route: route, stock: preview}
	if len(route.Buyer) > 0 && len(c.filters) > 0 {
		if buyer, refused := r.Buyer(); refused.IsSet() {
			e.Values.Add("buyer", "%s", e.Why(refused))
		} else {
			e.Values.Add("buyer", "%s", explain.Value(r, buyer, route.Buyer))
		}
	}
	for i, f := range c.filters {
		name, does := strings.TrimSpace(string(route.Filters[i].Kind)+" "+route.Filters[i].Name), "is not reached"
		if !refused.IsSet() && (!r.FiltersSkipped() || isTurn(f)) { // an ordinary order takes its turn too
			if does, refused = f.(explainer).explain(r, e); e.Lacks(refused) {
				does = "cannot tell without --connect"
			} else if refused.IsSet() {
				does = "refuses: " + string(refused.Reason)
			}
		}
		e.Filters.Add(name, "%s", does)
	}
	return refused
}

// explain may decide for real: the buckets are this process's own, and start full.
func (f *limit) explain(r *request.Request, _ *explanation) (string, refusal.Refusal) {
	t := f.terms.Load()
	switch _, refused := f.decide(r, t, 0); {
	case refused.IsSet() && t.Shadow:
		return fmt.Sprintf("passes, being a shadow; it would refuse with %s", refused.Reason), refusal.None()
	case refused.IsSet():
		return "", refused
	}
	key := r.Trail.LimitKey
	whose := "the address's"
	switch {
	case t.exempt.hasValue(key) || t.exempt.hasAddress(r.Address()):
		return "passes: the client is exempt", refusal.None()
	case t.Shadow:
		return "passes, being a shadow", refusal.None()
	case t.By.All:
		whose = "everybody's"
	case key != nil && t.By.Sources[0].From.Kind == config.FromBuyer:
		whose = "the buyer's"
	case key != nil:
		whose = "its key's"
	}
	return fmt.Sprintf("passes while %s bucket has a token (%.4g/s, burst %d)", whose, t.Rate.PerSecond(), t.Burst), refusal.None()
}

func (f *oneAtATime) explain(r *request.Request, _ *explanation) (string, refusal.Refusal) {
	if refused := f.Check(r); refused.IsSet() {
		return "", refused
	}
	who := "this address"
	if values, _ := f.by(r); len(values) > 0 {
		who = "the same value"
	}
	return fmt.Sprintf("takes its turn, waiting up to %s for another request with %s", f.wait, who), refusal.None()
}

func (f deny) explain(r *request.Request, _ *explanation) (string, refusal.Refusal) {
	return "", f.Check(r)
}
