package request

import (
	"bytes"
	"strings"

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
	header := &r.HTTP.Request.Header
	scheme, rest, _ := bytes.Cut(header.Peek(fasthttp.HeaderReferer), []byte("://"))
	slash := bytes.IndexByte(rest, '/')
	if slash <= 0 || !strict.EqualFold(scheme, "http") && !strict.EqualFold(scheme, "https") {
		return ""
	}
	if host := rest[:slash]; !bytes.EqualFold(host, header.Host()) && !bytes.EqualFold(host, r.forwarded(fasthttp.HeaderXForwardedHost)) {
		return ""
	}
	return LocalPath(string(rest[slash:]))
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
