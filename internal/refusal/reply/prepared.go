package reply

import (
	"fmt"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal"
)

// prepared is the built-in JSON reply to one reason, with all that never changes written ahead of time. That saves an
// eighth of the time that a refusal by a limit spends outside the kernel.
type prepared struct {
	status     int
	statusLine string
	// headers ends with the name of X-Request-Id.
	headers string
	// body is for the reason's usual message, and ends where the request's id begins.
	message, body string
}

func prepare(reason refusal.Reason) *prepared {
	status, usual := reason.Status(), answer{refused: refusal.New(reason, "")}
	body := usual.appendProblem(nil, status)
	return &prepared{
		status:     status,
		statusLine: fmt.Sprintf("HTTP/1.1 %d %s\r\n", status, fasthttp.StatusMessage(status)),
		headers:    "Content-Type: " + problemType + "\r\nStockgate-Reason: " + string(reason) + "\r\nCache-Control: no-store\r\nX-Request-Id: ",
		message:    usual.refused.Message,
		body:       string(body[:len(body)-len(problemEnd)]),
	}
}

// Append appends the whole reply to a refusal as it goes on the wire, without using ctx.Response. It is the reply that
// Write would make, with the header lines in more. It reports false unless that is the built-in JSON; use Write then.
func (w *Writer) Append(dst []byte, ctx *fasthttp.RequestCtx, requestID []byte, refused *refusal.Refusal, more string) (_ []byte, ok bool) {
	if w == nil {
		return dst, false
	}
	p := w.prepared[refused.Reason]
	if p == nil || refused.Location != "" || PrefersHTML(ctx) {
		return dst, false
	}
	dst = append(append(append(append(dst, p.statusLine...), more...), p.headers...), requestID...)
	if hasRetryAfter(refused) {
		dst = strconv.AppendInt(append(dst, "\r\nRetry-After: "...), retrySeconds(refused), 10)
	}
	dst = append(dst, "\r\nContent-Length: "...)

	words := w.layout.Words(ctx)
	if refused.Message == p.message && refused.CaptchaURL == "" && refused.RoomURL == "" && !words.RewordsMessages() {
		dst = append(strconv.AppendInt(dst, int64(len(p.body)+len(requestID)+len(problemEnd)), 10), "\r\n\r\n"...)
		return append(append(append(dst, p.body...), requestID...), problemEnd...), true
	}
	var room [512]byte
	a := answer{refused: *refused, requestID: requestID, words: words}
	body := a.appendProblem(room[:0], p.status)
	return append(append(strconv.AppendInt(dst, int64(len(body)), 10), "\r\n\r\n"...), body...), true
}
