package request

import (
	"bytes"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// What can be wrong with a value, as the end of a sentence that starts with its source.
const (
	ambiguous     = "is given more than once, or in a way that could be read differently."
	contradicted  = "is not the same in the query and in the body."
	misshapen     = "is not a single value in the expected place."
	wrongPattern  = "does not have the expected form."
	notIdentifier = "must be plain text of at most 255 bytes."
)

// Source reads one value from a request. It is safe for concurrent use.
type Source struct {
	choices []choice
	// label names the source in messages.
	label string
}

// choice is one entry of a list of sources.
type choice struct {
	config.Source
	origin   origin
	label    string
	fallback []byte
}

// origin is one kind of place that a value can be in.
type origin interface {
	read(r *Request) (reading, refusal.Refusal)
}

// reading is what an origin found. An empty value counts as none.
type reading struct {
	value []byte
	// stray is the same field's value in another part of the request, when this part has none.
	stray []byte
}

// NewSource returns nil when there are no sources.
func NewSource(sources config.Sources) *Source {
	if len(sources) == 0 {
		return nil
	}
	takesForm := slices.ContainsFunc(sources, func(s config.Source) bool { return s.From.Kind == config.FromForm })
	s := &Source{}
	for _, source := range sources {
		c := choice{Source: source, origin: newOrigin(source.From, takesForm), label: source.From.String()}
		if source.JWT != nil {
			c.origin = &jwtOrigin{source.JWT, NewSource(config.Sources{source.JWT.From})}
		}
		if source.Default != nil {
			c.fallback = []byte(*source.Default)
		}
		s.choices = append(s.choices, c)
		if s.label != "" {
			s.label += " or "
		}
		s.label += c.label
	}
	return s
}

func newOrigin(from config.Origin, takesForm bool) origin {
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
		return &jsonOrigin{parameter{strict.JSONParameter(from.Name), label}, takesForm}
	case config.FromLine:
		return &lineOrigin{label, strict.NewJSONPath(from.Name)}
	case config.FromBody:
		return replyBodyOrigin{}
	case config.FromLookup:
		name, field := from.Lookup()
		return &lookupOrigin{name, field}
	}
	panic("request: the config let through a source of unknown kind " + string(from.Kind))
}

// Read returns the value of the first source in the list that has one. An empty value is none, and
// a nil Source has none.
func (s *Source) Read(r *Request) (value []byte, ok bool, refused refusal.Refusal) {
	if s == nil {
		return nil, false, refusal.None()
	}
	// The shop may take a stray for the value, so a later source in the list has to read it too.
	var stray []byte
	for i := range s.choices {
		c := &s.choices[i]
		found, refused := c.origin.read(r)
		if refused.IsSet() {
			return nil, false, refused
		}
		if len(stray) == 0 {
			stray = found.stray
		} else if bytes.Equal(stray, found.value) {
			stray = nil
		}
		if value, ok = c.clean(found.value); !ok {
			return nil, false, refuseValue(c.label, wrongPattern)
		}
		if len(value) > 0 {
			break
		}
	}
	if len(stray) > 0 {
		return nil, false, refuseValue(s.label, contradicted)
	}
	return value, len(value) > 0, refusal.None()
}

// One is Values for a caller that needs the only reading.
func (s *Source) One(r *Request) ([][]byte, refusal.Refusal) {
	value, ok, refused := s.Read(r)
	if !ok {
		return nil, refused
	}
	r.oneValue[0] = value
	return r.oneValue[:], refusal.None()
}

// IdentifierFrom returns the first value from find that passes its source's pattern and is plain text of at most
// 255 bytes. It serves to read something other than a request.
func (s *Source) IdentifierFrom(find func(*config.Source) []byte) (value []byte, ok bool) {
	if s == nil {
		return nil, false
	}
	for i := range s.choices {
		c := &s.choices[i]
		if value, _ = c.clean(find(&c.Source)); len(value) > 0 && isIdentifier(value) {
			return value, true
		}
	}
	return nil, false
}

// clean applies the long form's steps. It reports false for a value that fails its pattern.
func (c *choice) clean(value []byte) ([]byte, bool) {
	if len(value) == 0 {
		return c.fallback, true
	}
	if c.Strip != nil && c.Strip.Match(value) {
		value = c.Strip.ReplaceAll(value, nil)
	}
	if c.Pattern != nil {
		groups := c.Pattern.FindSubmatch(value)
		if groups == nil {
			return nil, false
		}
		value = groups[min(1, len(groups)-1)]
	}
	if c.Lower {
		value = bytes.ToLower(value)
	}
	for _, absent := range c.Absent {
		if string(value) == absent {
			return c.fallback, true
		}
	}
	if len(value) == 0 {
		return c.fallback, true
	}
	return value, true
}

// refuseValue names the source, and never repeats what the client sent.
func refuseValue(label, problem string) refusal.Refusal {
	return refusal.New(refusal.BadRequest, "The value of "+label+" "+problem)
}

// refuseJSON is refuseValue for a JSON path that does not lead to one value.
func refuseJSON(label string, problem strict.Problem) refusal.Refusal {
	if problem == strict.Ambiguous {
		return refuseValue(label, ambiguous)
	}
	return refuseValue(label, misshapen)
}
