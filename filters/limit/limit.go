// Package limit is the filter that gives each client a token bucket, and refuses or delays a client that has no token.
//
// Start with filter.Serve. The buckets themselves are in internal/bucket.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package limit

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// maxWaiting bounds the requests that one limit delays at a time. Past it they are refused.
const maxWaiting = 10_000

// filter spends one token from the bucket that key selects.
type filter struct {
	*namedLimit
	route string
	watch clientWatch
	keys  chain.KeyReader
}

func newFilter(route *config.Route, named *namedLimit, watch clientWatch) *filter {
	return &filter{namedLimit: named, route: route.Name, watch: watch, keys: chain.NewKeyReader(named.terms.Load().By.Sources, route)}
}

func (f *filter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	refused := f.check(r)
	f.watch.sample(r, refused.IsSet())
	if refused.IsSet() {
		r.Trail.Stage = metrics.Arrived
		return refused
	}
	return next.Serve(r)
}

// check spends a token, and waits for one if the limit has a delay.
func (f *filter) check(r *request.Request) refusal.Refusal {
	t := f.terms.Load()
	maxDelay := t.Delay
	if maxDelay > 0 {
		if f.waiting.Add(1) > maxWaiting {
			maxDelay = 0
		}
		defer f.waiting.Add(-1)
	}
	wait, refused := f.decide(r, t, maxDelay)
	switch {
	case t.Shadow && refused.IsSet() && !lostBody(r, refused):
		f.noteShadowed(r, refused)
	case refused.IsSet():
		f.refused.Add(1)
		return refused
	case wait > 0 && !t.Shadow:
		time.Sleep(wait)
	}
	return refusal.None()
}

func (f *filter) decide(r *request.Request, t *limitTerms, maxDelay time.Duration) (time.Duration, refusal.Refusal) {
	address := r.Address()
	if t.deny.hasAddress(address) {
		return 0, banned()
	}
	r.Trail.LimitKey = nil
	keys, refused := f.keys(r)
	if refused.IsSet() && refused.Reason != refusal.NoBuyer {
		return 0, refused
	}
	if len(keys) == 0 {
		return f.spend(r, t, nil, maxDelay)
	}
	var longest time.Duration
	for _, key := range keys {
		wait, refused := f.spend(r, t, key, maxDelay)
		if refused.IsSet() {
			return 0, refused
		}
		longest = max(longest, wait)
	}
	return longest, refusal.None()
}

// spend takes a nil key for a request without the value.
func (f *filter) spend(r *request.Request, t *limitTerms, key []byte, maxDelay time.Duration) (time.Duration, refusal.Refusal) {
	address := r.Address()
	r.Trail.LimitKey = key
	switch {
	case t.deny.hasValue(key):
		return 0, banned()
	case t.exempt.hasValue(key) || t.exempt.hasAddress(address):
		return 0, refusal.None()
	}

	var wait time.Duration
	var ok bool
	if key != nil || t.By.All {
		wait, ok = f.buckets.Take(key, maxDelay)
	} else {
		wait, ok = f.buckets.TakeAddress(address, maxDelay) // otherwise a client could avoid the limit by leaving the value out
	}
	if !ok {
		return 0, refusal.New(refusal.RateLimited, "").After(wait)
	}
	return wait, refusal.None()
}

func banned() refusal.Refusal {
	refused := refusal.New(refusal.Denied, "")
	refused.Banned = true
	return refused
}

// lostBody reports whether reading the key used up part of a body and then failed, which is when
// Request.Body gives up the connection. Not even a shadow may send the shop what is left.
func lostBody(r *request.Request, refused refusal.Refusal) bool {
	return (refused.Reason == refusal.TooLarge || refused.Reason == refusal.BadRequest) && r.HTTP.Response.ConnectionClose()
}

// noteShadowed leaves the key out of the log: it may be a session token.
func (f *filter) noteShadowed(r *request.Request, refused refusal.Refusal) {
	total := f.shadowed.Add(1)
	f.shadowLog.Do(func() {
		f.log.Info("a shadow limit would have refused a request",
			zap.String("limit", f.name), zap.String("route", f.route), zap.String("reason", string(refused.Reason)),
			zap.Stringer("address", r.Address()), zap.Uint64("shadowed", total))
	})
}

// Explain may decide for real: the buckets are this process's own, and start full.
func (f *filter) Explain(r *request.Request, _ *chain.Explanation) chain.Verdict {
	t := f.terms.Load()
	switch _, refused := f.decide(r, t, 0); {
	case refused.IsSet() && t.Shadow:
		return chain.Verdict{Does: fmt.Sprintf("passes, being a shadow; it would refuse with %s", refused.Reason)}
	case refused.IsSet():
		return chain.Verdict{Refused: refused}
	}
	key := r.Trail.LimitKey
	whose := "the address's"
	switch {
	case t.exempt.hasValue(key) || t.exempt.hasAddress(r.Address()):
		return chain.Verdict{Does: "passes: the client is exempt"}
	case t.Shadow:
		return chain.Verdict{Does: "passes, being a shadow"}
	case t.By.All:
		whose = "everybody's"
	case key != nil && t.By.Sources[0].From.Kind == config.FromBuyer:
		whose = "the buyer's"
	case key != nil:
		whose = "its key's"
	}
	return chain.Verdict{Does: fmt.Sprintf("passes while %s bucket has a token (%.4g/s, burst %d)", whose, t.Rate.PerSecond(), t.Burst)}
}

// Shadow spends the token, or no request would ever be counted as over the limit.
func (f *filter) Shadow(r *request.Request) chain.Verdict {
	t := f.terms.Load()
	_, refused := f.decide(r, t, t.Delay)
	f.watch.sample(r, false)
	if refused.IsSet() && t.Shadow {
		f.noteShadowed(r, refused)
		return chain.Verdict{}
	}
	return chain.Verdict{Refused: refused}
}
