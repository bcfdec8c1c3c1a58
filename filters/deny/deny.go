// Package deny is the filter that refuses every request. It is the smallest example of a filter.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package deny

import (
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// NewSpec describes the filter deny.
func NewSpec(*chain.Parts) (chain.Spec, error) {
	return chain.Spec{
		Kinds: []config.FilterKind{config.DenyFilter},
		Build: func(config.Filter, *config.Route) chain.Step { return chain.Step{Filter: filter{}} },
	}, nil
}

type filter struct{}

func (filter) Serve(*request.Request, chain.Next) refusal.Refusal {
	return refusal.New(refusal.Denied, "")
}

func (filter) Shadow(*request.Request) chain.Verdict {
	return chain.Verdict{Refused: refusal.New(refusal.Denied, "")}
}

func (f filter) Explain(r *request.Request, _ *chain.Explanation) chain.Verdict { return f.Shadow(r) }
