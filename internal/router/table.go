// Package router finds the route that a request belongs to.
//
// The shop gets the request's own bytes, and shops read them in different ways. So the router lists every reading
// that a shop might make (readings.go, php.go), and a guard that any reading reaches takes the request (guards.go).
// A route without filters matches only the request exactly as it was written. Start with Table.Find.
package router

import (
	"hash/maphash"
	"regexp"
	"sync"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// Table finds the route of a request.
type Table struct {
	rules         [][]*rule // by route
	index         index
	methods       []string // every method that a rule names
	hasGuards     bool
	searches      sync.Pool
	seed          maphash.Seed // of the slots in search.recent
	overridePart  *regexp.Regexp
	overrideField *request.Has
}

// search is the working memory of one call to find.
type search struct {
	target
	// whole is the request. Use it only through request.
	whole *request.Request
	// usedRequest means that the result depends on more than the method, the host and the target, or has changed the request.
	usedRequest bool
	recent      [recentSlots]recentRoute
	written     []byte // the method
	asked       []hasResult
	method      string // as written; "" if no rule names it
	readings    pathReadings
	candidates  []*rule
	exact       *rule      // the first rule that the request matches as written, if any
	hits        []guardHit // the guards that match a reading, whatever their methods
	reached     []guardHit // those that a shop might arrive at
	methods     []string
	buffer      []byte
}

func (s *search) request() *request.Request {
	s.usedRequest = true
	return s.whole
}

func New(routes []*config.Route) *Table {
	t := &Table{rules: make([][]*rule, len(routes)), methods: []string{"HEAD"}, seed: maphash.MakeSeed()}
	t.overridePart = regexp.MustCompile(overridePart)
	t.overrideField = request.NewHas(config.Sources{{From: config.Origin{Kind: config.FromForm, Name: "_method"}}})
	t.searches.New = func() any { return new(search) }
	order := 0
	for i, route := range routes {
		for _, match := range route.Match {
			u := newRule(route, match)
			u.route, u.order = i, order
			order++
			t.rules[i] = append(t.rules[i], u)
			t.index.add(u)
			t.hasGuards = t.hasGuards || u.guard
			for _, method := range match.Method {
				t.methods = appendNew(t.methods, method)
			}
		}
	}
	return t
}

// Find returns the index of the request's route, and adds the route's path values to r.
// With a refusal, the index is -1 unless the request is known to be meant for one guard.
func (t *Table) Find(r *request.Request) (index int, refused refusal.Refusal) {
	s := t.searches.Get().(*search)
	defer t.searches.Put(s)
	head := &r.HTTP.Request.Header
	method, host, target := head.Method(), head.Host(), head.RequestURI()
	recent := &s.recent[maphash.Bytes(t.seed, target)%recentSlots]
	if recent.is(method, host, target) {
		return recent.route, refusal.None()
	}
	s.whole, s.usedRequest, s.written, s.asked, s.reached = r, false, method, s.asked[:0], s.reached[:0]
	s.parse(host, target)
	if index, refused = t.find(s); !s.usedRequest && !refused.IsSet() {
		recent.set(method, host, target, index)
	}
	return index, refused
}

func (t *Table) find(s *search) (index int, refused refusal.Refusal) {
	t.findExact(s, s.written)
	var guard *rule
	if t.hasGuards {
		if guard, refused = t.findGuard(s); refused.IsSet() {
			return s.meantRoute(), refused
		}
	}
	if refused := s.refuseAmbiguous(); refused.IsSet() {
		return s.meantRoute(), refused
	}
	if guard != nil {
		if refused := s.addGuardValues(guard); refused.IsSet() {
			return s.meantRoute(), refused
		}
		if guard.calls != nil {
			refused = guard.calls.check(s.request())
		}
		return guard.route, refused
	}
	if s.exact == nil {
		return -1, refusal.New(refusal.NoRoute, "")
	}
	s.addValues(s.exact, s.path)
	return s.exact.route, refusal.None()
}

// meantRoute is the route that a refused request was meant for, or -1 if that is not known.
func (s *search) meantRoute() int {
	if guard, _ := s.choose(); guard != nil {
		return guard.route
	}
	return -1
}

// findExact sets s.exact, and leaves in s.candidates those of the request as written.
func (t *Table) findExact(s *search, method []byte) {
	s.method, s.exact = "", nil
	if named := t.namedMethod(method); named == string(method) {
		s.method = named
	}
	s.candidates = t.index.candidates(s.candidates[:0], s.hosts[0], s.path)
	for _, u := range s.candidates {
		if u.hasMethod(s.method) && u.hasHost(s.hosts[0]) && u.hasExactPath(s.path) && s.exactlyHas(u) {
			s.exact = u
			return
		}
	}
}
