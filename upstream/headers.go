package upstream

import (
	"bytes"
	"time"

	"github.com/valyala/fasthttp"
)

// field is what a header's name means to a proxy.
type field uint8

const (
	plainField     field = iota
	hopField             // about one connection (RFC 9110, section 7.6.1), or one that only the gateway may write
	idField              // the request's id, which the gateway writes on some routes
	protectedField       // changes how the shop reads the request, so Connection cannot remove it
	hostField
	lengthField
	forwardedFor
	forwardedProto
	forwardedHost
	proxyField // any other claim about the client or its path that only a trusted proxy may make
)

// classify reads a name as the most lenient shop does: to CGI and PHP, Stockgate_Hold and
// Stockgate.Hold are both Stockgate-Hold.
func classify(name []byte) field {
	var buf [len("proxy-authentication-info")]byte
	folded := buf[:copy(buf[:], name)]
	hasOtherPunctuation := false
	for i, c := range folded {
		switch {
		case 'A' <= c && c <= 'Z':
			folded[i] = c + 'a' - 'A'
		case (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-':
			folded[i], hasOtherPunctuation = '-', true
		}
	}
	f := classifyFolded(folded)
	if hasOtherPunctuation && f > protectedField {
		return hopField // no proxy spells the name this way, so a client wrote it
	}
	return f
}

func classifyFolded(name []byte) field {
	switch string(name) {
	case "connection", "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization",
		"te", "trailer", "transfer-encoding", "upgrade", "http2-settings", "expect":
		return hopField
	case "content-type", "content-encoding", "cookie", "authorization":
		return protectedField
	case "x-request-id":
		return idField
	case "host":
		return hostField
	case "content-length":
		return lengthField
	case "x-forwarded-for":
		return forwardedFor
	case "x-forwarded-proto":
		return forwardedProto
	case "x-forwarded-host":
		return forwardedHost
	case "forwarded", "x-real-ip", "x-original-url", "x-rewrite-url":
		return proxyField
	}
	switch {
	case bytes.HasPrefix(name, []byte("stockgate-")):
		return hopField
	case bytes.HasPrefix(name, []byte("x-forwarded-")):
		return proxyField
	}
	return plainField
}

// hasToken reports whether one of the comma-separated values is token.
func hasToken(values [][]byte, token []byte) bool {
	for _, rest := range values {
		for len(rest) > 0 {
			var item []byte
			item, rest, _ = bytes.Cut(rest, []byte(","))
			if bytes.EqualFold(bytes.TrimSpace(item), token) {
				return true
			}
		}
	}
	return false
}

// copyHead copies the status and the end-to-end headers. The gateway's server writes the framing headers.
func copyHead(to, from *fasthttp.ResponseHeader) {
	to.SetNoDefaultContentType(true)
	to.SetStatusCode(from.StatusCode())
	if text := from.StatusMessage(); string(text) != fasthttp.StatusMessage(from.StatusCode()) {
		to.SetStatusMessage(text)
	}
	connection := from.PeekAll(fasthttp.HeaderConnection)
	for name, value := range from.All() {
		f := classify(name)
		if f != hopField && f != lengthField && (f == protectedField || !hasToken(connection, name)) {
			to.AddBytesKV(name, value)
		}
	}
}

// keepAlive returns how long a connection may stay idle: limit, or less if the shop announces a shorter timeout.
func keepAlive(head *fasthttp.ResponseHeader, limit time.Duration) time.Duration {
	_, rest, _ := bytes.Cut(head.Peek("Keep-Alive"), []byte("timeout="))
	if len(rest) == 0 {
		return limit
	}
	digits, _, _ := bytes.Cut(rest, []byte(","))
	seconds, err := fasthttp.ParseUint(bytes.TrimSpace(digits))
	if err != nil {
		return limit
	}
	return min(limit, time.Duration(seconds)*time.Second*3/4)
}
