package request

import (
	"bufio"
	"bytes"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// maxLocalPath keeps a path, escaped again into a URL, within what proxies allow in a header.
const maxLocalPath = 1024

// IsPageLoad reports whether a browser is asking for a page to show.
func (r *Request) IsPageLoad() bool {
	return r.HTTP.IsGet() && reply.PrefersHTML(r.HTTP)
}

// IsHTTPS reports whether the client spoke TLS, to the gateway or to a trusted proxy.
func (r *Request) IsHTTPS() bool {
	return r.HTTP.IsTLS() || strict.EqualFold(r.forwarded(fasthttp.HeaderXForwardedProto), "https")
}

// forwarded is the first value of a trusted proxy's header.
func (r *Request) forwarded(name string) []byte {
	if !r.PeerTrusted() {
		return nil
	}
	first, _, _ := bytes.Cut(r.HTTP.Request.Header.Peek(name), []byte(","))
	return bytes.TrimSpace(first)
}

// ReferringPath is the path and query of a Referer on the request's own host, or empty.
func (r *Request) ReferringPath() string {
	path, _ := r.cutOwnOrigin(r.HTTP.Request.Header.Peek(fasthttp.HeaderReferer))
	return LocalPath(string(path))
}

// cutOwnOrigin returns what follows the host, if the URL is on the request's own host.
func (r *Request) cutOwnOrigin(url []byte) (path []byte, ok bool) {
	scheme, rest, _ := bytes.Cut(url, []byte("://"))
	host, _, _ := bytes.Cut(rest, []byte("/"))
	if len(host) == 0 || !strict.EqualFold(scheme, "http") && !strict.EqualFold(scheme, "https") {
		return nil, false
	}
	if !bytes.EqualFold(host, r.HTTP.Request.Header.Host()) && !bytes.EqualFold(host, r.forwarded(fasthttp.HeaderXForwardedHost)) {
		return nil, false
	}
	return rest[len(host):], true
}

// Initiator says whose page made a browser send a request.
type Initiator int

// The initiators. Over plain HTTP, a page can hide its origin with a Referrer-Policy.
const (
	UnknownInitiator Initiator = iota
	SameOrigin
	OtherOrigin
)

// Initiator goes by Sec-Fetch-Site, or else by Origin, or else by Referer.
func (r *Request) Initiator() Initiator {
	header := &r.HTTP.Request.Header
	switch string(header.Peek("Sec-Fetch-Site")) {
	case "same-origin":
		return SameOrigin
	case "same-site", "cross-site":
		return OtherOrigin
	}
	from := header.Peek(fasthttp.HeaderOrigin)
	if len(from) == 0 {
		from = header.Peek(fasthttp.HeaderReferer)
	}
	if len(from) == 0 || string(from) == "null" {
		return UnknownInitiator
	}
	if _, own := r.cutOwnOrigin(from); own {
		return SameOrigin
	}
	return OtherOrigin
}

// Cookie is one of the gateway's own. It is for the whole host, and scripts cannot read it.
type Cookie struct {
	Name, Value string
	// Lifetime is zero for a cookie that ends with the browser's session, and negative to delete the cookie.
	Lifetime time.Duration
	// Strict makes it SameSite=Strict instead of Lax.
	Strict bool
}

// SetCookie adds the cookie to the response.
func (r *Request) SetCookie(c Cookie) {
	var cookie fasthttp.Cookie
	cookie.SetKey(c.Name)
	cookie.SetValue(c.Value)
	cookie.SetPath("/")
	cookie.SetMaxAge(int(c.Lifetime / time.Second))
	cookie.SetHTTPOnly(true)
	cookie.SetSameSite(fasthttp.CookieSameSiteLaxMode)
	if c.Strict {
		cookie.SetSameSite(fasthttp.CookieSameSiteStrictMode)
	}
	cookie.SetSecure(r.IsHTTPS())
	r.HTTP.Response.Header.SetCookie(&cookie)
}

// Form is what the gateway has found out about a form that a browser submitted. Package form explains it.
type Form struct {
	// Mark is the value of the gateway's own query parameter, which has been taken off the target.
	Mark string
	// Key stands in for the idempotency key, once it is known that the form is a new order.
	Key []byte
	// RepeatOf is the hold of the earlier submit, if the form is a repeat. It is then never sent to the shop.
	RepeatOf string
	// ReusedToken means that the request has passed a captcha for free, on a token that an earlier try had spent.
	ReusedToken bool
}

// Replace makes the request another one, of which nothing but the body may have been read.
func (r *Request) Replace(head, content []byte) error {
	// The head is parsed, and not edited, because the shop is sent the header lines as they were read.
	if err := r.HTTP.Request.Header.Read(bufio.NewReaderSize(bytes.NewReader(head), len(head))); err != nil {
		return err
	}
	r.HTTP.Request.SetBodyRaw(content)
	r.body = body{}
	return nil
}

// LocalPath returns target if no browser could take it for another origin, and otherwise "". Browsers read \ as /,
// drop tabs and line breaks, and turn /.// into //, which a script may then use as a URL.
func LocalPath(target string) string {
	path := target
	if end := strings.IndexAny(target, "?#"); end >= 0 {
		path = target[:end]
	}
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "//") || strings.Contains(path, `\`) ||
		len(target) > maxLocalPath || strings.ContainsFunc(target, func(c rune) bool { return c < ' ' || c == 0x7f }) {
		return ""
	}
	return target
}
