package request

import "bytes"

// queryOrigin is the source query:NAME.
type queryOrigin struct{ parameter }

func (o *queryOrigin) read(r *Request) (reading, *Refusal) {
	// An upload of another type has no fields, and is left to stream.
	if contentType, ok := r.header("Content-Type"); !ok || mediaOf(contentType) != opaqueMedia {
		if refusal := r.searchBody(); refusal != nil {
			return reading{}, refusal
		}
	}
	var seen sightings
	if refusal := o.look(r, &seen, false); refusal != nil {
		return reading{}, refusal
	}
	return o.agree(r, seen.query, &seen)
}

// parseQuery works on the raw target, since that is what the shop receives.
func (r *Request) parseQuery() *Refusal {
	if r.query.parsed {
		return nil
	}
	target := r.HTTP.Request.Header.RequestURI()
	if mark := bytes.IndexByte(target, '?'); mark >= 0 {
		// No client sends a fragment, and servers differ on whether one ends the query.
		query, fragment := target[mark+1:], bytes.IndexByte(target, '#') >= 0
		if !r.addURLEncoded(&r.query, query, fragment) {
			return r.Refuse(BadRequest, "The query has too many fields.")
		}
		if fragment {
			query, _, _ = bytes.Cut(query, []byte("#"))
			r.addURLEncoded(&r.query, query, true)
		}
	}
	r.query.parsed = true
	return nil
}
