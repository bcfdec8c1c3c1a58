// Package remember is the filter remember. It keeps rows from the shop's reply, for a lookup on a later request that
// names only their key.
//
// Start with filter.Serve. Package lookup reads the rows, and package remembered stores them.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package remember

import (
	"fmt"
	"strings"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/lookup"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/remembered"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/shopreply"
)

type filter struct {
	name    string
	config  *config.Remember
	lookups *lookup.Set
}

// NewSpec describes the filter remember.
func NewSpec(parts *chain.Parts) (chain.Spec, error) {
	build := func(f config.Filter, _ *config.Route) chain.Step {
		return chain.Step{
			Filter:      &filter{name: f.Name, config: parts.Config.Lookups[f.Name].Remember, lookups: parts.Lookups},
			LongestWait: remembered.LedgerWait,
			Unskippable: true, // an ordinary order needs its rows too, to show that it is one
		}
	}
	return chain.Spec{Kinds: []config.FilterKind{config.RememberFilter}, Build: build}, nil
}

// Serve holds the reply back until the rows are stored, since the buyer's next request may go to another gateway.
func (f *filter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	keep := f.lookups.Remember(r, f.name)
	r.NeedsReply = true
	refused := next.Serve(r)
	if !refused.IsSet() {
		keep(shopreply.New(&r.HTTP.Response))
	}
	return refused
}

func (f *filter) Shadow(*request.Request) chain.Verdict { return chain.Verdict{} }

func (f *filter) Explain(*request.Request, *chain.Explanation) chain.Verdict {
	return chain.Verdict{Does: fmt.Sprintf("keeps %s from the reply for %s, under its %s",
		strings.Join(f.config.Fields, ", "), f.config.For, request.NewSource(f.config.Key))}
}
