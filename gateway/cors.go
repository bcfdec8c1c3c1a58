package gateway

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/gateway/internal/server"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// cors lets a page on another origin read the gateway's own replies, which the shop's CORS never sees.
type cors struct {
	origins                 []string
	credentials             bool
	headers, expose, maxAge string
}

func newCORS(c *config.CORS) *cors {
	if c == nil {
		return nil
	}
	own := []string{"Stockgate-Reason", "Stockgate-Replayed", "Retry-After", "X-Request-Id", "Location"}
	return &cors{
		origins:     c.Origins,
		credentials: c.Credentials,
		headers:     strings.Join(c.Headers, ", "),
		expose:      strings.Join(append(own, c.Expose...), ", "),
		maxAge:      strconv.Itoa(int(c.MaxAge / time.Second)),
	}
}

// allow reports whether the request's origin may read the reply, and says so in it.
func (c *cors) allow(ctx *fasthttp.RequestCtx) bool {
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

// share finishes a refusal, a replay or a ticket.
func (c *cors) share(ctx *fasthttp.RequestCtx) {
	if c.allow(ctx) {
		ctx.Response.Header.Add(fasthttp.HeaderAccessControlExposeHeaders, c.expose)
	}
}

// preflightMethod is the method that a preflight asks about, and empty for any other request.
func preflightMethod(header *fasthttp.RequestHeader) []byte {
	if !header.IsOptions() || len(header.Peek(fasthttp.HeaderOrigin)) == 0 {
		return nil
	}
	return header.Peek(fasthttp.HeaderAccessControlRequestMethod)
}

func (c *cors) answerPreflight(r *request.Request) refusal.Refusal {
	if !c.allow(r.HTTP) {
		return refusal.New(refusal.Denied, "Pages on this origin may not make this request.")
	}
	asked, header := &r.HTTP.Request.Header, &r.HTTP.Response.Header
	header.SetStatusCode(fasthttp.StatusNoContent)
	header.Add(fasthttp.HeaderVary, "Access-Control-Request-Method, Access-Control-Request-Headers")
	header.SetBytesV(fasthttp.HeaderAccessControlAllowMethods, preflightMethod(asked))
	header.Set(fasthttp.HeaderAccessControlMaxAge, c.maxAge)
	if c.headers != "" {
		header.Set(fasthttp.HeaderAccessControlAllowHeaders, c.headers)
	} else if names := asked.Peek(fasthttp.HeaderAccessControlRequestHeaders); len(names) > 0 {
		header.SetBytesV(fasthttp.HeaderAccessControlAllowHeaders, names)
	}
	return refusal.None()
}

// findAskedRoute returns the route of the request that a preflight asks about, or -1, and leaves r as new.
func (p *snapshot) findAskedRoute(r *request.Request, method []byte) int {
	ctx := r.HTTP
	// Matching may read a body, which could not then be read again. Browsers send none.
	if length := ctx.Request.Header.ContentLength(); length > 0 || length == server.Chunked {
		return -1
	}
	ctx.Request.Header.SetMethodBytes(method)
	index, _ := p.table.Find(r) // if it is refused, so is the request itself when it comes
	ctx.Request.Header.SetMethod(fasthttp.MethodOptions)
	r.Reset(ctx, &p.settings)
	return index
}
