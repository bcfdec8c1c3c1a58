// Package serial is the filter one_at_a_time. Requests with the same value, such as a session, take turns, so that a
// cart cannot change between the gateway's reading of it and the shop's.
//
// Start with filter.Serve. The turns themselves are in internal/lease.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package serial

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/lease"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const (
	// leaseMargin covers a request's waits for Redis and the ledger.
	leaseMargin = 10 * time.Second
	logEvery    = 10 * time.Second
)

// filter lets the rest of the chain run for one request at a time for each value.
type filter struct {
	name   string
	by     chain.KeyReader
	leases *lease.Table
	wait   time.Duration
	// shopTime bounds all waits of a request outside the filters.
	shopTime time.Duration
	// linger is how long a shop that gave no answer is assumed to be still at work.
	linger time.Duration

	// source names by in messages.
	source string
	// looksUp means that by may give another value when it is read again.
	looksUp bool
	log     *zap.Logger
	logging rate.Sometimes
}

// NewSpec describes the filter one_at_a_time.
func NewSpec(parts *chain.Parts) (chain.Spec, error) {
	leases := chain.Keep(parts.Kept, "turns", func() *lease.Table { return lease.NewTable(parts.Redis) })
	var lookups time.Duration
	for _, l := range parts.Config.Lookups {
		lookups += l.Timeout
	}
	build := func(f config.Filter, route *config.Route) chain.Step {
		c, timeout := f.OneAtATime, parts.Upstreams[route.Upstream].Timeout()
		return chain.Step{
			Filter: &filter{
				name: c.Name, by: newKeyReader(c.By, route, parts.Config), leases: leases, wait: c.Wait, linger: timeout,
				shopTime: leaseMargin + lookups + 2*timeout, // one timeout for a slot, and one for the reply
				source:   request.NewSource(c.By).String(), looksUp: looksUp(c.By, route, parts.Config),
				log: parts.Log.With(zap.String("route", route.Name)), logging: rate.Sometimes{Interval: logEvery},
			},
			LongestWait: c.Wait,
			// An ordinary order needs its turn too: its cart may gain a sale item before the shop reads it.
			Unskippable: true,
		}
	}
	return chain.Spec{Kinds: []config.FilterKind{config.OneAtATimeFilter}, Build: build}, nil
}

func looksUp(by config.Sources, route *config.Route, cfg *config.Config) bool {
	return slices.ContainsFunc(cfg.Reached(by), func(s config.Source) bool {
		return s.From.Kind == config.FromLookup || s.From.Kind == config.FromBuyer &&
			slices.ContainsFunc(route.Buyer, func(b config.Source) bool { return b.From.Kind == config.FromLookup })
	})
}

// newKeyReader reads every row of a SQL lookup. A request may name several sessions, by cookie, token and login, and
// only the shop knows which of them is valid.
func newKeyReader(by config.Sources, route *config.Route, cfg *config.Config) chain.KeyReader {
	if name, _ := by[0].From.Lookup(); len(by) == 1 && by[0].From.Kind == config.FromLookup && cfg.Lookups[name].Database != "" {
		return request.NewSource(by).EveryRow
	}
	return chain.NewKeyReader(by, route)
}

func (f *filter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	if refused := f.read(r); refused.IsSet() {
		return refused
	}
	return f.inTurn(r, f.shopTime+next.LongestWait(), func() refusal.Refusal { return next.Serve(r) })
}

// Shadow takes no turn, but reads the value as often as Serve does.
func (f *filter) Shadow(r *request.Request) chain.Verdict {
	refused := f.read(r)
	if !refused.IsSet() && f.looksUp {
		keys, _ := f.keys(r)
		refused = f.readAgain(r, keys)
	}
	return chain.Verdict{Refused: refused}
}

// read takes no turn. It reads the body first, because a slow upload must not outlast a lease.
func (f *filter) read(r *request.Request) refusal.Refusal {
	_, refused := r.Body()
	if !refused.IsSet() {
		_, refused = f.keys(r)
	}
	return refused
}

