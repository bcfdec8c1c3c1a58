package request

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// What can be wrong with a value, as the end of a sentence that starts with its source.
const (
	ambiguous     = "is given more than once, or in a way that could be read differently."
	contradicted  = "is not the same in the query and in the body."
	wrongShape    = "is not a single value in the expected place."
	wrongPattern  = "does not have the expected form."
	notIdentifier = "must be plain text of at most 255 bytes."
)

// Source reads one value from a request. It is safe for concurrent use.
type Source struct {
	choices []choice
	// label names the source in messages.
	label string
}

// NewSource returns nil when there are no sources.
func NewSource(sources config.Sources) *Source {
	if len(sources) == 0 {
		return nil
	}
	allowsForm := slices.ContainsFunc(sources, func(s config.Source) bool { return s.From.Kind == config.FromForm })
	s := &Source{}
	for _, source := range sources {
		c := choice{Source: source, origin: newOrigin(source.From, allowsForm), label: source.From.String()}
		if source.JWT != nil {
			c.origin = &jwtOrigin{source.JWT, NewSource(config.Sources{source.JWT.From})}
		}
		if source.Default != nil {
			c.defaultValue = []byte(*source.Default)
		}
		s.choices = append(s.choices, c)
		if s.label != "" {
			s.label += " or "
		}
		s.label += c.label
	}
	return s
}

// NewListSource is like NewSource, but the value may also be a JSON array. That is returned as it is written.
func NewListSource(sources config.Sources) *Source {
	s := NewSource(sources)
	for i := range sources {
		switch single := s.choices[i].origin.(type) {
		case *jsonOrigin:
			s.choices[i].origin = jsonListOrigin{single}
		case *graphQLOrigin:
			single.allowsList = true
		}
	}
	return s
}

// Read returns the value of the first source in the list that has one. An empty value is none, and
// a nil Source has none.
func (s *Source) Read(r *Request) (value []byte, ok bool, refused refusal.Refusal) {
	if s == nil {
		return nil, false, refusal.None()
	}
	// The shop may use a value from another part of the request, so a later source in the list must read that too.
	var elsewhere []byte
	for i := range s.choices {
		c := &s.choices[i]
		found, refused := c.origin.read(r)
		if refused.IsSet() {
			return nil, false, refused
		}
		if len(elsewhere) == 0 {
			elsewhere = found.elsewhere
		} else if bytes.Equal(elsewhere, found.value) {
			elsewhere = nil
		}
		if value, ok = c.clean(found.value); !ok {
			return nil, false, refuseValue(c.label, wrongPattern)
		}
		if len(value) > 0 {
			break
		}
	}
	if len(elsewhere) > 0 {
		return nil, false, refuseValue(s.label, contradicted)
	}
	return value, len(value) > 0, refusal.None()
}

// One is like Values, but refuses a request that can be read in several ways.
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

// Known is like Read, but runs no lookup. It finds a value that needs one only if the lookup has already run.
func (s *Source) Known(r *Request) ([]byte, bool) {
	buyer := r.buyer
	r.lookups.disabled, r.lookups.needed = true, false
	value, ok, _ := s.Read(r)
	if r.lookups.needed {
		r.buyer = buyer
	}
	r.lookups.disabled = false
	return value, ok
}

// ReadWith is like Read, without a request: find returns the value at each origin. A value that fails its pattern
// counts as none.
func (s *Source) ReadWith(find func(config.Origin) (string, error)) (string, error) {
	for i := range s.choices {
		found, err := find(s.choices[i].From)
		if err != nil {
			return "", err
		}
		if value, _ := s.choices[i].clean([]byte(found)); len(value) > 0 {
			return string(value), nil
		}
	}
	return "", nil
}

// maxValues bounds how many keys of a limit or a lock one request can take.
const maxValues = 4

// Values is like Read, for a caller that can act on several values. If a header, a cookie or a field could be read in
// several ways, it returns all the values, sorted. It refuses if they cannot be listed, or if one fails its pattern.
func (s *Source) Values(r *Request) ([][]byte, refusal.Refusal) {
	values, refused := s.One(r)
	if refused.Reason != refusal.BadRequest {
		return values, refused
	}
	values, ok := s.appendValues(nil, r, true)
	if !ok || len(values) > maxValues {
		return nil, refused
	}
	slices.SortFunc(values, bytes.Compare)
	return values, refusal.None()
}

func (s *Source) appendValues(values [][]byte, r *Request, followBuyer bool) (_ [][]byte, ok bool) {
	for i := range s.choices {
		c, fits := &s.choices[i], true
		add := func(raw []byte) {
			value, ok := c.clean(raw)
			fits = fits && ok
			if len(value) > 0 && len(values) <= maxValues && !slices.ContainsFunc(values, func(known []byte) bool { return bytes.Equal(known, value) }) {
				values = append(values, value)
			}
		}
		found, refused := c.origin.read(r)
		if !refused.IsSet() && len(found.elsewhere) == 0 {
			add(found.value)
			if value, _ := c.clean(found.value); !fits || len(value) > 0 {
				return values, fits
			}
			continue
		}
		switch c.origin.(type) {
		case buyerOrigin:
			if !followBuyer {
				return nil, false
			}
			buyers, ok := r.buyerSource.appendValues(nil, r, false)
			fits = ok && len(buyers) > 0 && len(buyers) <= maxValues
			for _, buyer := range buyers {
				fits = fits && isIdentifier(buyer)
				add(buyer)
			}
		case *queryOrigin, *formOrigin, *jsonOrigin:
			if r.parseQuery().IsSet() || c.searchBody(r).IsSet() || c.eachCandidate(r, add) {
				return nil, false
			}
		case *headerOrigin, *cookieOrigin:
			if c.eachCandidate(r, add) {
				return nil, false
			}
		default:
			fits = false
		}
		if !fits {
			return nil, false
		}
	}
	return values, true
}

// Identifier reads a value that is fit to be stored and logged, or nil for none.
func (s *Source) Identifier(r *Request) ([]byte, refusal.Refusal) {
	value, ok, refused := s.Read(r)
	if !ok {
		return nil, refused
	}
	if !isIdentifier(value) {
		return nil, refuseValue(s.label, notIdentifier)
	}
	return value, refusal.None()
}

func isIdentifier(value []byte) bool { return len(value) <= maxIdentifier && isPlainText(value) }

func isPlainText(value []byte) bool {
	for i := 0; i < len(value); {
		if c := value[i]; ' ' <= c && c <= '~' {
			i++
			continue
		}
		c, size := utf8.DecodeRune(value[i:])
		if size == 1 || unicode.IsControl(c) {
			return false
		}
		i += size
	}
	return true
}

// refuseValue names the source, and never repeats what the client sent.
func refuseValue(label, problem string) refusal.Refusal {
	return refusal.New(refusal.BadRequest, "The value of "+label+" "+problem)
}

// refuseJSON refuses a JSON path that does not lead to one value.
func refuseJSON(label string, problem strict.Problem) refusal.Refusal {
	if problem == strict.Ambiguous {
		return refuseValue(label, ambiguous)
	}
	return refuseValue(label, wrongShape)
}

// String names the sources as the config does.
func (s *Source) String() string {
	if s == nil {
		return ""
	}
	return s.label
}
