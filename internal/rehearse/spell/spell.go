// Package spell writes an order in the other ways that a shop might accept.
//
// Start with All. address.go changes what names the action, body.go how the values are written, and graphql.go the
// document. Nothing here sends a request.
package spell

import (
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

// Kind is what a spelling changes, which says where in the config the fix is.
type Kind int

// The kinds.
const (
	Method Kind = iota
	Address
	Body
	Item
	GraphQL
	// Own is one of the script's spellings.
	Own
)

// Spelling is one way to write the order.
type Spelling struct {
	Kind Kind
	Name string
	// Request has the placeholders of the script, so it may be printed.
	Request exchange.Request
	// Finish, if set, changes the request once it has the visitor's values.
	Finish func(exchange.Request) exchange.Request
	// Register, if set, makes a request that another visitor sends first.
	Register func(exchange.Request) exchange.Request
}

// Hints are what the config says about the order.
type Hints struct {
	// Fields are those by which the order's route is matched.
	Fields []string
	SKU    string
}

type speller struct {
	Hints
	// order has numbers in place of its placeholders, and restore undoes that.
	order   exchange.Request
	restore func(exchange.Request) exchange.Request
	list    []Spelling
	seen    map[string]bool
}

// All lists the spellings of an order. No two are the same request, and none is the order itself.
func All(order exchange.Request, hints Hints) []Spelling {
	s := &speller{Hints: hints, seen: map[string]bool{}}
	s.order, s.restore = script.AsNumbers(order)
	s.seen[fmt.Sprint(s.order.Header, s.order, s.order.Body)] = true
	s.methods()
	s.path()
	s.actions()
	s.bodies()
	s.items()
	s.graphQL()
	return s.list
}

func (s *speller) add(kind Kind, name string, r exchange.Request) {
	if key := fmt.Sprint(r.Header, r, r.Body); !s.seen[key] {
		s.seen[key] = true
		r.Header = maps.Clone(r.Header)
		s.list = append(s.list, Spelling{Kind: kind, Name: name, Request: s.restore(r)})
	}
}

// addFinished adds a spelling that can be made only from the visitor's own values.
func (s *speller) addFinished(kind Kind, name string, r exchange.Request, finish func(exchange.Request) exchange.Request) {
	s.list = append(s.list, Spelling{Kind: kind, Name: name, Request: s.restore(r), Finish: finish})
}

// methods leaves out DELETE, which could remove something at the shop.
func (s *speller) methods() {
	was := s.order.Method
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodHead, http.MethodOptions, strings.ToLower(was)} {
		r := s.order
		r.Method = method
		s.add(Method, "another method", r)
	}
	for _, method := range []string{http.MethodGet, http.MethodPut} {
		if r := s.order; method != was {
			r.Method = method
			s.add(Method, "the method in X-HTTP-Method-Override", r.With("X-Http-Method-Override", was))
			s.add(Method, "the method in _method", withQuery(r, "_method="+was))
		}
	}
}

func withQuery(r exchange.Request, fields string) exchange.Request {
	path, query, _ := strings.Cut(r.Target, "?")
	r.Target = join(path, strings.Trim(query+"&"+fields, "&"))
	return r
}

func withBody(r exchange.Request, contentType, body string) exchange.Request {
	r.Body = body
	return r.With("Content-Type", contentType)
}

func join(path, query string) string { return strings.TrimSuffix(path+"?"+query, "?") }
