package visitor

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/har"
)

const (
	maxRedirects = 10
	pageAccept   = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
)

// location is a target's address as a browser would show it.
func (v *Visitor) location(target string) *url.URL {
	at := *v.gateway.site
	at.Path, at.RawQuery, _ = strings.Cut(target, "?")
	return &at
}

// fetch sends one request with the headers that a browser adds, and keeps the cookies of the reply.
func (v *Visitor) fetch(ctx context.Context, r exchange.Request, isPage bool) (exchange.Reply, error) {
	site, at := v.gateway.site, v.location(r.Target)
	// The gateway believes the forwarding headers only if this machine is among its trusted_proxies.
	usual := map[string]string{
		"Accept": "*/*", "User-Agent": "Mozilla/5.0 (compatible; stockgate rehearse)", "Referer": site.String() + cmp.Or(v.page, "/"),
		"X-Forwarded-For": v.address, "X-Forwarded-Proto": site.Scheme,
	}
	if isPage {
		usual["Accept"] = pageAccept
	}
	if r.Writes() {
		usual["Origin"] = site.String()
	}
	for name, value := range usual {
		r = r.With(name, cmp.Or(r.Header[name], value))
	}
	cookies := r.Header["Cookie"]
	for _, cookie := range v.jar.Cookies(at) {
		if !strings.Contains("; "+r.Header["Cookie"], "; "+cookie.Name+"=") {
			cookies += "; " + cookie.String()
		}
	}
	reply, err := v.gateway.roundTrip(ctx, r.With("Cookie", strings.TrimPrefix(cookies, "; ")).Encoded())
	if err != nil {
		return reply, fmt.Errorf("no answer came from %s: %w", v.gateway.address, cmp.Or(context.Cause(ctx), err))
	}
	v.jar.SetCookies(at, (&http.Response{Header: reply.Header}).Cookies())
	if isPage && reply.Status == http.StatusOK {
		v.page = escapeBlanks(r.Target)
	}
	return reply, nil
}

// redirect gives the request that a browser would send next, unless that is for another site.
func (v *Visitor) redirect(r exchange.Request, reply exchange.Reply) (_ exchange.Request, follows bool) {
	if reply.Redirect() == "" {
		return r, false
	}
	to, err := v.location(r.Target).Parse(reply.Redirect())
	if err != nil {
		return r, false
	}
	site, target, ok := har.SplitURL(to.String())
	_, host, _ := strings.Cut(site, "://")
	if !ok || host != v.gateway.site.Host && host != v.gateway.address.Host {
		return r, false
	}
	if reply.Status != http.StatusTemporaryRedirect && reply.Status != http.StatusPermanentRedirect {
		r = asGet(r)
	}
	r.Target = target
	return r, true
}

func asGet(r exchange.Request) exchange.Request {
	r.Method, r.Body = http.MethodGet, ""
	return r.With("Content-Type", "")
}
