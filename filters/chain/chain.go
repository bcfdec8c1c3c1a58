// Package chain runs a route's filters in order, and then forwards the request to the shop.
//
// To add a filter, write a package beside this one that returns a Spec, name its kind in the config package, and add
// one line to the list in gateway/filters.go. Package deny is the smallest example. Start with Filter, then Spec.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package chain

import (
	"fmt"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/upstream"
)

// Filter is one step of a route. It is built once for each route and reload, and is called for many requests at a time.
// It must not keep a request, because requests are reused.
type Filter interface {
	// Serve does one of three things. It returns a refusal, or it writes a reply and returns none, or it returns next.Serve(r).
	Serve(r *request.Request, next Next) refusal.Refusal
	// Shadow says what Serve would do, on a route in shadow. It takes no hold and makes nobody wait.
	Shadow(r *request.Request) Verdict
	// Explain says what Serve would do, for stockgate explain. It spends nothing and sends nothing.
	Explain(r *request.Request, e *Explanation) Verdict
}

// Verdict is what a filter would do with a request. The zero value lets the request go on.
type Verdict struct {
	Refused refusal.Refusal
	// Skips means that Serve would call Next.Skip.
	Skips bool
	// Does describes what happens to a request that is not refused. Only Explain sets it.
	Does string
}

// Step is a filter, with what the chain must know about it.
type Step struct {
	Filter Filter
	// LongestWait is how long the filter itself may keep a request waiting.
	LongestWait time.Duration
	// Unskippable means that the filter runs even when an earlier one skips the rest.
	Unskippable bool
}

// Next is the part of a chain that comes after a filter.
type Next struct {
	// steps begins with the filter that is running.
	steps    []Step
	upstream *upstream.Pool
}

// Serve runs the next filter, or forwards the request if there is none.
func (n Next) Serve(r *request.Request) refusal.Refusal { return run(r, n.steps[1:], n.upstream) }

// Skip forwards the request past the remaining filters. If one of them is unskippable, that one runs, and then the
// calling filter runs again, because its reason to skip may have gone while the request waited.
func (n Next) Skip(r *request.Request) refusal.Refusal {
	at := 1 + slices.IndexFunc(n.steps[1:], func(s Step) bool { return s.Unskippable })
	if at == 0 {
		return n.upstream.Forward(r)
	}
	return run(r, slices.Concat(n.steps[at:at+1], n.steps[:at], n.steps[at+1:]), n.upstream)
}

// LongestWait is how long the calling filter and those after it may keep a request waiting.
func (n Next) LongestWait() time.Duration { return longestWait(n.steps) }

func run(r *request.Request, steps []Step, shop *upstream.Pool) refusal.Refusal {
	if len(steps) == 0 {
		return shop.Forward(r)
	}
	return steps[0].Filter.Serve(r, Next{steps, shop})
}

func longestWait(steps []Step) (total time.Duration) {
	for _, s := range steps {
		total += s.LongestWait
	}
	return total
}

// Chain is a route's filters, with the shop at their end.
type Chain struct {
	route    *config.Route
	steps    []Step
	upstream *upstream.Pool
	shadow   shadow
}

// New builds the filters of a route from a checked config.
func New(route *config.Route, specs []Spec, parts *Parts) *Chain {
	c := &Chain{route: route, upstream: parts.Upstreams[route.Upstream]}
	c.shadow.start(route, parts)
	c.steps = buildSteps(route, specs)
	return c
}

func buildSteps(route *config.Route, specs []Spec) (steps []Step) {
	for _, f := range route.Filters {
		at := slices.IndexFunc(specs, func(s Spec) bool { return slices.Contains(s.Kinds, f.Kind) })
		if at < 0 {
			// Leaving the filter out would silently leave the route unguarded.
			panic(fmt.Sprintf("chain: route %q has the filter %q, which the config accepts and no Spec builds", route.Name, f.Kind))
		}
		steps = append(steps, specs[at].Build(f, route))
	}
	return steps
}

// Serve takes a request through the chain. Unless it is refused, the reply is in r.HTTP.Response.
func (c *Chain) Serve(r *request.Request) refusal.Refusal {
	if c.InShadow() {
		return c.serveInShadow(r)
	}
	return run(r, c.steps, c.upstream)
}

// LongestWait is how long the filters may keep a request waiting, in all.
func (c *Chain) LongestWait() time.Duration { return longestWait(c.steps) }
