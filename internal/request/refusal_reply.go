package request

import (
	"bytes"
	"cmp"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// WriteRefusal replaces whatever the response holds with the reply to a refusal.
//
// A body that was left unread needs no care here: the server drains a short one, and closes the
// connection rather than drain a long one.
func (r *Request) WriteRefusal(refused refusal.Refusal) {
	var s shape
	if r.replies != nil {
		s = r.replies.shapes[refused.Reason]
	}
	response := &r.HTTP.Response
	closing := response.ConnectionClose()
	response.Reset()
	if closing {
		response.SetConnectionClose()
	}
	response.SetStatusCode(cmp.Or(s.status, refused.Reason.Status()))
	response.Header.SetCanonical([]byte("Stockgate-Reason"), r.keep(append(r.scratch, refused.Reason...)))
	response.Header.SetCanonical([]byte("Cache-Control"), []byte("no-store"))
	response.Header.SetCanonical([]byte(idHeader), r.ID())
	if wait := refused.RetryAfter; wait > 0 || refused.Reason == refusal.Busy {
		seconds := int64((wait-1)/time.Second) + 1
		if refused.Reason == refusal.Busy {
			seconds = jitter(seconds)
		}
		response.Header.SetCanonical([]byte("Retry-After"), r.keep(strconv.AppendInt(r.scratch, seconds, 10)))
	}
	if refused.Location != "" {
		response.Header.Set(fasthttp.HeaderLocation, refused.Location)
	}
	if s.body == nil {
		r.writeBuiltInBody(refused)
	} else {
		response.Header.SetContentType(s.contentType)
		response.SetBody(r.fill(s.body, refused))
	}
	for _, header := range s.headers {
		response.Header.SetBytesV(header.name, r.fill(header.value, refused))
	}
	if r.replies != nil && r.replies.finish != nil {
		r.replies.finish(r.HTTP)
	}
}

// writeBuiltInBody gives RFC 9457 problem JSON, or a small page for a client that prefers HTML.
func (r *Request) writeBuiltInBody(refused refusal.Refusal) {
	response, id := &r.HTTP.Response, r.ID()
	if prefersHTML(r.HTTP.Request.Header.Peek(fasthttp.HeaderAccept)) {
		response.Header.SetContentType("text/html; charset=utf-8")
		response.SetBody(r.keep(appendPage(r.scratch, refused, id)))
		return
	}
	response.Header.SetContentType("application/problem+json")
	response.SetBody(r.keep(appendProblem(r.scratch, response.StatusCode(), refused, id)))
}

func appendProblem(dst []byte, status int, refused refusal.Refusal, id []byte) []byte {
	reason, message := refused.Reason, refused.Text()
	dst = append(dst, `{"type":"about:blank","title":"`...)
	dst = append(dst, fasthttp.StatusMessage(status)...)
	dst = append(dst, `","status":`...)
	dst = strconv.AppendInt(dst, int64(status), 10)
	dst = append(dst, `,"reason":"`...)
	dst = append(dst, reason...)
	dst = append(dst, `","detail":"`...)
	dst = appendJSONText(dst, message)
	if refused.CaptchaURL != "" {
		dst = appendJSONText(append(dst, `","captcha_url":"`...), refused.CaptchaURL)
	}
	dst = append(dst, `","request_id":"`...)
	dst = append(dst, id...)
	return append(dst, "\"}\n"...)
}

func appendPage(dst []byte, refused refusal.Refusal, id []byte) []byte {
	reason, message := refused.Reason, refused.Text()
	dst = append(dst, `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>`...)
	dst = appendMarkupText(dst, message)
	dst = append(dst, `</title>
<style>body{font:1rem/1.5 system-ui,sans-serif;max-width:32rem;margin:20vh auto 0;padding:0 1.5rem}h1{font-size:1.5rem;line-height:1.3}p{opacity:.7;overflow-wrap:anywhere}</style>
<main>
<h1>`...)
	dst = appendMarkupText(dst, message)
	dst = append(dst, "</h1>\n"...)
	if refused.CaptchaURL != "" {
		dst = appendMarkupText(append(dst, `<a href="`...), refused.CaptchaURL)
		dst = append(dst, "\">Continue</a>\n"...)
	}
	dst = append(dst, "<p>Reason: <code>"...)
	dst = append(dst, reason...)
	dst = append(dst, "</code><br>Request: <code>"...)
	dst = append(dst, id...)
	return append(dst, "</code></p>\n</main>\n</html>\n"...)
}

// prefersHTML reports whether Accept names text/html and ranks it above JSON. In a tie JSON wins if
// it is named, and loses if only a wildcard covers it.
func prefersHTML(accept []byte) bool {
	if len(accept) < len("text/html") {
		return false
	}
	var page, json, wildcard float64
	for entry := range bytes.SplitSeq(accept, []byte(",")) {
		mediaType, parameters, _ := bytes.Cut(entry, []byte(";"))
		switch mediaType = bytes.TrimSpace(mediaType); {
		case strict.EqualFold(mediaType, "text/html"):
			page = weight(parameters)
		case strict.EqualFold(mediaType, "application/json"), strict.EqualFold(mediaType, "application/problem+json"):
			json = max(json, weight(parameters))
		case strict.EqualFold(mediaType, "*/*"), strict.EqualFold(mediaType, "application/*"):
			wildcard = max(wildcard, weight(parameters))
		}
	}
	return page > json && (page >= wildcard || json > 0)
}

func weight(parameters []byte) float64 {
	for parameter := range bytes.SplitSeq(parameters, []byte(";")) {
		if name, value, _ := bytes.Cut(bytes.TrimSpace(parameter), []byte("=")); strict.EqualFold(name, "q") {
			q, _ := fasthttp.ParseUfloat(value) // negative when malformed, which ranks last
			return q
		}
	}
	return 1
}

// PrefersHTML reports whether the client would rather have a page than JSON.
func (r *Request) PrefersHTML() bool {
	return prefersHTML(r.HTTP.Request.Header.Peek(fasthttp.HeaderAccept))
}
