package filters

import (
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// maxWaiting bounds the requests that one limit delays at a time. Past it they are refused.
const maxWaiting = 10_000

// limit spends one token from the bucket that key selects.
type limit struct {
	*namedLimit
	route string
	watch clientWatch
	keys  valueReader
}

func newLimit(route *config.Route, named *namedLimit, watch clientWatch) Filter {
	return &limit{namedLimit: named, route: route.Name, watch: watch, keys: newValueReader(named.terms.Load().By.Sources, route)}
}

// valueReader reads what a limit or a turn goes by. It gives no values for a request that goes by its address.
type valueReader func(*request.Request) ([][]byte, refusal.Refusal)

// newValueReader refuses an order whose value is ambiguous. Any other request counts under each reading.
func newValueReader(by config.Sources, route *config.Route) valueReader {
	source := request.NewSource(typedSources(by, route.Buyer))
	if route.Has(config.StockFilter) {
		return source.One
	}
	return source.Values
}

// typedSources returns the sources that are tried before the client's address, which always has
// a value. The address is not read as text: it would lose its /64, and anyone could type it.
func typedSources(by, buyer config.Sources) config.Sources {
	isAddress := func(s config.Source) bool { return isPlain(s, config.FromIP) }
	for i, source := range by {
		if isAddress(source) {
			return by[:i]
		}
		if isPlain(source, config.FromBuyer) && (len(buyer) == 0 || slices.ContainsFunc(buyer, isAddress)) {
			return slices.Concat(by[:i], typedSources(buyer, nil))
		}
	}
	return by
}

func isPlain(s config.Source, kind config.SourceKind) bool {
	return s.From.Kind == kind && s.Strip == nil && s.Pattern == nil && len(s.Absent) == 0 && s.Default == nil
}

func (f *limit) Check(r *request.Request) refusal.Refusal {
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

func (f *limit) decide(r *request.Request, t *limitTerms, maxDelay time.Duration) (time.Duration, refusal.Refusal) {
	address := r.Address()
	if t.deny.hasAddress(address) {
		return 0, refusal.New(refusal.Denied, "")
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
func (f *limit) spend(r *request.Request, t *limitTerms, key []byte, maxDelay time.Duration) (time.Duration, refusal.Refusal) {
	address := r.Address()
	r.Trail.LimitKey = key
	switch {
	case t.deny.hasValue(key):
		return 0, refusal.New(refusal.Denied, "")
	case t.exempt.hasValue(key) || t.exempt.hasAddress(address):
		return 0, refusal.None()
	}

	var wait time.Duration
	var ok bool
	if key != nil || t.By.All {
		wait, ok = f.buckets.Take(key, maxDelay)
	} else {
		wait, ok = f.buckets.TakeAddress(address, maxDelay) // or leaving the value out would be a way round the limit
	}
	if !ok {
		refused := refusal.New(refusal.RateLimited, "")
		refused.RetryAfter = wait
		return 0, refused
	}
	return wait, refusal.None()
}

// lostBody reports whether reading the key used up part of a body and then failed, which is when
// Request.Body gives up the connection. Not even a shadow may send the shop what is left.
func lostBody(r *request.Request, refused refusal.Refusal) bool {
	return (refused.Reason == refusal.TooLarge || refused.Reason == refusal.BadRequest) && r.HTTP.Response.ConnectionClose()
}

// noteShadowed leaves the key out of the log: it may be a session token.
func (f *limit) noteShadowed(r *request.Request, refused refusal.Refusal) {
	total := f.shadowed.Add(1)
	f.shadowLog.Do(func() {
		f.log.Info("a shadow limit would have refused a request",
			zap.String("limit", f.name), zap.String("route", f.route), zap.String("reason", string(refused.Reason)),
			zap.Stringer("address", r.Address()), zap.Uint64("shadowed", total))
	})
}
