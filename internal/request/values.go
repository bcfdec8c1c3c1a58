package request

import (
	"bytes"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// maxValues bounds the buckets or turns that one request can take.
const maxValues = 4

// Values is Read for a caller that can act on several values. Where a header, a cookie or a field could be read in
// several ways, it returns them all, sorted. It refuses if they cannot be listed, or if one fails its pattern.
func (s *Source) Values(r *Request) ([][]byte, refusal.Refusal) {
	values, refused := s.One(r)
	if refused.Reason != refusal.BadRequest {
		return values, refused
	}
	doubt := refused
	values, ok := s.appendValues(nil, r, true)
	if !ok || len(values) > maxValues {
		return nil, refusal.New(doubt.Reason, doubt.Message)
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
		if !refused.IsSet() && len(found.stray) == 0 {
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
