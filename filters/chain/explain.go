package chain

import (
	"strings"

	"github.com/stockgate/stockgate/internal/explain"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// Explanation is what the filters share while they explain one request.
type Explanation struct {
	*explain.Report
	shown map[string]bool
}

// FirstToShow reports whether no earlier filter has shown the topic, so that two filters do not list the same values.
func (e *Explanation) FirstToShow(topic string) bool {
	first := !e.shown[topic]
	e.shown[topic] = true
	return first
}

// Explain adds the route's values and filters to the report, and returns the refusal that Serve would return.
// The chain must be built with Parts.Preview, and must never serve.
func (c *Chain) Explain(r *request.Request, report *explain.Report) refusal.Refusal {
	e, route := &Explanation{Report: report, shown: map[string]bool{}}, c.route
	if len(route.Buyer) > 0 && len(c.steps) > 0 {
		if buyer, refused := r.Buyer(); refused.IsSet() {
			e.Values.Add("buyer", "%s", e.Why(refused))
		} else {
			e.Values.Add("buyer", "%s", explain.Value(r, buyer, route.Buyer))
		}
	}
	var refused refusal.Refusal
	skipped := false
	for i, step := range c.steps {
		name, does := strings.TrimSpace(string(route.Filters[i].Kind)+" "+route.Filters[i].Name), "is not reached"
		if !refused.IsSet() && (!skipped || step.Unskippable) {
			verdict := step.Filter.Explain(r, e)
			does, refused, skipped = verdict.Does, verdict.Refused, skipped || verdict.Skips
			if e.NeedsLookup(refused) {
				does = "cannot tell without --connect"
			} else if refused.IsSet() {
				does = "refuses: " + string(refused.Reason)
			}
		}
		e.Filters.Add(name, "%s", does)
	}
	return refused
}
