// Package serial is the filter one_at_a_time. Requests with the same value, such as a session, take turns, so that a
// cart cannot change between the gateway's reading of it and the shop's.
//
// Start with filter.Serve. The turns themselves are in internal/lease.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package serial

import (
	"fmt"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/lease"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// leaseMargin covers a request's waits for Redis and the ledger.
const leaseMargin = 10 * time.Second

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
				name: c.Name, by: chain.NewKeyReader(c.By, route), leases: leases, wait: c.Wait, linger: timeout,
				shopTime: leaseMargin + lookups + 2*timeout, // one timeout for a slot, and one for the reply
			},
			LongestWait: c.Wait,
			// An ordinary order needs its turn too: its cart may gain a sale item before the shop reads it.
			Unskippable: true,
		}
	}
	return chain.Spec{Kinds: []config.FilterKind{config.OneAtATimeFilter}, Build: build}, nil
}

func (f *filter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	if refused := f.read(r); refused.IsSet() {
		return refused
	}
	return f.inTurn(r, f.shopTime+next.LongestWait(), func() refusal.Refusal { return next.Serve(r) })
}

func (f *filter) Shadow(r *request.Request) chain.Verdict { return chain.Verdict{Refused: f.read(r)} }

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
		turn, ok := f.leases.Take(key, f.wait/time.Duration(len(keys)), lifetime)
		if !ok {
			return notYourTurn()
		}
		defer func() { turn.Leave(linger) }()
	}
	linger = f.linger // this value stays if rest panics

	r.ForgetLookups() // the request before this one may have changed what they found
	now, refused := f.keys(r)
	switch {
	case refused.IsSet():
	case !slices.Equal(now, keys):
		refused = notYourTurn()
	default:
		refused = rest()
	}
	if !shopMayBeWorking(r, refused) {
		linger = 0
	}
	return refused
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

func notYourTurn() refusal.Refusal {
	return refusal.New(refusal.InProgress, "Another request of yours is still being handled. Please try again.").As(refusal.OtherRequest).After(time.Second)
}

// shopMayBeWorking counts a 504 too, which is the shop's own proxy giving up on it.
func shopMayBeWorking(r *request.Request, refused refusal.Refusal) bool {
	if refused.IsSet() {
		return refused.Reason == refusal.OutcomeUnknown
	}
	return r.HTTP.Response.StatusCode() == fasthttp.StatusGatewayTimeout
}

func (f *filter) Explain(r *request.Request, _ *chain.Explanation) chain.Verdict {
	if refused := f.read(r); refused.IsSet() {
		return chain.Verdict{Refused: refused}
	}
	who := "this address"
	if values, _ := f.by(r); len(values) > 0 {
		who = "the same value"
	}
	return chain.Verdict{Does: fmt.Sprintf("takes its turn, waiting up to %s for another request with %s", f.wait, who)}
}
