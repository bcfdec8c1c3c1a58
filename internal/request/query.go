package request

import "github.com/stockgate/stockgate/internal/refusal"

// queryOrigin is the source query:NAME.
type queryOrigin struct{ parameter }

func (o *queryOrigin) read(r *Request) (reading, refusal.Refusal) {
	// An upload of another type has no fields, and is left to stream.
	if r.parsedHeaders().MayHaveFields() {
		if refused := r.searchBody(); refused.IsSet() {
			return reading{}, refused
		}
	}
	var seen sightings
	if refused := o.look(r, &seen, false); refused.IsSet() {
		return reading{}, refused
	}
	return o.agree(r, seen.query, &seen)
}
