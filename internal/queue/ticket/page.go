package ticket

import (
	"crypto/rand"
	_ "embed"
	"html"
	"os"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

var (
	//go:embed page.html
	layout string
	//go:embed poll.js
	script string
)

// writePage needs no second request to be shown, since thousands get it in the same second.
func writePage(ctx *fasthttp.RequestCtx, ticket string, s Status) {
	if s.Published {
		s.State = rules.Queued // to its buyer, it still waits for the shop
	}
	labels := textFor(s.State, page.PrefersChinese(string(ctx.Request.Header.Peek(fasthttp.HeaderAcceptLanguage))))
	address, nonce := html.EscapeString(Path+ticket), rand.Text()
	parts := map[string]string{
		"language": labels.language, "title": labels.title, "why": labels.why,
		"state": html.EscapeString(string(s.State)), "address": address,
	}
	if s.waiting() || s.State == rules.Unknown {
		parts["refresh"] = `<noscript><meta http-equiv="refresh" content="5;url=` + address + `"></noscript>`
		parts["rest"] = `<progress aria-labelledby="title"></progress><script nonce="` + nonce + `">` + script + `</script>`
	} else if document, text := s.Reply.shown(); document != "" {
		parts["rest"] = `<iframe sandbox title="` + labels.reply + `" srcdoc="` + html.EscapeString(document) + `"></iframe>`
	} else if text != "" {
		parts["rest"] = `<pre aria-label="` + labels.reply + `">` + html.EscapeString(text) + `</pre>`
	}
	if parts["refresh"] == "" {
		parts["rest"] += `<p><a href="/">` + labels.back + `</a></p>`
	}
	ctx.SetBodyString(os.Expand(layout, func(key string) string { return parts[key] }))
	ctx.SetContentType("text/html; charset=utf-8")
	ctx.Response.Header.Set(fasthttp.HeaderContentSecurityPolicy, "default-src 'none'; script-src 'nonce-"+nonce+
		"'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'")
}
