package request

import (
	"bytes"
	"cmp"

	"github.com/stockgate/stockgate/internal/config"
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

// partValues has the parameter's value in each part of the request.
type partValues struct{ query, form, json strict.Value }

// readParts fills parts. It looks at the body only if that is already decoded.
func (p *parameter) readParts(r *Request, parts *partValues, anyType bool) (refused refusal.Refusal) {
	if parts.query, refused = p.inQuery(r); refused.IsSet() {
		return refused
	}
	if parts.form, refused = p.inFields(r, &r.content.Form); refused.IsSet() {
		return refused
	}
	// Only an object has members that a shop could merge with the query.
	if r.content.IsJSON && (anyType || r.content.JSON.IsObject()) {
		parts.json, refused = p.inJSON(r)
	} else if r.content.MayHideJSON(anyType) {
		r.content.SearchJSON(&p.Parameter, func(strict.Field) {
			refused = refusal.New(refusal.BadRequest, cmp.Or(r.content.Problem, strict.InvalidJSON))
		})
	}
	return refused
}

// agreedValue returns own, the value in the source's own part. It refuses if two parts have different values.
func (p *parameter) agreedValue(own strict.Value, parts *partValues) (originValue, refusal.Refusal) {
	first := own
	for _, other := range [...]*strict.Value{&parts.query, &parts.form, &parts.json} {
		switch {
		case !other.Present:
		case !first.Present:
			first = *other
		case !bytes.Equal(first.Text, other.Text):
			return originValue{}, refuseValue(p.label, contradicted)
		}
	}
	if !own.Present {
		return originValue{elsewhere: first.Text}, refusal.None()
	}
	return originValue{value: own.Text}, refusal.None()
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

// queryOrigin is the source query:NAME.
type queryOrigin struct{ parameter }

func (o *queryOrigin) read(r *Request) (originValue, refusal.Refusal) {
	// An upload whose type has no fields is not read, so that it can still be streamed.
	if r.parsedHeaders().MayHaveFields() {
		if refused := r.searchBody(); refused.IsSet() {
			return originValue{}, refused
		}
	}
	var parts partValues
	if refused := o.readParts(r, &parts, false); refused.IsSet() {
		return originValue{}, refused
	}
	return o.agreedValue(parts.query, &parts)
}

// formOrigin is the source form:NAME, of a URL-encoded or a multipart body.
type formOrigin struct{ parameter }

func (o *formOrigin) read(r *Request) (originValue, refusal.Refusal) {
	if refused := r.decodeBody(); refused.IsSet() {
		return originValue{}, refused
	}
	if len(r.body.bytes) > 0 && !r.content.IsForm && !r.content.IsJSON {
		return originValue{}, refusal.New(refusal.BadRequest, "The body is not a form.")
	}
	var parts partValues
	if refused := o.readParts(r, &parts, false); refused.IsSet() {
		return originValue{}, refused
	}
	return o.agreedValue(parts.form, &parts)
}

// jsonOrigin is the source json:PATH. It reads the body whatever its Content-Type, as many shops do.
type jsonOrigin struct {
	parameter
	// allowsForm is set if the list also has a form: source, so that a form body is not an error.
	allowsForm bool
}

func (o *jsonOrigin) read(r *Request) (originValue, refusal.Refusal) {
	if refused := r.decodeJSON(o.allowsForm); refused.IsSet() {
		return originValue{}, refused
	}
	// Most orders have nothing but the JSON, so no other part can contradict it.
	if r.content.IsJSON && len(r.content.Form.All()) == 0 && !r.parseQuery().IsSet() && len(r.query.All()) == 0 {
		if found, problem := r.content.JSON.Scalar(strict.Root, o.Path); problem == strict.NoProblem {
			return originValue{value: found.Text}, refusal.None()
		}
	}
	var parts partValues
	if refused := o.readParts(r, &parts, true); refused.IsSet() {
		return originValue{}, refused
	}
	return o.agreedValue(parts.json, &parts)
}

// jsonListOrigin is a jsonOrigin that also accepts an array.
type jsonListOrigin struct{ *jsonOrigin }

func (o jsonListOrigin) read(r *Request) (originValue, refusal.Refusal) {
	if refused := r.decodeJSON(o.allowsForm); refused.IsSet() {
		return originValue{}, refused
	}
	if !r.content.IsJSON {
		return o.jsonOrigin.read(r)
	}
	array, ok, _ := r.content.JSON.Array(o.Path)
	if !ok {
		return o.jsonOrigin.read(r)
	}
	if refused := o.checkOnlyInJSON(r); refused.IsSet() {
		return originValue{}, refused
	}
	return originValue{value: r.content.JSON.Raw(array)}, refusal.None()
}

func (v *partValues) in(kind config.SourceKind) strict.Value {
	if kind == config.FromQuery {
		return v.query
	}
	if kind == config.FromForm {
		return v.form
	}
	return v.json
}
