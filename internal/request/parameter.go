package request

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/refusal"
)

// parameter is a field as the query, a form and JSON each spell it. Many shops merge the three,
// each in an order of its own, so a source that reads one of them checks the other two.
type parameter struct {
	label string
	names [][]byte
	path  jsonPath
}

// fieldParameter starts from a query or form name, such as order[sku].
func fieldParameter(label, name string) parameter {
	p := parameter{label: label, names: [][]byte{[]byte(name)}}
	for _, key := range strings.FieldsFunc(strings.ReplaceAll(name, "[]", "[0]"), func(c rune) bool { return c == '[' || c == ']' }) {
		p.path = append(p.path, newJSONStep(key))
	}
	return p
}

// jsonParameter starts from a JSON path, such as order.sku.
func jsonParameter(label, path string) parameter {
	p := parameter{label: label, path: newJSONPath(path)}
	if len(p.path) > 0 {
		p.names = [][]byte{[]byte(path)}
	}
	if first, rest, nested := strings.Cut(path, "."); nested && len(p.path) > 0 {
		p.names = append(p.names, []byte(first+"["+strings.ReplaceAll(rest, ".", "][")+"]"))
	}
	return p
}

// goesBy reports whether some shop takes a field of this name for the parameter.
func (p *parameter) goesBy(key []byte) bool {
	return slices.ContainsFunc(p.names, func(name []byte) bool { return relate(key, name) != unrelated })
}

// sighting is what one part of the request says of a parameter.
type sighting struct {
	value   []byte
	present bool
}

func (p *parameter) inQuery(r *Request) (sighting, refusal.Refusal) {
	if refused := r.parseQuery(); refused.IsSet() {
		return sighting{}, refused
	}
	return p.inFields(r, &r.query)
}

func (p *parameter) inFields(r *Request, f *fields) (sighting, refusal.Refusal) {
	found, repeats, ok := f.find(p.names)
	r.repeats += repeats
	switch {
	case !ok && f == &r.content.form && r.content.problem != "":
		return sighting{}, refusal.New(refusal.BadRequest, r.content.problem)
	case !ok:
		return sighting{}, r.refuseValue(p.label, ambiguous)
	case found == nil:
		return sighting{}, refusal.None()
	}
	return sighting{found.value, true}, refusal.None()
}

func (p *parameter) inJSON(r *Request) (sighting, refusal.Refusal) {
	found, problem := r.content.json.scalar(0, p.path)
	if problem != "" {
		return sighting{}, r.refuseValue(p.label, problem)
	}
	return found, refusal.None()
}

// sightings has the parameter as each part of the request gives it.
type sightings struct{ query, form, json sighting }

// look needs the body decoded first, if the body is to count.
func (p *parameter) look(r *Request, seen *sightings, anyJSON bool) (refused refusal.Refusal) {
	if seen.query, refused = p.inQuery(r); refused.IsSet() {
		return refused
	}
	if seen.form, refused = p.inFields(r, &r.content.form); refused.IsSet() {
		return refused
	}
	// Only an object has members that a shop could merge with the query.
	if r.content.isJSON && (anyJSON || r.content.json.kind(0) == '{') {
		seen.json, refused = p.inJSON(r)
	} else if r.mayHideJSON(anyJSON) {
		r.searchJSON(p, func(field) { refused = refusal.New(refusal.BadRequest, cmp.Or(r.content.problem, invalidJSON)) })
	}
	return refused
}

// mayHideJSON reports whether the body is not valid JSON, and a shop might read it as JSON all the same.
func (r *Request) mayHideJSON(anyType bool) bool {
	c := &r.content
	if !c.decoded || c.isJSON || len(r.body.bytes) == 0 {
		return false
	}
	return c.search.mayBeJSON || anyType && (!c.isForm || c.problem != "" || startsLikeJSON(r.body.bytes))
}

// agree refuses when the parts of the request that have the parameter differ on its value.
func (p *parameter) agree(r *Request, own sighting, seen *sightings) (reading, refusal.Refusal) {
	first := own
	for _, other := range [...]*sighting{&seen.query, &seen.form, &seen.json} {
		switch {
		case !other.present:
		case !first.present:
			first = *other
		case !bytes.Equal(first.value, other.value):
			return reading{}, r.refuseValue(p.label, contradicted)
		}
	}
	if !own.present {
		return reading{stray: first.value}, refusal.None()
	}
	return reading{value: own.value}, refusal.None()
}
