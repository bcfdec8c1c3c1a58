package request

import (
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// Has is the `has` of a route's match: sources that must each have a value. It is safe for concurrent use.
type Has struct{ choices []choice }

// NewHas returns nil when there are no sources.
func NewHas(sources config.Sources) *Has {
	if len(sources) == 0 {
		return nil
	}
	h := &Has{choices: NewSource(sources).choices}
	// Sources that do not read the body come first. If one of them does not match, an upload can still be streamed.
	cost := func(c choice) int {
		return slices.Index([]config.SourceKind{config.FromQuery, config.FromForm, config.FromJSON, config.FromGraphQL}, c.From.Kind)
	}
	slices.SortStableFunc(h.choices, func(a, b choice) int { return cost(a) - cost(b) })
	return h
}

// Match reports whether some shop could find all the values in the request. If other shops might not, or if a part
// that matters cannot be read, it also returns the refusal that a route with a guard must give.
func (h *Has) Match(r *Request) (matches bool, refused refusal.Refusal) {
	for i := range h.choices {
		matches, problem := h.choices[i].match(r)
		if !matches {
			return false, refusal.None()
		}
		if !refused.IsSet() {
			refused = problem
		}
	}
	return true, refused
}

func (c *choice) match(r *Request) (matches bool, refused refusal.Refusal) {
	if o, ok := c.origin.(*graphQLOrigin); ok {
		return c.matchGraphQL(r, o)
	}
	repeats := r.repeats
	if p := c.parameter(); p != nil {
		matches, refused = c.matchParameter(r, p)
	} else if found, problem := c.origin.read(r); !problem.IsSet() {
		matches = c.accepts(found.value)
	} else {
		matches, refused = c.mayHaveValue(r), problem
	}
	if !matches && r.repeats > repeats && c.mayHaveValue(r) { // the repeats may match once they are joined
		return true, refuseValue(c.label, ambiguous)
	}
	return matches, refused
}

func (c *choice) matchParameter(r *Request, p *parameter) (matches bool, refused refusal.Refusal) {
	if refused := r.parseQuery(); refused.IsSet() {
		return true, refused
	}
	if unread := c.searchBody(r); unread.IsSet() {
		// A clear value in the query is trusted, so that index.php?route=upload can take a large file.
		own, repeats, ok := r.query.Find(&p.Parameter)
		if c.From.Kind == config.FromQuery && ok && own != nil && len(own.Value) > 0 {
			r.repeats += repeats
			if unread.Reason == refusal.TooLarge {
				unread = refusal.None()
			}
			return c.accepts(own.Value), unread
		}
		if c.From.Kind == config.FromJSON || c.mayHaveValue(r) || c.matchesEmptyField(r, p) || !r.watchUpload(c, p) {
			return true, unread
		}
		return false, refusal.None()
	}
	var parts partValues
	refused = p.readParts(r, &parts, c.From.Kind == config.FromJSON)
	if !refused.IsSet() {
		var found originValue
		found, refused = p.agreedValue(parts.in(c.From.Kind), &parts)
		if !refused.IsSet() {
			if len(found.elsewhere) > 0 && c.accepts(found.elsewhere) {
				return true, refuseValue(c.label, contradicted)
			}
			if len(found.value) == 0 && c.matchesEmptyField(r, p) {
				return true, refuseValue(c.label, ambiguous)
			}
			return c.accepts(found.value), refusal.None()
		}
	}
	return c.mayHaveValue(r) || c.matchesEmptyField(r, p), refused
}

// matchesEmptyField reports whether the source only asks that a field is present, and the field is present but empty.
// PHP's isset is true for such a field.
func (c *choice) matchesEmptyField(r *Request, p *parameter) bool {
	blank := func(f strict.Field) bool { return len(f.Value) == 0 && p.Matches(f.Name) }
	return c.asksOnlyPresence() && (slices.ContainsFunc(r.query.All(), blank) || slices.ContainsFunc(r.content.Form.All(), blank))
}
