// Package learn turns the recording of one checkout into a script that any visitor can follow.
//
// Start with Script. steps.go chooses the requests, values.go replaces what belongs to the recorded visitor with
// placeholders, and locate.go finds the reply that each value came from. kinds.go has the guesses about what a value is.
package learn

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/har"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

// Hints are what the config and the accounts say about a recording.
type Hints struct {
	// IsOrder reports whether a route with the stock filter takes the request.
	IsOrder func(site string, r exchange.Request) bool
	// SKUs are the items on sale, which are the same for every visitor.
	SKUs []string
	// BuyerFields name the headers and the fields from which the gateway reads the buyer.
	BuyerFields []string
	// Columns are those of the accounts.
	Columns []string
}

// Script makes the steps of a recording. The script has the recorded secrets only in its Secrets.
func Script(recording *har.Recording, hints Hints) (*script.Script, error) {
	entries := withoutGateway(recording.Entries)
	order := findOrder(entries, hints)
	if order < 0 {
		return nil, noOrder(entries)
	}
	steps := chooseSteps(entries, order)
	if len(steps) > script.MaxSteps {
		return nil, fmt.Errorf("it has %d steps, and at most %d are replayed; record only the way from the item's page to the order", len(steps), script.MaxSteps)
	}
	// The first pass finds the passwords, so that the second knows one in a field that comes before its own.
	first := newLearner(recording, steps, hints, nil)
	first.learn()
	second := newLearner(recording, steps, hints, first.passwords)
	return second.learn(), nil
}

// noOrder shows the requests that might be the order. It leaves out their queries' values and their tokens.
func noOrder(entries []har.Entry) error {
	var writes []string
	for _, e := range entries {
		if line := outline(e.Request); e.Request.Writes() && !isNoise(e) && !slices.Contains(writes, line) {
			writes = append(writes, line)
		}
	}
	const problem = "it has no order: no request that succeeded takes a route with the stock filter"
	if len(writes) == 0 {
		return fmt.Errorf("%s. Turn on Preserve log, buy the sale item, and save the HAR once the shop has confirmed the order", problem)
	}
	return fmt.Errorf("%s. If one of these placed the order, make that route's match fit it; otherwise record the purchase again with Preserve log on:\n  %s",
		problem, strings.Join(writes[max(0, len(writes)-8):], "\n  "))
}

func outline(r exchange.Request) string {
	path, query, _ := strings.Cut(r.Target, "?")
	var fields []exchange.Field
	for _, field := range exchange.ParseForm(query) {
		if !exchange.IsRouting(field.Name()) {
			field = exchange.Field(exchange.Escape(field.Name()) + "=…")
		}
		fields = append(fields, field)
	}
	target := strings.TrimSuffix(path+"?"+exchange.JoinForm(fields), "?")
	return r.Method + " " + script.MaskTokens(target)
}

// learner rewrites the steps in their order.
type learner struct {
	Hints
	recording *har.Recording
	steps     []recordedStep
	script    *script.Script
	// now is the index of the step that is being rewritten, and signsIn means that it sends a password.
	now     int
	signsIn bool
	// replaced has the placeholder of each recorded value that is unlikely to occur by chance, and typed has the values
	// that were sent as they are.
	replaced  map[string]string
	typed     map[string]bool
	passwords map[string]bool
	names     map[string]bool
}

func newLearner(recording *har.Recording, steps []recordedStep, hints Hints, passwords map[string]bool) *learner {
	l := &learner{
		Hints: hints, recording: recording, steps: steps,
		script:   &script.Script{Header: map[string]string{}, Values: map[string][]script.Source{}, Secrets: map[string]string{}},
		replaced: map[string]string{}, typed: map[string]bool{}, passwords: map[string]bool{},
		names: map[string]bool{script.Email: true, script.Username: true, script.Buyer: true},
	}
	maps.Copy(l.passwords, passwords)
	return l
}

func (l *learner) learn() *script.Script {
	for i, recorded := range l.steps {
		l.now = i
		step := script.Step{Page: recorded.isPage, Order: recorded.isOrder, Stay: recorded.stays, Status: recorded.Reply.Status}
		if l.recording.HidesRedirects && step.Status < 400 || step.Status == http.StatusNotModified || step.Status < 200 || step.Status > 599 {
			step.Status = 0
		}
		step.Request = l.request(recorded)
		l.script.Steps = append(l.script.Steps, step)
		if recorded.isOrder {
			l.script.Site = recorded.Site
			for _, name := range commonHeaders() {
				if value := recorded.Request.Header[name]; value != "" {
					l.script.Header[name] = value
				}
			}
		}
	}
	l.restoreBearer()
	l.shareHeaders()
	return l.script
}

// shareHeaders writes once what most of the pages' scripts send, which keeps a saved script short.
func (l *learner) shareHeaders() {
	for _, name := range script.FetchHeaders() {
		uses, usual := map[string]int{}, ""
		for _, step := range l.script.Steps {
			if value := step.Header[name]; !step.Page {
				if uses[value]++; uses[value] > uses[usual] {
					usual = value
				}
			}
		}
		if uses[""] > 0 || uses[usual] < 2 {
			continue
		}
		l.script.Header[name] = usual
		for i, step := range l.script.Steps {
			if !step.Page && step.Header[name] == usual {
				l.script.Steps[i].Request = step.With(name, "")
			}
		}
	}
}

// restoreBearer sends the token of a sign-in with the later requests. Chrome's usual HAR has neither cookies nor
// Authorization, so a token that was received and never sent must have gone there.
func (l *learner) restoreBearer() {
	if slices.ContainsFunc(l.steps, func(s recordedStep) bool { return s.Request.Header["Cookie"]+s.Request.Header["Authorization"] != "" }) {
		return
	}
	placeholder := ""
	for i, recorded := range l.steps {
		if step := &l.script.Steps[i]; placeholder != "" && !step.Page {
			step.Request = step.With("Authorization", "Bearer "+placeholder)
		}
		if source, token := bearerIn(recorded); token != "" && l.replaced[token] == "" {
			placeholder = l.found(i, "token", source)
		}
	}
}

func bearerIn(step recordedStep) (script.Source, string) {
	if !step.Request.Writes() {
		return "", ""
	}
	reply := step.replies[0]
	for _, leaf := range reply.Leaves() {
		if key, _ := leaf.Name(); bearerName.MatchString(script.Fold(key)) && script.IsToken(leaf.Value) && isPlainPath(leaf.Path) {
			return script.NewSource(script.InJSON, strings.Join(leaf.Path, ".")), leaf.Value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(reply.Header)) {
		if value := reply.Header.Get(name); strings.HasSuffix(script.Fold(name), "authtoken") && script.IsToken(value) {
			return script.NewSource(script.InHeader, name), value
		}
	}
	return "", ""
}
