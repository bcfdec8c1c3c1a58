package router

import "github.com/stockgate/stockgate/internal/refusal"

// hasResult is what a rule's has made of the request. A rule is asked last and only once, since
// the answer may cost reading the body.
type hasResult struct {
	rule      *rule
	matches   bool            // by some reading
	ambiguity refusal.Refusal // set if the shop might make another
	// repeated means that a value was there twice. That is enough to reach a guard, but not to get round one.
	repeated bool
}

func (s *search) askHas(u *rule) *hasResult {
	for i := range s.asked {
		if s.asked[i].rule == u {
			return &s.asked[i]
		}
	}
	repeats := s.request().Repeats()
	matches, ambiguity := u.has.Match(s.request())
	s.asked = append(s.asked, hasResult{u, matches, ambiguity, s.request().Repeats() > repeats})
	return &s.asked[len(s.asked)-1]
}

// mayHave reports whether any reading of the request satisfies the rule's has.
func (s *search) mayHave(u *rule) bool { return u.has == nil || s.askHas(u).matches }

// plainlyHas reports whether the request satisfies the rule's has, and can be read in no other way.
func (s *search) plainlyHas(u *rule) bool {
	if u.has == nil {
		return true
	}
	result := s.askHas(u)
	return result.matches && !result.ambiguity.IsSet()
}

// exactlyHas is plainlyHas for a route that comes before a guard.
func (s *search) exactlyHas(u *rule) bool {
	return s.plainlyHas(u) && (u.has == nil || !s.askHas(u).repeated)
}
