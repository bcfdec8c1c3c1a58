// Package visitor is one shopper who follows a script through the gateway.
//
// Start with Visitor.Do. browser.go has the cookies and the redirects, guards.go passes the gateway's captchas, rooms and
// queues, and gateway.go is the only place that connects to anything.
package visitor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/net/html"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

// Visitor has its own cookies, address and values. Its methods are for one goroutine.
type Visitor struct {
	// InCrowd makes it try again when another request has its turn. To a visitor who is alone, that is a fault.
	InCrowd bool
	// Waits, if set, is told when the visitor starts and stops waiting in a room.
	Waits func(inLine bool)
	// SKU, if set, is the item without which the visitor leaves a line.
	SKU string

	// Doubt is the first sign of trouble that did not stop the visitor. It may explain a later failure.
	Doubt Doubt

	gateway       *Gateway
	script        *script.Script
	account       map[string]string
	values        map[string]string
	jar           *cookiejar.Jar
	address, page string
}

// Doubt is a request with what was odd about it.
type Doubt struct{ Request, Problem string }

// New makes a visitor whom the shop has never seen, unless it has an account.
func New(g *Gateway, s *script.Script, account map[string]string) *Visitor {
	number := strconv.Itoa(100_000_000 + rand.IntN(900_000_000)) //nolint:gosec // it only has to be new
	v := &Visitor{
		gateway: g, script: s, account: account,
		values:  map[string]string{script.Email: "rehearse" + number + "@example.com", script.Username: "rehearse" + number, script.Buyer: number},
		address: fmt.Sprintf("198.%d.%d.%d", 18+rand.IntN(2), rand.IntN(256), 1+rand.IntN(254)), //nolint:gosec // RFC 2544 keeps this range for tests
	}
	v.jar, _ = cookiejar.New(nil) // never fails
	maps.Copy(v.values, s.Secrets)
	cookies, _ := http.ParseCookie(strings.TrimRight(account[script.CookieColumn], "; ")) // ReadAccounts has checked them
	for _, cookie := range cookies {
		cookie.Path = "/"
	}
	v.jar.SetCookies(g.site, cookies)
	v.StartOver()
	return v
}

// StartOver begins another checkout as the same person.
func (v *Visitor) StartOver() {
	for name, sources := range v.script.Values {
		if slices.Contains(sources, script.Random) {
			v.values[name] = uuid.NewString()
		}
	}
}

func (v *Visitor) value(name string) string { return cmp.Or(v.account[name], v.values[name]) }

// Fill gives a request this visitor's values.
func (v *Visitor) Fill(r exchange.Request) exchange.Request { return script.Fill(r, v.value) }

// Result is how a step went.
type Result struct {
	// Reply is the first one, or the refusal that ended its redirects.
	exchange.Reply
	// Problem says how the step differs from the script, and is empty if it does not. It has no secret.
	Problem string
}

// Do sends a step, follows its redirects, and keeps the values in their replies.
func (v *Visitor) Do(ctx context.Context, step script.Step) Result {
	r := v.script.Request(step)
	for _, name := range script.Placeholders(r) {
		if v.value(name) == "" && slices.Contains(v.script.Values[name], script.Secret) {
			v.doubt(step, fmt.Sprintf("{{%s}} is in no earlier reply, and was sent empty; give it a source, or set %s", name, script.SecretVariable(name)))
		}
	}
	r = v.Fill(r)
	found := map[string]bool{}
	var result Result
	for hop := 0; ; hop++ {
		reply, err := v.Send(ctx, r, step)
		if err != nil {
			return Result{reply, v.Hide(err.Error())}
		}
		if reason := reply.Reason(); reason != "" {
			return Result{reply, fmt.Sprintf("the gateway refused it as %s (%s)", reason, v.Excerpt(reply))}
		}
		if hop == 0 {
			result.Reply = reply
		}
		v.read(reply, r, step, found)
		next, follows := v.redirect(r, reply)
		if !follows || step.Stay {
			break
		}
		if hop == maxRedirects {
			return Result{result.Reply, fmt.Sprintf("it was redirected more than %d times", maxRedirects)}
		}
		r = next
	}
	result.Problem = v.compare(step, result.Reply, found)
	return result
}

