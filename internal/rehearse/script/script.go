// Package script is the steps of one checkout, with placeholders for what differs between visitors.
//
// Start with Script. template.go fills the placeholders, source.go finds their values in replies, read.go and write.go
// are the YAML file, and accounts.go reads the CSV file of accounts. Nothing here sends a request.
package script

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

// The placeholders that every visitor has, unless an account's column replaces them.
const (
	Email    = "email"
	Username = "username"
	// Buyer is a number.
	Buyer = "buyer"
)

// Script is one checkout. Its steps hold no secret, so they may be printed.
type Script struct {
	// Site is the scheme and the host that the shop is told. Nothing connects to it.
	Site string
	// Header is sent with every step.
	Header map[string]string
	// Values are looked for in every reply. The first source that has a value gives it.
	Values map[string][]Source
	Steps  []Step
	// Spellings are the shop's other ways to order. Each is tried in place of the order once the item is sold out.
	Spellings []Step
	// Secrets has the values of the source Secret. They are never written.
	Secrets map[string]string
}

// Step is one request, with the redirects that follow it.
type Step struct {
	exchange.Request
	// Page means that the browser goes to the reply, and does not fetch it by script.
	Page bool
	// Order marks the request that places the order.
	Order bool
	// Stay means that a redirect is not followed.
	Stay bool
	// Once marks a step that a returning buyer leaves out, such as signing up.
	Once bool
	// Status is that of the first reply. With 0, any status below 400 will do.
	Status int
	// Find has the values that later steps take from this step's replies.
	Find map[string]Source
}

// OrderStep is the index of the step that places the order.
func (s *Script) OrderStep() int {
	return slices.IndexFunc(s.Steps, func(step Step) bool { return step.Order })
}

// Describe names a step for a person.
func (s *Script) Describe(step int) string {
	return fmt.Sprintf("step %d, %s", step+1, s.Steps[step].Request)
}

// Uses reports whether any request has the placeholder.
func (s *Script) Uses(name string) bool {
	return slices.ContainsFunc(s.Steps, func(step Step) bool { return slices.Contains(Placeholders(s.Request(step)), name) })
}

// FetchHeaders are those of the script's own headers that a page is asked for without.
func FetchHeaders() []string { return []string{"Accept", "X-Requested-With"} }

// Request is a step's request with the script's own headers.
func (s *Script) Request(step Step) exchange.Request {
	r := step.Request
	r.Header = map[string]string{}
	maps.Copy(r.Header, s.Header)
	maps.DeleteFunc(r.Header, func(name, _ string) bool { return step.Page && slices.Contains(FetchHeaders(), name) })
	maps.Copy(r.Header, step.Header)
	return r
}

// SecretVariable is the environment variable that gives a secret which a saved script lacks.
func SecretVariable(name string) string { return "REHEARSE_" + strings.ToUpper(name) }

// Bind takes the secrets that the script lacks from the environment, and checks that every placeholder can get a value.
func (s *Script) Bind(columns []string, env func(string) (string, bool)) error {
	if s.Secrets == nil {
		s.Secrets = map[string]string{}
	}
	known := append([]string{Email, Username, Buyer}, columns...)
	for _, name := range slices.Sorted(maps.Keys(s.Values)) {
		if value, ok := env(SecretVariable(name)); ok && slices.Contains(s.Values[name], Secret) {
			s.Secrets[name] = value
		}
		if slices.Equal(s.Values[name], []Source{Secret}) && s.Secrets[name] == "" && !slices.Contains(columns, name) && s.Uses(name) {
			return fmt.Errorf("the secret {{%s}} has no value; set %s, or give --accounts a file with the column %[1]s", name, SecretVariable(name))
		}
		known = append(known, name)
	}
	for i, step := range s.Steps {
		for _, name := range Placeholders(s.Request(step)) {
			if !slices.Contains(known, name) {
				return fmt.Errorf("step %d uses {{%s}}, which has no value; add it to an earlier step's find, to values, or to the columns of --accounts", i+1, name)
			}
		}
		known = slices.AppendSeq(known, maps.Keys(step.Find))
	}
	for i, spelling := range s.Spellings {
		for _, name := range Placeholders(s.Request(spelling)) {
			if !slices.Contains(known, name) {
				return fmt.Errorf("spelling %d uses {{%s}}, which has no value; add it to a step's find, or to values", i+1, name)
			}
		}
	}
	return nil
}
