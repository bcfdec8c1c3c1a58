// Package cors lets a page on another origin read the replies that the gateway makes itself. Start with Policy.
package cors

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// Policy lets a page on another origin read the gateway's own replies, which the shop's CORS never sees.
type Policy struct {
	origins                 []string
	credentials             bool
	headers, expose, maxAge string
}

func New(c *config.CORS) *Policy {
	if c == nil {
		return nil
	}
	own := []string{"Stockgate-Reason", "Stockgate-Replayed", "Retry-After", "X-Request-Id", "Location"}
	return &Policy{
		origins:     c.Origins,
		credentials: c.Credentials,
		headers:     strings.Join(c.Headers, ", "),
		expose:      strings.Join(append(own, c.Expose...), ", "),
		maxAge:      strconv.Itoa(int(c.MaxAge / time.Second)),
	}
}

// allow reports whether the request's origin may read the reply, and says so in it.
func (c *Policy) allow(ctx *fasthttp.RequestCtx) bool {
	header := &ctx.Response.Header
	if !slices.ContainsFunc(header.PeekAll(fasthttp.HeaderVary), namesOrigin) {
		header.Add(fasthttp.HeaderVary, fasthttp.HeaderOrigin)
	}
	// A replay has these as the shop gave them to the first request, whose origin may be another.
	header.Del(fasthttp.HeaderAccessControlAllowOrigin)
	header.Del(fasthttp.HeaderAccessControlAllowCredentials)
	origin := ctx.Request.Header.Peek(fasthttp.HeaderOrigin)
	for _, allowed := range c.origins {
		if allowed == "*" || allowed == string(origin) {
			header.Set(fasthttp.HeaderAccessControlAllowOrigin, allowed)
			if c.credentials {
				header.Set(fasthttp.HeaderAccessControlAllowCredentials, "true")
			}
			return true
		}
	}
	return false
}

func namesOrigin(vary []byte) bool {
	for name := range bytes.SplitSeq(vary, []byte(",")) {
		if bytes.EqualFold(bytes.TrimSpace(name), []byte(fasthttp.HeaderOrigin)) {
			return true
		}
	}
	return false
}

// Share adds the CORS headers to a refusal, a replay or a ticket.
func (c *Policy) Share(ctx *fasthttp.RequestCtx) {
	if c.allow(ctx) {
		ctx.Response.Header.Add(fasthttp.HeaderAccessControlExposeHeaders, c.expose)
	}
}

// PreflightMethod is the method that a preflight asks about, and empty for any other request.
func PreflightMethod(header *fasthttp.RequestHeader) []byte {
	if !header.IsOptions() || len(header.Peek(fasthttp.HeaderOrigin)) == 0 {
		return nil
	}
	return header.Peek(fasthttp.HeaderAccessControlRequestMethod)
}

func (c *Policy) AnswerPreflight(r *request.Request) refusal.Refusal {
	if !c.allow(r.HTTP) {
		return refusal.New(refusal.Denied, "Pages on this origin may not make this request.")
	}
	asked, header := &r.HTTP.Request.Header, &r.HTTP.Response.Header
	header.SetStatusCode(fasthttp.StatusNoContent)
	header.Add(fasthttp.HeaderVary, "Access-Control-Request-Method, Access-Control-Request-Headers")
	header.SetBytesV(fasthttp.HeaderAccessControlAllowMethods, PreflightMethod(asked))
	header.Set(fasthttp.HeaderAccessControlMaxAge, c.maxAge)
	if c.headers != "" {
		header.Set(fasthttp.HeaderAccessControlAllowHeaders, c.headers)
	} else if names := asked.Peek(fasthttp.HeaderAccessControlRequestHeaders); len(names) > 0 {
		header.SetBytesV(fasthttp.HeaderAccessControlAllowHeaders, names)
	}
	return refusal.None()
}

// Allows reports whether pages on the origin may read replies.
func (c *Policy) Allows(origin []byte) bool {
	return slices.Contains(c.origins, string(origin)) || slices.Contains(c.origins, "*")
}
