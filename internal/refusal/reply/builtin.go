package reply

import (
	"bytes"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

func appendProblem(dst []byte, status int, refused *refusal.Refusal, id []byte) []byte {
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

func appendPage(dst []byte, refused *refusal.Refusal, id []byte) []byte {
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

// PrefersHTML reports whether Accept names text/html and ranks it above JSON. In a tie JSON wins if
// it is named, and loses if only a wildcard covers it.
func PrefersHTML(ctx *fasthttp.RequestCtx) bool {
	accept := ctx.Request.Header.Peek(fasthttp.HeaderAccept)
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