// inTurn runs rest while the request has its turn. The lease lasts for lifetime if this gateway dies.
func (f *filter) inTurn(r *request.Request, lifetime time.Duration, rest func() refusal.Refusal) refusal.Refusal {
	keys, refused := f.keys(r)
	if refused.IsSet() {
		return refused
	}
	var linger time.Duration
	for _, key := range keys { // They are sorted, so two requests never wait for each other.
		turn, err := f.leases.Take(key, f.wait/time.Duration(len(keys)), lifetime)
		if err != nil {
			return f.refuseTurn(r, err)
		}
		defer func() { turn.Leave(linger) }()
	}
	linger = f.linger // this value stays if rest panics

	if refused = f.readAgain(r, keys); !refused.IsSet() {
		refused = rest()
	}
	if !shopMayBeWorking(r, refused) {
		linger = 0
	}
	return refused
}

// readAgain forgets the lookups, because the request before this one may have changed what they found. It refuses if the
// keys are no longer the same.
func (f *filter) readAgain(r *request.Request, first []lease.Key) refusal.Refusal {
	r.ForgetLookups()
	second, refused := f.keys(r)
	if refused.IsSet() || slices.Equal(first, second) {
		return refused
	}
	// Another request changes the value once. If it changes again, the reading itself does that, and no retry can succeed.
	r.ForgetLookups()
	third, refused := f.keys(r)
	switch {
	case refused.IsSet():
		return refused
	case slices.Equal(second, third):
		return refusal.New(refusal.InProgress, "Another request of yours has just changed your cart or session. Please try again.").As(refusal.OtherRequest).
			Because(fmt.Sprintf("one_at_a_time %s: %s changed while the request waited for its turn", f.name, f.source)).After(time.Second)
	}
	cause := fmt.Sprintf("one_at_a_time %s: %s has a new value each time that it is read, so the request can never have its turn; "+
		"set by to a value that the request carries, such as its session cookie", f.name, f.source)
	f.logging.Do(func() { f.log.Warn("a route refuses requests because of its config", zap.String("cause", cause)) })
	return refusal.New(refusal.Unavailable, "The gateway's config is wrong: the value by which requests take turns is new each time that it is read.").
		As(refusal.Misconfigured).Because(cause)
}

// keys sets values apart from addresses, so that nobody can type another's address.
func (f *filter) keys(r *request.Request) (keys []lease.Key, _ refusal.Refusal) {
	values, refused := f.by(r)
	if refused.IsSet() { // even a bad token is refused, because the shop might accept it outside its owner's turn
		return nil, refused
	}
	for _, value := range values {
		keys = append(keys, lease.KeyOf(f.name, append([]byte{'='}, value...)))
	}
	if len(keys) > 0 {
		return keys, refusal.None()
	}
	address := r.Address().AsSlice() // otherwise a client could avoid its turn by leaving the value out
	return []lease.Key{lease.KeyOf(f.name, append([]byte{'@'}, address[:min(8, len(address))]...))}, refusal.None()
}

func (f *filter) refuseTurn(r *request.Request, why error) refusal.Refusal {
	cause := "one_at_a_time " + f.name + ": " + why.Error()
	if errors.Is(why, lease.ErrFull) {
		return refusal.Shed(refusal.GatewayFull).Because(cause)
	}
	if values, _ := f.by(r); len(values) == 0 {
		cause += "; the request has no value in " + f.source + ", so it shares a turn with all such requests from its address"
	}
	return refusal.New(refusal.InProgress, "Another request of yours is still being handled. Please try again.").As(refusal.OtherRequest).Because(cause).After(time.Second)
}

// shopMayBeWorking counts a 504 too, which is the shop's own proxy giving up on it.
func shopMayBeWorking(r *request.Request, refused refusal.Refusal) bool {
	if refused.IsSet() {
		return refused.Reason == refusal.OutcomeUnknown
	}
	return r.HTTP.Response.StatusCode() == fasthttp.StatusGatewayTimeout
}

func (f *filter) Explain(r *request.Request, _ *chain.Explanation) chain.Verdict {
	if verdict := f.Shadow(r); verdict.Refused.IsSet() {
		return verdict
	}
	who := "this address"
	if values, _ := f.by(r); len(values) > 0 {
		who = "the same value"
	}
	return chain.Verdict{Does: fmt.Sprintf("takes its turn, waiting up to %s for another request with %s", f.wait, who)}
}
