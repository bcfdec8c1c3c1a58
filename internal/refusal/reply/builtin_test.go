package reply

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
)

func TestEveryReasonIsWrittenAsAProblem(t *testing.T) {
	for status, reasons := range map[int][]refusal.Reason{
		400: {refusal.BadRequest}, 401: {refusal.NoBuyer}, 413: {refusal.TooLarge}, 422: {refusal.IdempotencyMismatch}, 403: {refusal.CaptchaRequired, refusal.Denied},
		404: {refusal.NoRoute, refusal.NotInSale}, 409: {refusal.InProgress, refusal.NotStarted, refusal.Ended, refusal.Paused, refusal.BuyerLimit, refusal.SoldOut, refusal.NotEnoughStock},
		429: {refusal.RateLimited}, 502: {refusal.ShopUnreachable}, 503: {refusal.Busy, refusal.Unavailable}, 504: {refusal.OutcomeUnknown},
	} {
		for _, reason := range reasons {
			ctx := accepting("")
			response := &ctx.Response
			response.Header.Set("X-From-The-Shop", "1")
			response.SetBodyString("half a reply")
			writeBuiltIn(ctx, refusal.New(reason, ""))
			var problem struct {
				Title, Detail string
				Status        int
				Reason        refusal.Reason
			}
			err := json.Unmarshal(response.Body(), &problem)
			if err != nil || problem.Status != status || problem.Reason != reason || problem.Title == "" || problem.Detail == "" {
				t.Errorf("%s: body %s: %v", reason, response.Body(), err)
			}
			if response.StatusCode() != status || reason.Status() != status {
				t.Errorf("%s: status %d, want %d", reason, response.StatusCode(), status)
			}
			for name, want := range map[string]string{
				"Stockgate-Reason": string(reason), "Cache-Control": "no-store", "Content-Type": "application/problem+json",
				"X-From-The-Shop": "",
			} {
				if got := string(response.Header.Peek(name)); got != want {
					t.Errorf("%s: %s is %q, want %q", reason, name, got, want)
				}
			}
			if wait := response.Header.Peek("Retry-After"); (len(wait) > 0) != (reason == refusal.Busy) {
				t.Errorf("%s: Retry-After is %q", reason, wait)
			}
		}
	}
}

func TestRetryAfterIsRoundedUp(t *testing.T) {
	for wait, want := range map[time.Duration]string{1: "1", time.Second: "1", time.Second + 1: "2", time.Hour: "3600", -1: ""} {
		ctx := accepting("")
		writeBuiltIn(ctx, refusal.Refusal{Reason: refusal.RateLimited, RetryAfter: wait})
		if got := string(ctx.Response.Header.Peek("Retry-After")); got != want {
			t.Errorf("%v: got %q, want %q", wait, got, want)
		}
	}
}

func TestABrowserGetsAPage(t *testing.T) {
	for accept, want := range map[string]bool{
		"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8": true,
		"TEXT/HTML, */*": true, "application/json;q=0.5, text/html": true,
		"*/*": false, "application/json, text/plain, */*": false, "text/html, application/json": false,
		"text/html;q=0": false, "text/html; q=0.5, */*": false, "text/html;q=x": false,
	} {
		ctx := accepting(accept)
		writeBuiltIn(ctx, refusal.New(refusal.SoldOut, ""))
		if got := strings.HasPrefix(string(ctx.Response.Header.ContentType()), "text/html"); got != want {
			t.Errorf("%s: page is %v, want %v", accept, got, want)
		}
	}
}

func TestAMessageStaysText(t *testing.T) {
	const message = "<script>\"a\" \\ & \r\n\x00 售罄 \ufffd \xff"
	ctx := accepting("")
	writeBuiltIn(ctx, refusal.New(refusal.Denied, message))
	var problem struct{ Detail string }
	if err := json.Unmarshal(ctx.Response.Body(), &problem); err != nil || problem.Detail != strings.ToValidUTF8(message, "\ufffd") {
		t.Errorf("got %s: %v", ctx.Response.Body(), err)
	}
	ctx = accepting("text/html")
	writeBuiltIn(ctx, refusal.Refusal{Reason: refusal.Denied, Message: message, Foreign: true})
	if page := string(ctx.Response.Body()); strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script&gt;") {
		t.Errorf("got %s", page)
	}
}
