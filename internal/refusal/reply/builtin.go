package reply

import (
	"bytes"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/request/strict"
)

const (
	problemType = "application/problem+json"
	// problemEnd follows the request's id.
	problemEnd = "\"}\n"
)

func (a *answer) appendProblem(dst []byte, status int) []byte {
	refused := &a.refused
	dst = append(dst, `{"type":"about:blank","title":"`...)
	dst = append(dst, fasthttp.StatusMessage(status)...)
	dst = append(dst, `","status":`...)
	dst = strconv.AppendInt(dst, int64(status), 10)
	dst = append(dst, `,"reason":"`...)
	dst = append(dst, refused.Reason...)
	dst = append(dst, `","detail":"`...)
	dst = a.appendDetail(dst)
	if refused.CaptchaURL != "" {
		dst = appendJSONText(append(dst, `","captcha_url":"`...), refused.CaptchaURL)
	}
	if refused.RoomURL != "" {
		dst = appendJSONText(append(dst, `","room_url":"`...), refused.RoomURL)
	}
	dst = append(dst, `","request_id":"`...)
	dst = append(dst, a.requestID...)
	return append(dst, problemEnd...)
}

// appendDetail writes the message in the client's language. What the gateway knows besides is only in English.
func (a *answer) appendDetail(dst []byte) []byte {
	if a.words == nil || !a.words.RewordsMessages() {
		return appendJSONText(dst, a.refused.Text())
	}
	message := a.words.Message(&a.refused)
	dst = appendJSONText(dst, message)
	if detail := a.refused.Detail(); detail != "" && detail != message {
		dst = append(appendJSONText(append(dst, " ("...), detail), ')')
	}
	return dst
}

// PrefersHTML reports whether Accept names text/html and ranks it above JSON. In a tie JSON wins if
// it is named, and loses if only a wildcard covers it.
func PrefersHTML(ctx *fasthttp.RequestCtx) bool {
	accept := ctx.Request.Header.PeekCanonical([]byte(fasthttp.HeaderAccept))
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
