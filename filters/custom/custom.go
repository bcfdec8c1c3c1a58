// Package custom runs the filters that an embedding program registers, whose contract is package filters.
//
// Start with Builders.NewSpec, then filter.ask.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package custom

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/filters"
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/explain"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// filter runs an embedding program's filter on a copy of the request. Whatever goes wrong in it is a refusal.
type filter struct {
	run     filters.Filter
	values  []customValue
	timeout time.Duration
	log     *zap.Logger
	// The causes are made beforehand, so that a refusal need not build one.
	panicked, late, declined, misanswered string
}

type customValue struct {
	name    string
	sources config.Sources
	source  *request.Source
}

func newFilter(run filters.Filter, c *config.Custom, route *config.Route, log *zap.Logger) *filter {
	f := &filter{run: run, timeout: c.Timeout, log: log.With(zap.String("route", route.Name), zap.String("filter", c.Name))}
	cause := func(what string) string { return fmt.Sprintf("the custom filter %q %s", c.Name, what) }
	f.panicked, f.late = cause("panicked"), cause("took longer than its timeout")
	f.declined, f.misanswered = cause("gave this reason"), cause("gave a reason that package filters does not list")
	for _, name := range c.ValueNames() {
		f.values = append(f.values, customValue{name, c.Values[name], request.NewSource(c.Values[name])})
	}
	return f
}

func (f *filter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	if refused := f.check(r); refused.IsSet() {
		return refused
	}
	return next.Serve(r)
}

func (f *filter) check(r *request.Request) refusal.Refusal {
	view, refused := f.view(r, false)
	if refused.IsSet() {
		return refused
	}
	return f.ask(view)
}

func (f *filter) Shadow(r *request.Request) chain.Verdict {
	view, refused := f.view(r, true)
	if refused.IsSet() {
		return chain.Verdict{Refused: refused}
	}
	return chain.Verdict{Refused: f.ask(view)}
}

func (f *filter) Explain(r *request.Request, e *chain.Explanation) chain.Verdict {
	view, refused := f.view(r, true)
	if refused.IsSet() {
		return chain.Verdict{Refused: refused}
	}
	for _, v := range f.values {
		if value, ok := view.Values[v.name]; ok {
			e.Values.Add(v.name, "%s", explain.Value(r, []byte(value), v.sources))
		}
	}
	return chain.Verdict{Does: "passes", Refused: f.ask(view)}
}

func (f *filter) view(r *request.Request, dryRun bool) (filters.Request, refusal.Refusal) {
	head := &r.HTTP.Request.Header
	view := filters.Request{
		Method: string(head.Method()), Host: string(head.Host()), Target: string(head.RequestURI()),
		Address: r.Address(), Values: make(map[string]string, len(f.values)), DryRun: dryRun,
	}
	for _, v := range f.values {
		value, ok, refused := v.source.Read(r)
		if refused.IsSet() {
			return view, refused
		}
		if ok {
			view.Values[v.name] = string(value)
		}
	}
	return view, refusal.None()
}

func (f *filter) ask(view filters.Request) (refused refusal.Refusal) {
	ctx, cancel := context.WithTimeout(context.Background(), f.timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			f.log.Error("a custom filter panicked", zap.Any("cause", cause), zap.Stack("stack"))
			refused = refusal.Failed(f.panicked)
		}
	}()
	answer := f.run(ctx, view)
	if ctx.Err() != nil { // a late answer could come after a one_at_a_time turn has expired
		f.log.Warn("a custom filter took too long; raise its timeout, or make it faster", zap.Duration("timeout", f.timeout))
		return refusal.Failed(f.late)
	}
	if answer == nil {
		return refusal.None()
	}
	switch reason := cmp.Or(answer.Reason, filters.Denied); reason {
	case filters.BadRequest, filters.NoBuyer, filters.Denied, filters.RateLimited, filters.Unavailable:
		refused = refusal.New(refusal.Reason(reason), answer.Message).Because(f.declined)
		refused.RetryAfter, refused.Foreign = max(answer.RetryAfter, 0), true
		return refused
	default:
		f.log.Error("a custom filter gave a reason that package filters does not list", zap.String("reason", string(reason)))
		return refusal.Failed(f.misanswered)
	}
}