func (v *Visitor) read(reply exchange.Reply, r exchange.Request, step script.Step, found map[string]bool) {
	cookies := map[string]string{}
	for _, cookie := range v.jar.Cookies(v.location(r.Target)) {
		cookies[cookie.Name] = script.CookieValue(cookie)
	}
	document := script.NewDocument(reply, cookies)
	if slices.ContainsFunc(document.Leaves(), isComplaint) {
		v.doubt(step, "the shop answered "+v.Excerpt(reply))
	}
	for name, sources := range v.script.Values {
		for _, source := range slices.Backward(sources) {
			v.values[name] = cmp.Or(document.Find(source), v.values[name])
		}
	}
	for name, source := range step.Find {
		if value := document.Find(source); value != "" {
			v.values[name], found[name] = value, true
		}
	}
}

// isComplaint reports whether a value is part of an error. Many shops send those with status 200.
func isComplaint(leaf exchange.Leaf) bool {
	return len(leaf.Path) > 0 && (leaf.Path[0] == "error" || leaf.Path[0] == "errors") && leaf.Value != "" && leaf.Value != "0" ||
		slices.Equal(leaf.Path, []string{"result"}) && leaf.Value == "failure"
}

func (v *Visitor) doubt(step script.Step, problem string) {
	if v.Doubt.Problem == "" && !step.Order {
		v.Doubt = Doubt{step.String(), problem}
	}
}

func (v *Visitor) compare(step script.Step, reply exchange.Reply, found map[string]bool) string {
	switch {
	case step.Status != 0 && reply.Status != step.Status:
		return fmt.Sprintf("the shop answered %s, and not %d as recorded", v.Excerpt(reply), step.Status)
	case step.Status == 0 && reply.Status >= http.StatusBadRequest:
		return "the shop answered " + v.Excerpt(reply)
	}
	for _, name := range slices.Sorted(maps.Keys(step.Find)) {
		if !found[name] {
			return fmt.Sprintf("{{%s}} is not at %s in the shop's answer, which was %s", name, step.Find[name], v.Excerpt(reply))
		}
	}
	return ""
}

var markup = regexp.MustCompile(`(?is)<(?:script|style)\b.*?</(?:script|style)>|<[^>]*>|\\[nrt]`)

// Excerpt is the status and the start of a reply, without secrets.
func (v *Visitor) Excerpt(reply exchange.Reply) string {
	const length = 200
	text := reply.Body
	if to := reply.Redirect(); to != "" {
		text = "to " + to
	}
	if detail := script.NewDocument(reply, nil).Find(script.NewSource(script.InJSON, "detail")); detail != "" && reply.Reason() != "" {
		text = detail
	}
	if len(exchange.Leaves(text)) > 0 { // the text of a message may be escaped
		text = exchange.RewriteJSON(text, func(leaf exchange.Leaf) string {
			if leaf.IsNumber {
				return ""
			}
			return `"` + leaf.Value + `"`
		})
	}
	words := []rune(strings.Join(strings.Fields(v.Hide(html.UnescapeString(markup.ReplaceAllString(text, " ")))), " "))
	if len(words) > length {
		words = append(words[:length], '…')
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s", reply.Status, string(words)))
}

// Hide removes the secrets from text that a server wrote: a shop may repeat what it was sent.
func (v *Visitor) Hide(text string) string {
	type secret struct{ value, name string }
	var secrets []secret
	for _, values := range []map[string]string{v.script.Secrets, v.account} {
		for name, value := range values {
			for _, written := range []string{value, exchange.Escape(value), strings.Trim(exchange.Quote(value), `"`)} {
				if written != "" {
					secrets = append(secrets, secret{written, "{{" + name + "}}"})
				}
			}
		}
	}
	slices.SortFunc(secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
	var pairs []string
	for _, s := range secrets {
		pairs = append(pairs, s.value, s.name)
	}
	for _, name := range []string{script.Email, script.Username} { // they look generated
		pairs = append(pairs, v.values[name], "{{"+name+"}}")
	}
	return script.MaskTokens(strings.NewReplacer(pairs...).Replace(text))
}

// Lost reports whether the visitor was turned away because no unit was left for it.
func (r Result) Lost() bool {
	return r.Reason() == refusal.SoldOut || r.Reason() == refusal.NotEnoughStock || r.Reason() == refusal.Waiting
}
