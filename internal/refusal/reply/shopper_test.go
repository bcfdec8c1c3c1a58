package reply

import (
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal"
)

func written(w *Writer, accept, language string, refused refusal.Refusal) *fasthttp.Response {
	ctx := accepting(accept)
	ctx.Request.Header.Set("Accept-Language", language)
	w.Write(ctx, []byte(testID), refused)
	return &ctx.Response
}

func TestOnlyAnAPIClientReadsTheGatewaysDetails(t *testing.T) {
	builtIn, shaped := repliesOf(t, "", ""), repliesOf(t, `default: {json: "{message}"}`, "")
	detailed := refusal.New(refusal.BadRequest, "The value of form:qty is wrong.")
	for _, c := range []struct {
		refused        refusal.Refusal
		language, want string
	}{
		{detailed.As(refusal.BadQuantity), "en", "Please choose a quantity"},
		{detailed.As(refusal.BadQuantity), "zh-CN", "请选择购买数量"},
		{detailed, "en", "could not be read"},
		{detailed, "zh-CN", "提交的内容"},
	} {
		for name, response := range map[string]*fasthttp.Response{
			"the page": written(builtIn, "text/html", c.language, c.refused), "{message}": written(shaped, "", c.language, c.refused),
		} {
			if body := string(response.Body()); !strings.Contains(body, c.want) || strings.Contains(body, "form:qty") {
				t.Errorf("%s should say %q and no more: %s", name, c.want, body)
			}
		}
	}
	for language, want := range map[string]string{
		"en": `"detail":"The value of form:qty is wrong."`, "zh": `"detail":"提交的内容有误，请检查后再试。 (The value of form:qty is wrong.)"`,
	} {
		if body := string(written(builtIn, "", language, detailed).Body()); !strings.Contains(body, want) {
			t.Errorf("got %s, want %s", body, want)
		}
	}
}

func TestThePlaceholdersSayWhenAndWhere(t *testing.T) {
	replies := repliesOf(t, `default: {body: "{retry_after}|{starts}|{ticket_url}"}`, "")
	for want, refused := range map[string]refusal.Refusal{
		"||":                       {Reason: refusal.Ended},
		"91|2027-01-01T02:00:00Z|": {Reason: refusal.NotStarted, RetryAfter: 90500 * time.Millisecond, Starts: 1798768800},
		"1||/_stockgate/tickets/T": {Reason: refusal.InProgress, RetryAfter: time.Second, Location: "/_stockgate/tickets/T"},
	} {
		if got := string(written(replies, "", "", refused).Body()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for range 50 {
		busy := refusal.Shed(refusal.GatewayFull)
		if r := written(replies, "", "", busy); string(r.Body()) != string(r.Header.Peek("Retry-After"))+"||" {
			t.Fatalf("the reply and its header disagree: %s", r)
		}
		if r := written(repliesOf(t, "", ""), "text/html", "", busy); !strings.Contains(string(r.Body()), ">"+string(r.Header.Peek("Retry-After"))+" s<") {
			t.Fatalf("the page and its header disagree: %s", r)
		}
	}
}

func TestARedirectToTheTicketNeedsOne(t *testing.T) {
	replies := repliesOf(t, `in_progress: {redirect: "{ticket_url}"}`, "")
	for ticket, status := range map[string]int{"/_stockgate/tickets/T": 303, "": 409} {
		r := written(replies, "text/html", "", refusal.Refusal{Reason: refusal.InProgress, Location: ticket})
		if r.StatusCode() != status || string(r.Header.Peek("Location")) != ticket {
			t.Errorf("with the ticket %q: %s", ticket, &r.Header)
		}
	}
}

func TestADefaultReplyDoesNotHideTheCaptchaFromABrowser(t *testing.T) {
	const sorry, link = `{content_type: text/html, body: "<p>Sorry"}`, `href="/c?return=%2Fp"`
	refused := refusal.Refusal{Reason: refusal.CaptchaRequired, CaptchaURL: "/c?return=%2Fp"}
	for _, c := range []struct{ route, top, accept, want string }{
		{"", "default: " + sorry, "text/html", link},
		{"default: {redirect: /sorry}", "", "text/html", link},
		{"captcha_required: {status: 200}", "default: " + sorry, "text/html", link},
		{"default: " + sorry, `captcha_required: {redirect: "{captcha_url}"}`, "text/html", link},
		{"", `default: {body: "Own {captcha_url}"}`, "text/html", "Own /c"},
		{"captcha_required: " + sorry, "", "text/html", "Sorry"},
		{"", "default: {json: Sorry}", "application/json", "Sorry"},
	} {
		r := written(repliesOf(t, c.route, c.top), c.accept, "", refused)
		if !strings.Contains(string(r.Body()), c.want) || r.StatusCode() != 403 {
			t.Errorf("%+v: %s", c, r)
		}
	}
}

func TestARefusalToAnAPIClientAllocatesNothingInAnyLanguage(t *testing.T) {
	refused := refusal.Refusal{Reason: refusal.NotStarted, Message: "A detail.", RetryAfter: time.Hour, Starts: 1798768800}
	for _, reply := range []string{"", `default: {json: "{message} {retry_after} {starts} {ticket_url}"}`} {
		for _, language := range []string{"", "en-GB,en;q=0.9", "fr, zh-CN;q=0.8"} {
			replies, ctx, id := repliesOf(t, reply, ""), accepting("application/json"), []byte(testID)
			ctx.Request.Header.Set("Accept-Language", language)
			ctx.Response.KeepBodyBuffer = true // the race detector makes pools lose buffers
			if allocations := testing.AllocsPerRun(100, func() { replies.Write(ctx, id, refused) }); allocations != 0 {
				t.Errorf("%q in %q: %v allocations", reply, language, allocations)
			}
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, c := range []struct{ name, reply, accept, language string }{
		{"problem", "", "*/*", ""},
		{"problem in Chinese", "", "*/*", "zh-CN,zh;q=0.9"},
		{"shaped", `default: {status: 200, json: {message: "{message}"}}`, "*/*", ""},
		{"page", "", "text/html", "zh-CN,zh;q=0.9"},
	} {
		b.Run(c.name, func(b *testing.B) {
			replies, ctx, id := repliesOf(b, c.reply, ""), accepting(c.accept), []byte(testID)
			if c.language != "" {
				ctx.Request.Header.Set("Accept-Language", c.language)
			}
			b.ReportAllocs()
			for b.Loop() {
				replies.Write(ctx, id, refusal.New(refusal.SoldOut, ""))
			}
		})
	}
}
