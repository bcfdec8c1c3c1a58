package request

import (
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// origin is one kind of place that a value can be in.
type origin interface {
	read(r *Request) (originValue, refusal.Refusal)
}

// originValue is what an origin found. An empty value counts as none.
type originValue struct {
	value []byte
	// elsewhere is the same field's value in another part of the request, when this part has none.
	elsewhere []byte
}

func newOrigin(from config.Origin, allowsForm bool) origin {
	label := from.String()
	switch from.Kind {
	case config.FromIP:
		return addressOrigin{}
	case config.FromBuyer:
		return buyerOrigin{}
	case config.FromHeader:
		return &headerOrigin{label, from.Name}
	case config.FromCookie:
		return &cookieOrigin{label, []byte(from.Name)}
	case config.FromQuery:
		return &queryOrigin{parameter{strict.FieldParameter(from.Name), label}}
	case config.FromForm:
		return &formOrigin{parameter{strict.FieldParameter(from.Name), label}}
	case config.FromPath:
		return pathOrigin(from.Name)
	case config.FromJSON:
		return &jsonOrigin{parameter{strict.JSONParameter(from.Name), label}, allowsForm}
	case config.FromGraphQL:
		return newGraphQLOrigin(label, from.Name)
	case config.FromLine:
		return &lineOrigin{label, strict.NewJSONPath(from.Name), parameter{strict.ElementParameter(from.Name), label}}
	case config.FromBody:
		return replyBodyOrigin{}
	case config.FromLookup:
		name, field := from.Lookup()
		return &lookupOrigin{name, field}
	}
	panic("request: the config let through a source of unknown kind " + string(from.Kind))
}

// headerOrigin is the source header:NAME.
type headerOrigin struct{ label, name string }

func (o *headerOrigin) read(r *Request) (originValue, refusal.Refusal) {
	value, repeats, ok := r.parsedHeaders().Find(o.name)
	r.repeats += repeats
	if !ok {
		return originValue{}, refuseValue(o.label, ambiguous)
	}
	return originValue{value: value}, refusal.None()
}

// cookieOrigin is the source cookie:NAME.
type cookieOrigin struct {
	label string
	name  []byte
}

func (o *cookieOrigin) read(r *Request) (originValue, refusal.Refusal) {
	value, ok := r.parsedHeaders().Cookie(o.name)
	if !ok {
		return originValue{}, refuseValue(o.label, ambiguous)
	}
	return originValue{value: value}, refusal.None()
}

// replyBodyOrigin is the source body. It means the body of the shop's reply, so a request has no value for it.
type replyBodyOrigin struct{}

func (replyBodyOrigin) read(*Request) (originValue, refusal.Refusal) {
	return originValue{}, refusal.None()
}

// pathOrigin is the source path:NAME.
type pathOrigin string

func (name pathOrigin) read(r *Request) (originValue, refusal.Refusal) {
	for _, f := range r.pathValues {
		if string(f.Name) == string(name) {
			return originValue{value: f.Value}, refusal.None()
		}
	}
	return originValue{}, refusal.None()
}

// lineOrigin is the source line:FIELD, a field of the order line that is being read.
type lineOrigin struct {
	label string
	path  strict.JSONPath
	field parameter
}

func (o *lineOrigin) read(r *Request) (originValue, refusal.Refusal) {
	if rows := r.lookups.lineRows; rows != nil {
		return r.readField(rows, r.lookups.lineRow, o.label[len("line:"):])
	}
	if r.lineFields != nil {
		found, refused := o.field.inFields(r, r.lineFields)
		return originValue{value: found.Text}, refused
	}
	if r.lineJSON == nil {
		return originValue{}, refusal.None()
	}
	found, problem := r.lineJSON.Scalar(r.lineNode, o.path)
	if problem != strict.NoProblem {
		return originValue{}, refuseJSON(o.label, problem)
	}
	return originValue{value: found.Text}, refusal.None()
}
