package request

import (
	"bytes"

	"github.com/stockgate/stockgate/internal/refusal"
)

// queryOrigin is the source query:NAME.
type queryOrigin struct{ parameter }

func (o *queryOrigin) read(r *Request) (reading, refusal.Refusal) {
	// An upload of another type has no fields, and is left to stream.
	if contentType, ok := r.header("Content-Type"); !ok || mediaOf(contentType) != opaqueMedia {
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

// parseQuery works on the raw target, since that is what the shop receives.
func (r *Request) parseQuery() refusal.Refusal {
	if r.query.parsed {
		return refusal.None()
	}
	target := r.HTTP.Request.Header.RequestURI()
	if mark := bytes.IndexByte(target, '?'); mark >= 0 {
		// No client sends a fragment, and servers differ on whether one ends the query.
		query, fragment := target[mark+1:], bytes.IndexByte(target, '#') >= 0
		if !r.addURLEncoded(&r.query, query, fragment) {
			return refusal.New(refusal.BadRequest, "The query has too many fields.")
		}
		if fragment {
			query, _, _ = bytes.Cut(query, []byte("#"))
			r.addURLEncoded(&r.query, query, true)
		}
	}
	r.query.parsed = true
	return refusal.None()
}
