package request

import "github.com/stockgate/stockgate/internal/refusal"

// formOrigin is the source form:NAME, of a URL-encoded or a multipart body.
type formOrigin struct{ parameter }

func (o *formOrigin) read(r *Request) (reading, refusal.Refusal) {
	if refused := r.decodeBody(); refused.IsSet() {
		return reading{}, refused
	}
	if len(r.body.bytes) > 0 && !r.content.IsForm && !r.content.IsJSON {
		return reading{}, refusal.New(refusal.BadRequest, "The body is not a form.")
	}
	var seen sightings
	if refused := o.look(r, &seen, false); refused.IsSet() {
		return reading{}, refused
	}
	return o.agree(r, seen.form, &seen)
}
