// Package captcha is the filter that asks for a captcha token, and the endpoint at which a browser earns one.
//
// Start with filter.Serve, then handler.serve. Providers and tokens are in internal/challenge, below this package.
//
// It takes internal types, so other programs cannot use it, and its names are not promised.
package captcha

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/filters/captcha/internal/challenge"
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/filters/stock"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/form"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// maxOffered bounds the tokens that are tried from one header.
const maxOffered = 4

// keepFormFor is how long a buyer may take over the challenge before the form must be submitted again.
const keepFormFor = 30 * time.Minute

// filter spends one use of a token.
type filter struct {
	captcha              *challenge.Captcha
	page                 *challengePage
	header, cookie, bind *request.Source
	url                  string
	// repeatOf lets the repeat of an order pass on the token that the order spent.
	repeatOf stock.RepeatReader
	// inPlace is false when the operator has written the reply to captcha_required.
	inPlace bool
	// forms is nil unless a posted form is kept while the challenge is shown.
	forms *form.Sealer
}

func newFilter(c *challenge.Captcha, route *config.Route, parts *chain.Parts) *filter {
	from := func(kind config.SourceKind, name string) *request.Source {
		return request.NewSource(config.Sources{{From: config.Origin{Kind: kind, Name: name}}})
	}
	const reason = string(refusal.CaptchaRequired)
	own := cmp.Or(route.Replies[reason], parts.Config.Replies[reason])
	f := &filter{
		captcha: c, page: newChallengePage(parts.Pages, c.Name, c.Config), repeatOf: stock.NewRepeatReader(route, parts), url: c.Path(), bind: request.NewSource(c.Config.Bind),
		header: from(config.FromHeader, "Stockgate-Captcha"), cookie: from(config.FromCookie, c.Cookie()),
		inPlace: own == nil,
	}
	if own == nil || own.Redirect == "{captcha_url}" { // that redirect leads to the same page, but would lose the form
		f.forms = form.NewSealer(parts.Ring)
	}
	return f
}

func (f *filter) Serve(r *request.Request, next chain.Next) refusal.Refusal {
	refused := f.admit(r, f.spend)
	if !refused.IsSet() || r.Form.RepeatOf != "" { // a repeat of a form cannot become an order, so it needs no token
		return next.Serve(r)
	}
	if refused.Reason != refusal.CaptchaRequired {
		return refused
	}
	r.Trail.Stage = metrics.PastLimits
	if f.keepForm(r) {
		return refusal.None()
	}
	back := r.ReferringPath()
	if r.IsPageLoad() {
		if f.inPlace {
			f.showChallenge(r, "")
			return refusal.None()
		}
		back = request.LocalPath(string(r.HTTP.Request.Header.RequestURI()))
	}
	refused.CaptchaURL = f.url
	if back != "" {
		refused.CaptchaURL += "?return=" + url.QueryEscape(back)
	}
	return refused
}

// keepForm answers a posted form with the challenge, which sends the form on once it is solved. It reports false if the
// request is no form, or may be from another site.
func (f *filter) keepForm(r *request.Request) bool {
	if f.forms == nil {
		return false
	}
	kept, verdict := f.forms.Keep(r, keepFormFor)
	if verdict == form.Kept {
		f.showChallenge(r, kept)
	}
	return verdict != form.NotKept
}

func (f *filter) showChallenge(r *request.Request, kept page.Markup) {
	f.page.write(r.HTTP, "", kept)
	header := &r.HTTP.Response.Header
	header.SetStatusCode(fasthttp.StatusForbidden)
	header.Set("Stockgate-Reason", string(refusal.CaptchaRequired))
}

// admit calls take with each valid token of the request, until take returns something other than captcha_required.
// Nothing is looked up, here or in Redis, for a token that the captcha did not sign.
func (f *filter) admit(r *request.Request, take func(*request.Request, challenge.Token) refusal.Refusal) refusal.Refusal {
	if !f.captcha.Ready() {
		return refusal.Failed(keyring.ErrNotReady.Error()).After(time.Second)
	}
	var room [maxOffered + 1][]byte
	for _, text := range f.offered(r, room[:0]) {
		token, err := f.captcha.Open(text)
		if err != nil {
			continue
		}
		bound, _, refused := f.bind.Read(r)
		if refused.IsSet() {
			return refused
		}
		if !token.IsBoundTo(bound) {
			continue
		}
		if refused = take(r, token); refused.Reason != refusal.CaptchaRequired {
			return refused
		}
	}
	return refusal.New(refusal.CaptchaRequired, "")
}

// offered appends the header's tokens, then the cookie's. One that cannot be read counts as none.
func (f *filter) offered(r *request.Request, tokens [][]byte) [][]byte {
	list, _, _ := f.header.Read(r)
	for len(list) > 0 && len(tokens) < maxOffered {
		var text []byte
		text, list, _ = bytes.Cut(list, []byte(","))
		tokens = append(tokens, bytes.TrimSpace(text))
	}
	if text, ok, _ := f.cookie.Read(r); ok {
		tokens = append(tokens, text)
	}
	return tokens
}

func (f *filter) spend(r *request.Request, token challenge.Token) refusal.Refusal {
	repeatOf, refused := f.repeatOf(r)
	if refused.IsSet() {
		return refused
	}
	isRepeat, err := f.captcha.Spend(&token, repeatOf...)
	switch {
	case errors.Is(err, challenge.ErrSpent):
		return refusal.New(refusal.CaptchaRequired, "")
	case err != nil:
		return refusal.Failed(err.Error()).After(time.Second)
	}
	r.Form.ReusedToken = r.Form.ReusedToken || isRepeat
	return refusal.None()
}

// Shadow spends nothing: the token must still be good on a route that is not in shadow.
func (f *filter) Shadow(r *request.Request) chain.Verdict {
	return chain.Verdict{Refused: f.admit(r, func(*request.Request, challenge.Token) refusal.Refusal { return refusal.None() })}
}

func (f *filter) Explain(r *request.Request, _ *chain.Explanation) chain.Verdict {
	switch {
	case len(f.offered(r, nil)) == 0:
		return chain.Verdict{Refused: refusal.New(refusal.CaptchaRequired, fmt.Sprintf("The request has no token; one is earned at %s.", f.url))}
	case !f.captcha.Ready():
		return chain.Verdict{Does: "passes if the token is good and has a use left; only a secret in the file lets it be checked here"}
	}
	return chain.Verdict{Does: "passes if the token, which is good, has a use left", Refused: f.Shadow(r).Refused}
}
