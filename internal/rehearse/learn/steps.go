package learn

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/har"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

// recordedStep is a request with the redirects that followed it.
type recordedStep struct {
	har.Entry
	isOrder, isPage, stays bool
	replies                []*script.Document
	lostBody               bool
}

var (
	staticPath = regexp.MustCompile(`(?i)^[^?]*\.(?:css|m?js|map|png|jpe?g|gif|webp|avif|svg|ico|woff2?|ttf|otf|eot|mp4|webm|webmanifest)(?:\?|$)`)
	staticType = regexp.MustCompile(`^(?:image|font|audio|video)/|^text/(?:css|event-stream)$`)
	staticKind = regexp.MustCompile(`^(?:stylesheet|script|image|font|media|manifest|texttrack|websocket|eventsource|ping|preflight|prefetch|style)$`)
)

// withoutGateway gives the recording as it would be without a captcha, a room or a queue. Visitors deal with those by
// themselves.
func withoutGateway(entries []har.Entry) []har.Entry {
	var kept []har.Entry
	// waiting is the latest request to which the gateway answered in the shop's place.
	var waiting *har.Entry
	answer := func(e har.Entry) {
		if waiting != nil {
			e.Request, e.Kind, e.Site = waiting.Request, waiting.Kind, waiting.Site
			kept, waiting = append(kept, e), nil
		}
	}
	for _, e := range entries {
		isMarked := exchange.Unmarked(e.Request.Target) != e.Request.Target
		switch reason := e.Reply.Reason(); {
		case strings.HasPrefix(e.Request.Target, ticket.Path):
			reply, isOver := e.Reply.Polled()
			if isOver && waiting != nil && !isPage(*waiting) {
				e.Reply = reply
				answer(e)
			}
		case strings.HasPrefix(e.Request.Target, "/_stockgate/"):
		case reason == refusal.CaptchaRequired, reason == refusal.Waiting, e.Reply.Ticket() != "", exchange.Unmarked(e.Reply.Redirect()) != e.Reply.Redirect():
			if !isMarked {
				waiting = &e
			}
			if waiting != nil {
				waiting.Reply = e.Reply
			}
		case reason != "":
		case isMarked && waiting != nil:
			answer(e)
		default:
			if waiting != nil && waiting.Reply.Ticket() != "" && isPage(e) { // the buyer went on without the shop's reply
				answer(har.Entry{Reply: exchange.Reply{Header: http.Header{}}})
			}
			e.Request.Target = exchange.Unmarked(e.Request.Target)
			kept = append(kept, e)
		}
	}
	if waiting != nil && waiting.Reply.Ticket() != "" {
		answer(har.Entry{Reply: exchange.Reply{Header: http.Header{}}})
	}
	return kept
}

// findOrder takes the last order that succeeded. A route may match the page of the checkout too, so a GET is the order
// only if nothing else is.
func findOrder(entries []har.Entry, hints Hints) int {
	found := -1
	for i, e := range entries {
		if e.Reply.Status < 400 && !isNoise(e) && hints.IsOrder(e.Site, e.Request) && (found < 0 || e.Request.Writes() || !entries[found].Request.Writes()) {
			found = i
		}
	}
	return found
}

func isNoise(e har.Entry) bool {
	r := e.Request
	switch {
	case r.Method == http.MethodOptions, r.Header["Upgrade"] != "", r.Header["Sec-Purpose"] != "", staticKind.MatchString(e.Kind):
		return true
	case r.Writes():
		return false
	}
	return e.Reply.Status == 0 && !isPage(e) || staticKind.MatchString(r.Header["Sec-Fetch-Dest"]) || staticPath.MatchString(r.Target) || staticType.MatchString(e.MediaType)
}

func isPage(e har.Entry) bool {
	if mode := e.Request.Header["Sec-Fetch-Mode"]; mode != "" {
		return mode == "navigate"
	}
	return e.Kind == "document" || e.Kind == "" && strings.HasPrefix(e.Request.Header["Accept"], "text/html,application/xhtml+xml")
}

// chooseSteps keeps what the buyer asked of the order's site, up to where the buyer left it after the order.
func chooseSteps(entries []har.Entry, order int) []recordedStep {
	var steps []recordedStep
	// redirected has the step that leads to each address, and read has the addresses that were read since the last write.
	redirected, read := map[string]int{}, map[string]bool{}
	for i, e := range entries {
		if e.Site != entries[order].Site {
			if i > order && isPage(e) && e.Request.Header["Sec-Fetch-Dest"] != "iframe" {
				break
			}
			continue
		}
		isOtherTry := i != order && e.Request.String() == entries[order].Request.String() && isSameAction(e.Request, entries[order].Request)
		from, follows := redirected[e.Request.Target]
		delete(redirected, e.Request.Target)
		if isNoise(e) || isOtherTry || !follows && i != order && read[e.Request.String()] {
			continue
		}
		if follows && i == order {
			steps[from].stays = true
		}
		if !follows || i == order {
			from = len(steps)
			steps = append(steps, recordedStep{Entry: e, isOrder: i == order, isPage: isPage(e)})
		}
		steps[from].replies = append(steps[from].replies, script.NewDocument(e.Reply, cookiesSetBy(e.Reply)))
		steps[from].lostBody = steps[from].lostBody || e.LostBody
		if site, target, ok := redirectOf(e); ok && site == e.Site {
			redirected[target] = from
		}
		if e.Request.Writes() || i == order {
			clear(read)
		} else if !isPage(e) {
			read[e.Request.String()] = true
		}
	}
	return steps
}

// isSameAction tells another try of the order from other calls to the same address, as an API with one address has.
func isSameAction(a, b exchange.Request) bool {
	action := func(r exchange.Request) []string {
		parts := []string{r.Header["X-Http-Method-Override"]}
		if r.Format() != exchange.JSON {
			for _, field := range exchange.ParseForm(r.Body) {
				parts = append(parts, field.Name())
				if exchange.IsRouting(field.Name()) {
					parts = append(parts, field.Value())
				}
			}
		}
		for _, leaf := range exchange.Leaves(r.Body) {
			if name, _ := leaf.Name(); leaf.IsKey || exchange.IsRouting(name) {
				parts = append(parts, leaf.Value)
			}
		}
		return parts
	}
	return slices.Equal(action(a), action(b))
}

func redirectOf(e har.Entry) (site, target string, ok bool) {
	base, err := url.Parse(e.Site + e.Request.Target)
	if err != nil || e.Reply.Redirect() == "" {
		return "", "", false
	}
	to, err := base.Parse(e.Reply.Redirect())
	if err != nil {
		return "", "", false
	}
	return har.SplitURL(to.String())
}

func cookiesSetBy(reply exchange.Reply) map[string]string {
	cookies := map[string]string{}
	for _, line := range reply.Header.Values("Set-Cookie") {
		for part := range strings.SplitSeq(line, ", ") { // Safari joins them so
			if cookie, err := http.ParseSetCookie(part); err == nil {
				cookies[cookie.Name] = script.CookieValue(cookie)
			}
		}
	}
	return cookies
}
