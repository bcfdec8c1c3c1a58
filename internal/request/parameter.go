package request

import (
	"bytes"
	"cmp"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// parameter is a field that the query, a form or JSON may have. Many shops merge the three, each in an order of its
// own, so a source that reads one of them checks the other two.
type parameter struct {
	strict.Parameter
	label string
}

func (p *parameter) inQuery(r *Request) (strict.Value, refusal.Refusal) {
	if refused := r.parseQuery(); refused.IsSet() {
		return strict.Value{}, refused
	}
	return p.inFields(r, &r.query)
}

func (p *parameter) inFields(r *Request, f *strict.Fields) (strict.Value, refusal.Refusal) {
	found, repeats, ok := f.Find(&p.Parameter)
	r.repeats += repeats
	switch {
	case !ok && f == &r.content.Form && r.content.Problem != "":
		return strict.Value{}, refusal.New(refusal.BadRequest, r.content.Problem)
	case !ok:
		return strict.Value{}, refuseValue(p.label, ambiguous)
	case found == nil:
		return strict.Value{}, refusal.None()
	}
	return strict.Value{Text: found.Value, Present: true}, refusal.None()
}

func (p *parameter) inJSON(r *Request) (strict.Value, refusal.Refusal) {
	found, problem := r.content.JSON.Scalar(strict.Root, p.Path)
	if problem != strict.NoProblem {
		return strict.Value{}, refuseJSON(p.label, problem)
	}
	return found, refusal.None()
}

// sightings has the parameter as each part of the request gives it.
type sightings struct{ query, form, json strict.Value }

// look needs the body decoded first, if the body is to count.
func (p *parameter) look(r *Request, seen *sightings, anyJSON bool) (refused refusal.Refusal) {
	if seen.query, refused = p.inQuery(r); refused.IsSet() {
		return refused
	}
	if seen.form, refused = p.inFields(r, &r.content.Form); refused.IsSet() {
		return refused
	}
	// Only an object has members that a shop could merge with the query.
	if r.content.IsJSON && (anyJSON || r.content.JSON.IsObject()) {
		seen.json, refused = p.inJSON(r)
	} else if r.content.MayHideJSON(anyJSON) {
		r.content.SearchJSON(&p.Parameter, func(strict.Field) {
			refused = refusal.New(refusal.BadRequest, cmp.Or(r.content.Problem, strict.InvalidJSON))
		})
	}
	return refused
}

// agree refuses when the parts of the request that have the parameter differ on its value.
func (p *parameter) agree(r *Request, own strict.Value, seen *sightings) (reading, refusal.Refusal) {
	first := own
	for _, other := range [...]*strict.Value{&seen.query, &seen.form, &seen.json} {
		switch {
		case !other.Present:
		case !first.Present:
			first = *other
		case !bytes.Equal(first.Text, other.Text):
			return reading{}, refuseValue(p.label, contradicted)
		}
	}
	if !own.Present {
		return reading{stray: first.Text}, refusal.None()
	}
	return reading{value: own.Text}, refusal.None()
}

// checkOnlyInJSON refuses a request whose query or form has the parameter too. An array cannot be compared with those.
func (p *parameter) checkOnlyInJSON(r *Request) refusal.Refusal {
	if refused := r.parseQuery(); refused.IsSet() {
		return refused
	}
	for _, fields := range [...]*strict.Fields{&r.query, &r.content.Form} {
		if found, _, ok := fields.Find(&p.Parameter); !ok || found != nil {
			return refuseValue(p.label, contradicted)
		}
	}
	return refusal.None()
}
