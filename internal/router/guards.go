package router

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

// guardHit is a guard's rule that matches one reading of the path and host.
type guardHit struct {
	*rule
	pathAt, hostAt int  // which readings
	exact          bool // it does so without help from letter case or spare slashes
	byFormat       bool // it does so only once a suffix such as .json is taken off
}

// findGuard returns the guard that must see the request, or nil if no reading reaches one.
func (t *Table) findGuard(s *search) (*rule, refusal.Refusal) {
	if !s.readings.read(s.path, s.query) {
		return nil, refusal.New(refusal.BadRequest, "The path can be read in too many ways. Send it in its plain form.")
	}
	t.findHits(s)
	if len(s.hits) == 0 {
		return nil, refusal.None()
	}
	method := t.namedMethod(s.written)
	t.reach(s, s.method)
	if method != s.method {
		t.reach(s, method)
	}
	guard, ok := s.choose()
	if ok && s.overrideMatters(guard, method) {
		if refused := t.readOverrides(s, s.request()); refused.IsSet() && !s.mayGoUnread(refused) {
			return nil, refused
		}
		for _, override := range s.methods {
			t.reach(s, override)
		}
		guard, ok = s.choose()
	}
	if !ok {
		return nil, s.refuseSeveralGuards()
	}
	return guard, refusal.None()
}

// refuseSeveralGuards says why a request reaches several guards.
func (s *search) refuseSeveralGuards() refusal.Refusal {
	if refused := s.refuseAmbiguous(); refused.IsSet() {
		return refused
	}
	if slices.ContainsFunc(s.reached, func(hit guardHit) bool { return hit.has != nil }) {
		return refusal.New(refusal.BadRequest, "The request has the fields of two different actions. Send one action at a time.")
	}
	return refusal.New(refusal.BadRequest, "The request's path or method can be read as two different routes. Send them in their plain form.")
}

func (t *Table) findHits(s *search) {
	s.hits = s.hits[:0]
	for p, path := range s.readings.paths {
		for h, host := range s.hosts {
			if p > 0 || h > 0 {
				s.candidates = t.index.candidates(s.candidates[:0], host, path)
			}
			for _, u := range s.candidates {
				if !u.guard || !u.hasHost(host) || p >= s.readings.firstPHP && !s.takesPHPReading(u, p) {
					continue
				}
				exact := p == 0 && u == s.exact || u.hasExactPath(path)
				if exact || u.hasLoosePath(path, &s.buffer) {
					s.hits = append(s.hits, guardHit{rule: u, pathAt: p, hostAt: h, exact: exact})
				}
			}
			t.findFormatHits(s, p, h)
		}
	}
}

// reach adds the guards that the method leads to. Shops are lenient in different ways, so the first
// hit need not be where this one arrives: a hit hides no later guard, unless that has only limits
// and the hit has more.
func (t *Table) reach(s *search, method string) {
	var strongExact, strongLoose bool
	for i, hit := range s.hits {
		if i > 0 && (hit.pathAt != s.hits[i-1].pathAt || hit.hostAt != s.hits[i-1].hostAt) {
			strongExact, strongLoose = false, false
		}
		strong := &strongLoose
		if hit.exact {
			strong = &strongExact
		}
		if *strong && hit.mayYield() || !hit.hasMethod(method) || t.isExcused(s, hit, method) || !s.mayHave(hit.rule) {
			continue
		}
		*strong = *strong || !hit.onlyLimits
		if !slices.ContainsFunc(s.reached, func(known guardHit) bool { return known.rule == hit.rule }) {
			s.reached = append(s.reached, hit)
		}
	}
}

// isExcused reports whether the file puts another route before the guard for this very
// reading. Only the route that the request matches as written can do that.
func (t *Table) isExcused(s *search, hit guardHit, method string) bool {
	if s.exact == nil || s.exact.route >= hit.route {
		return false
	}
	return slices.ContainsFunc(t.rules[s.exact.route], func(u *rule) bool {
		return (hit.exact || hit.byFormat && u.path != nil && u.endsInLiteral) &&
			u.hasMethod(method) && u.hasHost(s.hosts[hit.hostAt]) && u.hasExactPath(s.readings.paths[hit.pathAt]) && s.exactlyHas(u)
	})
}

