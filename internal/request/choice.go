package request

import (
	"bytes"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// choice is one entry of a list of sources.
type choice struct {
	config.Source
	origin       origin
	label        string
	defaultValue []byte
}

// clean applies strip, pattern, lower, email, absent and default. It reports false for a value that fails its pattern.
func (c *choice) clean(value []byte) ([]byte, bool) {
	if len(value) == 0 {
		return c.defaultValue, true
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
	if c.Email {
		value = canonicalEmail(value)
	}
	for _, absent := range c.Absent {
		if string(value) == absent {
			return c.defaultValue, true
		}
	}
	if len(value) == 0 {
		return c.defaultValue, true
	}
	return value, true
}

// eachCandidate gives visit every value that some shop might read for a header, cookie or field. It reports whether
// there is also a value that could be anything.
func (c *choice) eachCandidate(r *Request, visit func(value []byte)) (unknown bool) {
	candidates := strict.Candidates{Visit: visit}
	if p := c.parameter(); p != nil {
		candidates.InParameter(&r.query, &r.content, &p.Parameter, c.From.Kind == config.FromJSON)
	} else if cookie, ok := c.origin.(*cookieOrigin); ok {
		candidates.InCookies(r.parsedHeaders(), cookie.name)
	} else {
		candidates.InHeaders(r.parsedHeaders(), c.From.Name)
	}
	candidates.Finish()
	return candidates.Unknown
}

func (c *choice) accepts(value []byte) bool {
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

// mayHaveValue reports whether any shop could find a value for the source in an ambiguous request.
func (c *choice) mayHaveValue(r *Request) (found bool) {
	unknown := c.eachCandidate(r, func(value []byte) { found = found || c.accepts(value) })
	return found || unknown
}

func (c *choice) asksOnlyPresence() bool { return c.Pattern == nil && c.Default == nil }

// searchBody does not read an upload whose type has no fields, so that it can still be streamed.
func (c *choice) searchBody(r *Request) refusal.Refusal {
	if !r.parsedHeaders().MayHaveFields() && c.From.Kind != config.FromJSON {
		return refusal.None()
	}
	return r.searchBody()
}
