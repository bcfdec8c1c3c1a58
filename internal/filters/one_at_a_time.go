package filters

import (
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/lease"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// leaseMargin covers a request's waits for Redis and the ledger.
const leaseMargin = 10 * time.Second

// oneAtATime lets the rest of the chain run for one request at a time for each value.
type oneAtATime struct {
	name   string
	by     valueReader
	leases *lease.Table
	// linger is how long a shop that gave no answer is taken to be still at work.
	wait, lifetime, linger time.Duration
}

func newOneAtATime(c *config.OneAtATime, route *config.Route, parts Parts) Filter {
	return &oneAtATime{
		name: c.Name, by: newValueReader(c.By, route), leases: parts.Leases,
		wait: c.Wait, lifetime: longestRequest(route, parts.Config), linger: parts.Upstream.Timeout(),
	}
}

// longestRequest adds up every wait that a request of the route can meet.
func longestRequest(route *config.Route, cfg *config.Config) time.Duration {
	total := leaseMargin + 2*cfg.Upstreams[route.Upstream].Timeout // for a slot, and for the reply
	for _, l := range cfg.Lookups {
		total += l.Timeout
	}
	for _, f := range route.Filters {
		if f.Kind == config.LimitFilter {
			total += cfg.Limits[f.Name].Delay
		} else if f.OneAtATime != nil {
			total += f.OneAtATime.Wait
		} else if f.Custom != nil {
			total += f.Custom.Timeout
		}
	}
	return total
}

// Check takes no turn: the chain does that, with enclose. A slow upload must not outlast a lease,
// so the body is read first.
func (f *oneAtATime) Check(r *request.Request) refusal.Refusal {
	_, refused := r.Body()
	if !refused.IsSet() {
		_, refused = f.keys(r)
	}
	return refused
}

func (f *oneAtATime) enclose(r *request.Request, rest func() refusal.Refusal) refusal.Refusal {
	keys, refused := f.keys(r)
	if refused.IsSet() {
		return refused
	}
	var linger time.Duration
	for _, key := range keys { // They are sorted, so two requests never wait for each other.
		turn, ok := f.leases.Take(key, f.wait/time.Duration(len(keys)), f.lifetime)
		if !ok {
			return notYourTurn(r)
		}
		defer func() { turn.Leave(linger) }()
	}
	linger = f.linger // as it stays if the rest panics

	r.ForgetLookups() // the request before this one may have changed what they found
	now, refused := f.keys(r)
	switch {
	case refused.IsSet():
	case !slices.Equal(now, keys):
		refused = notYourTurn(r)
	default:
		refused = rest()
	}
	if !shopMayBeWorking(r, refused) {
		linger = 0
	}
	return refused
}

// keys sets values apart from addresses, so that nobody can type another's address.
func (f *oneAtATime) keys(r *request.Request) (keys []lease.Key, _ refusal.Refusal) {
	values, refused := f.by(r)
	if refused.IsSet() { // a bad token too: the shop might accept it, outside its owner's turn
		return nil, refused
	}
	for _, value := range values {
		keys = append(keys, lease.KeyOf(f.name, append([]byte{'='}, value...)))
	}
	if len(keys) > 0 {
		return keys, refusal.None()
	}
	address := r.Address().AsSlice() // or leaving the value out would be a way round the turn
	return []lease.Key{lease.KeyOf(f.name, append([]byte{'@'}, address[:min(8, len(address))]...))}, refusal.None()
}

func notYourTurn(r *request.Request) refusal.Refusal {
	refused := refusal.New(refusal.InProgress, "Another request of yours is still being handled. Please try again.")
	refused.RetryAfter = time.Second
	return refused
}

// shopMayBeWorking counts a 504 too, which is the shop's own proxy giving up on it.
func shopMayBeWorking(r *request.Request, refused refusal.Refusal) bool {
	if refused.IsSet() {
		return refused.Reason == refusal.OutcomeUnknown
	}
	return r.HTTP.Response.StatusCode() == fasthttp.StatusGatewayTimeout
}
