package metrics

import (
	"sync/atomic"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Kind is a class of requests with its own bound on requests in flight, so that no class can crowd out another.
type Kind uint8

// The kinds.
const (
	Ordinary Kind = iota
	Order
	Priority
	Own
	kinds
)

func (k Kind) String() string { return [kinds]string{"ordinary", "order", "priority", "own"}[k] }

// Load counts the requests that a gateway is handling, and those that it has shed.
type Load struct {
	inFlight [kinds]atomic.Int64
	shed     [refusal.Overloads]atomic.Uint64
}

// InFlight returns the count of a kind's requests that are being handled. request.Admission updates it.
func (l *Load) InFlight(k Kind) *atomic.Int64 { return &l.inFlight[k] }

// CountShed records one request that was shed.
func (l *Load) CountShed(cause refusal.Overload) { l.shed[cause].Add(1) }

func (l *Load) expose(s Scrape) {
	inFlight := s.Gauge("in_flight", "Requests that count against server.max_in_flight.", "kind")
	for k := range kinds {
		inFlight(float64(l.inFlight[k].Load()), k.String())
	}
	shed := s.Counter("shed_total", "Requests answered busy under overload, by cause.", "cause")
	for cause := refusal.NotShed + 1; cause < refusal.Overloads; cause++ {
		shed(float64(l.shed[cause].Load()), cause.String())
	}
}
