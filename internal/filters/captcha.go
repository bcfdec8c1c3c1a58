package filters

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/captcha"
	"github.com/stockgate/stockgate/internal/captcha/page"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

// maxOffered bounds the tokens that are tried from one header.
const maxOffered = 4

// captchaFilter spends one use of a token.
type captchaFilter struct {
	captcha              *captcha.Captcha
	header, cookie, bind *request.Source
	route, url           string
	// order is nil unless the route's stock filter keeps a repeat from becoming a second order.
	order *saleOrder
	// inPlace is false when the operator has written the reply to captcha_required.
	inPlace bool
}

func newCaptcha(c *captcha.Captcha, route *config.Route, parts Parts) Filter {
	from := func(kind config.SourceKind, name string) *request.Source {
		return request.NewSource(config.Sources{{From: config.Origin{Kind: kind, Name: name}}})
	}
	const reason = string(refusal.CaptchaRequired)
	f := &captchaFilter{
		captcha: c, route: route.Name, url: c.Path(), bind: request.NewSource(c.Config.Bind),
		header: from(config.FromHeader, "Stockgate-Captcha"), cookie: from(config.FromCookie, c.Cookie()),
		inPlace: route.Replies[reason] == nil && parts.Config.Replies[reason] == nil,
	}
	if route.Has(config.StockFilter) {
		f.order = new(newSaleOrder(route, parts))
	}
	return f
}

func (f *captchaFilter) Check(r *request.Request) refusal.Refusal {
	refused := f.admit(r, f.spend)
	if refused.Reason != refusal.CaptchaRequired {
		return refused
	}
	back := r.ReferringPath()
	if r.IsPageLoad() {
		if f.inPlace {
			f.challenge(r)
			return refusal.None()
		}
		back = request.LocalPath(string(r.HTTP.Request.Header.RequestURI()))
	}
	if refused.CaptchaURL = f.url; back != "" {
		refused.CaptchaURL += "?return=" + url.QueryEscape(back)
	}
	return refused
}

func (f *captchaFilter) challenge(r *request.Request) {
	c := f.captcha
	page.Write(r.HTTP, page.Page{Name: c.Name, Provider: c.Config.Provider, SiteKey: c.Config.SiteKey, Action: c.Config.Action})
	header := &r.HTTP.Response.Header
	header.SetStatusCode(fasthttp.StatusForbidden)
	header.Set("Stockgate-Reason", string(refusal.CaptchaRequired))
	header.Set(fasthttp.HeaderCacheControl, "no-store")
	r.MarkAnswered()
}

// admit offers take each of the request's good tokens, until it says anything but captcha_required.
// Nothing is looked up, here or in Redis, for a token that the captcha did not sign.
func (f *captchaFilter) admit(r *request.Request, take func(*request.Request, captcha.Token) refusal.Refusal) refusal.Refusal {
	if !f.captcha.Ready() {
		return tryLater(r)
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
func (f *captchaFilter) offered(r *request.Request, tokens [][]byte) [][]byte {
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

func (f *captchaFilter) spend(r *request.Request, token captcha.Token) refusal.Refusal {
	repeatOf, refused := f.repeatOf(r)
	if refused.IsSet() {
		return refused
	}
	switch err := f.captcha.Spend(&token, repeatOf...); {
	case errors.Is(err, captcha.ErrSpent):
		return refusal.New(refusal.CaptchaRequired, "")
	case err != nil:
		return tryLater(r)
	}
	return refusal.None()
}

// repeatOf is what a request shares with its repeats, and nil unless it is a sale order with an idempotency key:
// the stock filter sends every ordinary order on, whatever its key.
func (f *captchaFilter) repeatOf(r *request.Request) ([]string, refusal.Refusal) {
	if f.order == nil {
		return nil, refusal.None()
	}
	if key, refused := f.order.order.Key(r); key == nil {
		return nil, refused
	}
	var wants [usualLines]stock.Want
	attempt, refused := f.order.read(r, wants[:0])
	if refused.IsSet() || len(attempt.Wants) == 0 {
		return nil, refused
	}
	return []string{f.route, string(attempt.Buyer), string(attempt.Key)}, refusal.None()
}

func tryLater(r *request.Request) refusal.Refusal {
	refused := refusal.New(refusal.Unavailable, "")
	refused.RetryAfter = time.Second
	return refused
}

// wouldRefuse spends nothing: the token must still be good on a route that is not in shadow.
func (f *captchaFilter) wouldRefuse(r *request.Request) refusal.Refusal {
	return f.admit(r, func(*request.Request, captcha.Token) refusal.Refusal { return refusal.None() })
}

func (f *captchaFilter) explain(r *request.Request, _ *explanation) (string, refusal.Refusal) {
	switch {
	case len(f.offered(r, nil)) == 0:
		return "", refusal.New(refusal.CaptchaRequired, fmt.Sprintf("The request has no token; one is earned at %s.", f.url))
	case !f.captcha.Ready():
		return "passes if the token is good and has a use left; only a secret in the file lets it be checked here", refusal.None()
	}
	return "passes if the token, which is good, has a use left", f.wouldRefuse(r)
}
