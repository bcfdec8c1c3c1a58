package request

import (
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// lineOrigin is the source line:FIELD, a field of the order line that is being read.
type lineOrigin struct {
	label string
	path  strict.JSONPath
}

func (o *lineOrigin) read(r *Request) (reading, refusal.Refusal) {
	if rows := r.lookups.lines; rows != nil {
		return r.readField(rows, r.lookups.line, o.label[len("line:"):])
	}
	if r.line == 0 {
		return reading{}, refusal.None()
	}
	found, problem := r.content.JSON.Scalar(r.line, o.path)
	if problem != strict.NoProblem {
		return reading{}, refuseJSON(o.label, problem)
	}
	return reading{value: found.Text}, refusal.None()
}

// addRows reads a line from each row of the order's lookup.
func (o *Order) addRows(r *Request) refusal.Refusal {
	rows, refused := r.Lookup(o.config.Lines.Name)
	if refused.IsSet() {
		return refused
	}
	if rows == nil && r.buyer.id == nil && r.buyer.refused.Reason == refusal.NoBuyer { // a cart that is found by its buyer
		_, refused = r.Buyer()
		return refused
	}
	count := 0
	if rows != nil {
		var err error
		if count, err = rows.Len(); err != nil {
			return r.RefuseLookup()
		}
	}
	// An empty cart must not pass as an ordinary order: the shop may find one where the lookup did not.
	if count == 0 {
		return refusal.New(refusal.BadRequest, "There is nothing to order. If you have just ordered, look at your orders.")
	}
	r.lookups.lines = rows
	for r.lookups.line = 0; r.lookups.line < count && !refused.IsSet(); r.lookups.line++ {
		refused = o.addLine(r)
	}
	r.lookups.lines = nil
	return refused
}