// choose picks the guard that all the others yield to. If there is none, whichever were picked,
// the shop might act on another, and ok is false.
func (s *search) choose() (guard *rule, ok bool) {
	for _, hit := range s.reached {
		if !slices.ContainsFunc(s.reached, func(other guardHit) bool { return !s.yields(other, hit.rule) }) {
			return hit.rule, true
		}
	}
	return nil, len(s.reached) == 0
}

// yields reports whether a request may go through guard in place of hit. Nothing but limits
// is ever passed over.
func (s *search) yields(hit guardHit, guard *rule) bool {
	switch {
	case hit.route == guard.route:
		return true
	case !hit.mayYield():
		return false
	case hit.isFallbackFor(guard):
		return true
	case guard == s.exact && !guard.onlyLimits && hit.pathAt == 0:
		return true // an order as written, on whose own path a limit also lies
	}
	return !slices.ContainsFunc(hit.filters, func(f config.Filter) bool { return !slices.Contains(guard.filters, f) })
}

// overrideMatters reports whether another method could change the choice. Mostly none can, and
// then neither the headers nor the body need be searched for one.
func (s *search) overrideMatters(guard *rule, method string) bool {
	chosen := guard
	if chosen == nil {
		chosen = s.exact
	}
	dependsOnMethod := chosen == nil || len(chosen.methods) > 0
	return slices.ContainsFunc(s.hits, func(hit guardHit) bool {
		return (dependsOnMethod || !hit.hasMethod(method)) && (guard == nil || !s.yields(hit, guard)) && s.mayHave(hit.rule)
	})
}

// mayGoUnread lets a large upload pass without a search for an override, if only limits are at stake.
func (s *search) mayGoUnread(refused refusal.Refusal) bool {
	return refused.Reason == refusal.TooLarge &&
		!slices.ContainsFunc(s.hits, func(hit guardHit) bool { return !hit.onlyLimits && s.mayHave(hit.rule) })
}

// findFormatHits adds the guards that a reading matches without its format suffix: /orders.json is
// /orders to Rails, which cuts at the last dot, and to older Spring, which cuts at the first.
func (t *Table) findFormatHits(s *search, pathAt, hostAt int) {
	whole, host := s.readings.paths[pathAt], s.hosts[hostAt]
	path := bytes.TrimRight(whole, "/")
	start := bytes.LastIndexByte(path, '/') + 1
	cuts := [...]int{bytes.IndexByte(path[start:], '.'), bytes.LastIndexByte(path[start:], '.')}
	for _, cut := range slices.Compact(cuts[:]) {
		if cut <= 0 {
			continue
		}
		bare := path[:start+cut]
		s.candidates = t.index.candidates(s.candidates[:0], host, bare)
		for _, u := range s.candidates {
			if u.guard && u.endsInLiteral && u.hasHost(host) && u.hasLoosePath(bare, &s.buffer) && !u.hasLoosePath(whole, &s.buffer) &&
				(pathAt < s.readings.firstPHP || s.takesPHPReading(u, pathAt)) {
				s.hits = append(s.hits, guardHit{rule: u, pathAt: pathAt, hostAt: hostAt, byFormat: true})
			}
		}
	}
}

// regexEndsInLiteral looks past a final $ and optional parts, such as the /? of ^/orders/?$.
func regexEndsInLiteral(re *regexp.Regexp) bool {
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil || tree.Op != syntax.OpConcat {
		return false
	}
	for _, part := range slices.Backward(tree.Sub) {
		if part.Op != syntax.OpEndText && part.Op != syntax.OpQuest {
			return part.Op == syntax.OpLiteral
		}
	}
	return false
}

// refuseAmbiguous refuses a request that reaches a guard by only some of its readings, or whose body
// was lost in the asking.
func (s *search) refuseAmbiguous() refusal.Refusal {
	if len(s.asked) == 0 {
		return refusal.None()
	}
	for _, hit := range s.reached {
		if !s.plainlyHas(hit.rule) && !s.plainlyReaches(hit.route) {
			return s.askHas(hit.rule).ambiguity
		}
	}
	return s.request().LostBody()
}

// plainlyReaches lets one alternative of a match settle what another leaves ambiguous, as query:a does for form:a.
func (s *search) plainlyReaches(route int) bool {
	for _, hit := range s.reached {
		if hit.route == route && s.plainlyHas(hit.rule) {
			return true
		}
	}
	return false
}
