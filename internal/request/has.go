package request

import (
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// Has is a match's list of sources that must each yield a value. It is safe for concurrent use.
type Has struct{ choices []choice }

// NewHas returns nil when there are no sources.
func NewHas(sources config.Sources) *Has {
	if len(sources) == 0 {
		return nil
	}
	h := &Has{choices: NewSource(sources).choices}
	// Those that leave the body alone come first: if one of them fails, an upload can still stream.
	cost := func(c choice) int {
		return slices.Index([]config.SourceKind{config.FromQuery, config.FromForm, config.FromJSON}, c.From.Kind)
	}
	slices.SortStableFunc(h.choices, func(a, b choice) int { return cost(a) - cost(b) })
	return h
}

// Match reports whether any reading of the request yields all the values. If that is not the only
// reading, or a part that matters cannot be read, doubt is the refusal that a guard has to give.
func (h *Has) Match(r *Request) (matches bool, doubt refusal.Refusal) {
	for i := range h.choices {
		matches, refused := h.choices[i].match(r)
		if !matches {
			return false, refusal.None()
		}
		if refused.IsSet() && doubt.Reason == "" {
			doubt = refused
		}
	}
	return true, doubt
}

// LostBody refuses a request whose body broke off or found no room while it was read.
func (r *Request) LostBody() refusal.Refusal {
	if r.body.failure == "" || r.body.failure == refusal.TooLarge {
		return refusal.None()
	}
	_, refused := r.Body()
	return refused
}

func (c *choice) yields(value []byte) bool {
	value, _ = c.clean(value)
	return len(value) > 0
}

// parameter returns nil for a source that is not a field of the query or the body.
func (c *choice) parameter() *parameter {
	switch o := c.origin.(type) {
	case *queryOrigin:
		return &o.parameter
	case *formOrigin:
		return &o.parameter
	case *jsonOrigin:
		return &o.parameter
	}
	return nil
}

func (c *choice) match(r *Request) (matches bool, doubt refusal.Refusal) {
	repeats := r.repeats
	if p := c.parameter(); p != nil {
		matches, doubt = c.matchParameter(r, p)
	} else if found, refused := c.origin.read(r); !refused.IsSet() {
		matches = c.yields(found.value)
	} else {
		matches, doubt = c.mayYield(r), refused
	}
	if !matches && r.repeats > repeats && c.mayYield(r) { // the repeats may match once they are joined
		return true, refuseValue(c.label, ambiguous)
	}
	return matches, doubt
}

// mayYield reports whether any reading of an ambiguous request gives the source a value.
func (c *choice) mayYield(r *Request) (found bool) {
	unknown := c.eachCandidate(r, func(value []byte) { found = found || c.yields(value) })
	return found || unknown
}

func (c *choice) matchParameter(r *Request, p *parameter) (matches bool, doubt refusal.Refusal) {
	if refused := r.parseQuery(); refused.IsSet() {
		return true, refused
	}
	if unread := c.searchBody(r); unread.IsSet() {
		// A query that plainly has the field is believed, so that index.php?route=upload can take a large file.
		own, repeats, ok := r.query.Find(&p.Parameter)
		if c.From.Kind == config.FromQuery && ok && own != nil && len(own.Value) > 0 {
			if r.repeats += repeats; unread.Reason == refusal.TooLarge {
				unread = refusal.None()
			}
			return c.yields(own.Value), unread
		}
		if c.From.Kind == config.FromJSON || c.mayYield(r) || c.takesBlank(r, p) || !r.watchUpload(c, p) {
			return true, unread
		}
		return false, refusal.None()
	}
	var seen sightings
	refused := p.look(r, &seen, c.From.Kind == config.FromJSON)
	if !refused.IsSet() {
		var found reading
		if found, refused = p.agree(r, seen.in(c.From.Kind), &seen); !refused.IsSet() {
			if len(found.stray) > 0 && c.yields(found.stray) {
				return true, refuseValue(c.label, contradicted)
			}
			if len(found.value) == 0 && c.takesBlank(r, p) {
				return true, refuseValue(c.label, ambiguous)
			}
			return c.yields(found.value), refusal.None()
		}
	}
	return c.mayYield(r) || c.takesBlank(r, p), refused
}

func (c *choice) asksOnlyPresence() bool { return c.Pattern == nil && c.Default == nil }

// takesBlank reports whether a source that asks only for a field's presence finds it empty: PHP's isset is true of that.
func (c *choice) takesBlank(r *Request, p *parameter) bool {
	blank := func(f strict.Field) bool { return len(f.Value) == 0 && p.Matches(f.Name) }
	return c.asksOnlyPresence() && (slices.ContainsFunc(r.query.All(), blank) || slices.ContainsFunc(r.content.Form.All(), blank))
}

// searchBody leaves alone an upload of a type that has no fields.
func (c *choice) searchBody(r *Request) refusal.Refusal {
	if !r.parsedHeaders().MayHaveFields() && c.From.Kind != config.FromJSON {
		return refusal.None()
	}
	return r.searchBody()
}

func (s *sightings) in(kind config.SourceKind) strict.Value {
	if kind == config.FromQuery {
		return s.query
	}
	if kind == config.FromForm {
		return s.form
	}
	return s.json
}
