package chain

import (
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// Guard lets one filter package put other packages' filters in front of its own work. Make it in Spec.Link.
// The zero Guard has no filters.
type Guard struct{ steps []Step }

// NewGuard builds the filters of a route that is not in the file. None of them may skip, because there is no shop to skip to.
func NewGuard(route *config.Route, specs []Spec) Guard { return Guard{buildSteps(route, specs)} }

// Serve calls work, unless a filter refuses the request or answers it.
func (g Guard) Serve(r *request.Request, work func() refusal.Refusal) refusal.Refusal {
	if len(g.steps) == 0 {
		return work()
	}
	return run(r, append(slices.Clip(g.steps), Step{Filter: lastStep(work)}), nil)
}

// lastStep ends a guard's filters. A guard is never in shadow and never explained.
type lastStep func() refusal.Refusal

func (work lastStep) Serve(*request.Request, Next) refusal.Refusal { return work() }
func (lastStep) Shadow(*request.Request) Verdict                   { return Verdict{} }
func (lastStep) Explain(*request.Request, *Explanation) Verdict    { return Verdict{} }
