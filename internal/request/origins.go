package request

import "github.com/stockgate/stockgate/internal/refusal"

// headerOrigin is the source header:NAME.
type headerOrigin struct{ label, name string }

func (o *headerOrigin) read(r *Request) (reading, refusal.Refusal) {
	value, repeats, ok := r.parsedHeaders().Find(o.name)
	r.repeats += repeats
	if !ok {
		return reading{}, refuseValue(o.label, ambiguous)
	}
	return reading{value: value}, refusal.None()
}

// cookieOrigin is the source cookie:NAME.
type cookieOrigin struct {
	label string
	name  []byte
}

func (o *cookieOrigin) read(r *Request) (reading, refusal.Refusal) {
	value, ok := r.parsedHeaders().Cookie(o.name)
	if !ok {
		return reading{}, refuseValue(o.label, ambiguous)
	}
	return reading{value: value}, refusal.None()
}

// replyBodyOrigin is the source body. It means the body of the shop's reply, so a request has no value for it.
type replyBodyOrigin struct{}

func (replyBodyOrigin) read(*Request) (reading, refusal.Refusal) { return reading{}, refusal.None() }
