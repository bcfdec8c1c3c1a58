package stock

import (
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// checkFilter refuses from memory what the filter stock would refuse, and takes nothing.
type checkFilter struct {
	saleOrder
	likelySKU *request.Source
}

func (f *checkFilter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	switch verdict := f.Shadow(r); {
	case r.Form.RepeatOf != "": // the filter stock answers it
	case verdict.Refused.IsSet():
		return verdict.Refused
	case verdict.Skips:
		return next.Skip(r)
	}
	return next.Serve(r)
}

func (f *checkFilter) Shadow(r *request.Request) chain.Verdict {
	if refused := f.refuseLikely(r); refused.IsSet() {
		return chain.Verdict{Refused: refused}
	}
	var wants [usualLines]stock.Want
	attempt, refused := f.read(r, wants[:0])
	if refused.IsSet() {
		return chain.Verdict{Refused: refused}
	}
	if len(attempt.Wants) == 0 {
		return chain.Verdict{Skips: true} // the later filters are only for the sale
	}
	if reason := f.stock.Check(attempt); reason != "" && !f.passesAfterEnd(attempt, reason) {
		return chain.Verdict{Refused: f.refuse(attempt, reason)}
	}
	return chain.Verdict{}
}

// refuseLikely spares the shop a costly lookup for each loser. A guess can only refuse, so one that is forged, missing
// or unreadable gains nothing: the order is then read in full.
func (f *checkFilter) refuseLikely(r *request.Request) refusal.Refusal {
	sku, _, _ := f.likelySKU.Read(r)
	caches := f.caches[string(sku)]
	if caches == nil || r.Form.RepeatOf != "" {
		return refusal.None()
	}
	now := f.stock.Now()
	if f.isOrdinary(caches, now) {
		return refusal.None()
	}
	cache, _ := stock.Current(caches, now)
	return f.refuseAnybody(r, []stock.Want{{Cache: cache, Quantity: 1}})
}
