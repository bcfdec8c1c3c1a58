package upstream

import (
	"bytes"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

const connectionClose = "Connection: close\r\n"

// compose writes the head of the client's request into out, for a body of the given length.
func (x *exchange) compose(r *request.Request, length int) refusal.Refusal {
	h := &r.HTTP.Request.Header
	target, ok := originForm(h)
	if !ok {
		return refusal.New(refusal.BadRequest, "The request's target must be a path.")
	}
	// fasthttp lets a bare LF end the headers, and then lists none after a folded one: the shop would miss what a filter saw.
	if raw := h.RawHeaders(); len(raw) > 0 && !bytes.HasSuffix(raw, []byte("\r\n\r\n")) {
		r.HTTP.SetConnectionClose()
		return refusal.New(refusal.BadRequest, "The request's headers must end with CRLF and an empty line.")
	}
	x.isHead = h.IsHead()
	out := append(append(x.out, h.Method()...), ' ')
	if len(target) == 0 || target[0] == '?' {
		out = append(out, '/')
	}
	out = append(append(out, target...), " HTTP/1.1\r\nHost: "...)
	if host := h.Host(); len(host) > 0 {
		out = append(out, host...)
	} else {
		out = append(out, x.pool.servers[0].host...) // HTTP/1.0 need not name one
	}
	out = append(out, "\r\n"...)

	out, seen := x.appendFields(out, r)
	out = appendForwarded(out, r, seen)
	if r.Trail.SendsID {
		out = appendField(out, "X-Request-Id", r.ID())
	}
	if x.order.Hold != "" {
		out = appendField(out, "Stockgate-Hold", x.order.Hold)
	}
	if x.upgrade {
		out = append(out, "Connection: Upgrade\r\nUpgrade: websocket\r\n"...)
	}
	// Some servers read no body after GET or HEAD, and would take it for a request that no route has seen.
	x.closesConn = length != 0 && (h.IsGet() || x.isHead)
	if x.closesConn {
		out = append(out, connectionClose...)
	}
	switch {
	case length == chunked:
		out = append(out, "Transfer-Encoding: chunked\r\n"...)
	case length > 0 || seen.has(lengthField) || h.IsPost() || h.IsPut() || h.IsPatch():
		out = append(strconv.AppendInt(append(out, "Content-Length: "...), int64(length), 10), "\r\n"...)
	}
	x.out = append(out, "\r\n"...)
	return refusal.None()
}

// originForm returns the raw target. It removes the scheme and host of an absolute one, so that the shop is never asked
// to act as a proxy.
func originForm(h *fasthttp.RequestHeader) (target []byte, ok bool) {
	target = h.RequestURI()
	if h.IsConnect() {
		return nil, false
	}
	if target[0] == '/' || (string(target) == "*" && h.IsOptions()) {
		return target, true
	}
	_, rest, ok := bytes.Cut(target, []byte("://"))
	if end := bytes.IndexAny(rest, "/?#"); end >= 0 {
		return rest[end:], ok && rest[end] != '#'
	}
	return nil, ok
}

type fieldSet uint16

func (s fieldSet) has(f field) bool { return s&(1<<f) != 0 }

// appendFields copies the client's headers as they came off the wire, which leaves Cookie
// unparsed and trailers out.
func (x *exchange) appendFields(out []byte, r *request.Request) ([]byte, fieldSet) {
	h := &r.HTTP.Request.Header
	var connection [][]byte
	if !x.isOrder { // an order keeps every header, since a filter may have read any of them
		connection = h.PeekAll(fasthttp.HeaderConnection)
	}
	var seen fieldSet
	for name, value := range h.AllInOrder() {
		f := classify(name)
		keep := false
		switch f {
		case plainField:
			keep = !hasToken(connection, name)
		case idField:
			keep = !r.Trail.SendsID && !hasToken(connection, name)
		case protectedField:
			keep = true
		case forwardedProto, forwardedHost, proxyField:
			keep = r.PeerTrusted()
		case hopField, hostField, lengthField, forwardedFor:
		}
		seen |= 1 << f
		if keep && bytes.IndexByte(name, ' ') < 0 {
			out = appendField(out, name, value)
		}
	}
	return out, seen
}

func appendForwarded(out []byte, r *request.Request, seen fieldSet) []byte {
	h := &r.HTTP.Request.Header
	if !r.PeerTrusted() {
		seen = 0
	}
	out = append(out, "X-Forwarded-For: "...)
	if seen.has(forwardedFor) {
		for _, hops := range h.PeekAll(fasthttp.HeaderXForwardedFor) {
			if len(hops) > 0 {
				out = append(append(out, hops...), ", "...)
			}
		}
	}
	out = append(r.Peer().AppendTo(out), "\r\n"...)
	if !seen.has(forwardedProto) {
		proto := "http"
		if r.HTTP.IsTLS() {
			proto = "https"
		}
		out = appendField(out, fasthttp.HeaderXForwardedProto, proto)
	}
	if host := h.Host(); !seen.has(forwardedHost) && len(host) > 0 {
		out = appendField(out, fasthttp.HeaderXForwardedHost, host)
	}
	return out
}

func appendField[N, V string | []byte](out []byte, name N, value V) []byte {
	return append(append(append(append(out, name...), ": "...), value...), "\r\n"...)
}

// attach adds a body that is already in memory. A small one is sent in the same write as the head.
func (x *exchange) attach(body []byte) {
	if len(body) <= smallBody {
		x.out = append(x.out, body...)
	} else {
		x.tail = body
	}
}
