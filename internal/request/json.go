package request

import "github.com/stockgate/stockgate/internal/refusal"

// jsonOrigin is the source json:PATH. It reads the body whatever its Content-Type, as many shops do.
type jsonOrigin struct {
	parameter
	// takesForm is set when the list also has a form: source, so that a form is no mistake.
	takesForm bool
}

func (o *jsonOrigin) read(r *Request) (reading, refusal.Refusal) {
	if refused := r.decodeJSON(o.takesForm); refused.IsSet() {
		return reading{}, refused
	}
	var seen sightings
	if refused := o.look(r, &seen, true); refused.IsSet() {
		return reading{}, refused
	}
	return o.agree(r, seen.json, &seen)
}
