package page

import (
	"cmp"
	_ "embed"
	"html"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
)

var (
	//go:embed page.html
	builtInTemplate string
	//go:embed page.css
	style string
	//go:embed refusal.js
	refusalScript string
)

// Layout is the look and the wording of one version of the config. It is safe for concurrent use.
type Layout struct {
	config    config.Pages
	template  config.Template
	languages languages
	// head and header are the markup that is the same on every page.
	head, header   string
	styleHash      string
	brand          Policy
	refusalScripts []Script
}

// NewLayout builds the layout. The zero config gives the built-in one.
func NewLayout(c config.Pages) *Layout {
	c.Home = cmp.Or(c.Home, "/")
	l := &Layout{
		config: c, template: c.Template, languages: newLanguages(c),
		head: "<style>" + style + "</style>", styleHash: hashSource(style), brand: brandPolicy(c.Logo, c.Stylesheet),
		refusalScripts: []Script{Inline(refusalScript)},
	}
	if c.Template == nil {
		l.template = config.ParseTemplate(builtInTemplate)
	}
	if c.Stylesheet != "" {
		l.head += "\n" + `<link rel="stylesheet" href="` + html.EscapeString(c.Stylesheet) + `">`
	}
	if c.Logo != "" {
		l.header = `<img src="` + html.EscapeString(c.Logo) + `" alt="">`
	}
	if c.Logo != "" || c.Title != "" {
		l.header = `<header class="stockgate-brand">` + l.header + html.EscapeString(c.Title) + `</header>`
	}
	return l
}

// Words returns the texts in the language of the request.
func (l *Layout) Words(ctx *fasthttp.RequestCtx) *Words {
	return l.languages.choose(&ctx.Request.Header)
}

// Write sets the response's body to the page, with the headers that go with it. The caller sets the status.
func (l *Layout) Write(ctx *fasthttp.RequestCtx, p *Page) {
	header := &ctx.Response.Header
	header.SetContentType("text/html; charset=utf-8")
	header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	// The page may be shown at the address of a page of the shop, so no cache may keep it.
	header.Set(fasthttp.HeaderCacheControl, "no-store")
	// The body's own buffer serves to build the policy, which fasthttp copies.
	text := l.appendPolicy(ctx.Response.SwapBody(nil)[:0], p)
	header.SetBytesV(fasthttp.HeaderContentSecurityPolicy, text)
	ctx.Response.SwapBody(l.appendPage(text[:0], l.Words(ctx), p))
}

func (l *Layout) appendPage(dst []byte, words *Words, p *Page) []byte {
	for _, piece := range l.template {
		dst = append(dst, piece.Text...)
		switch piece.Param {
		case "language":
			dst = append(dst, words.Language...)
		case "head":
			dst = l.appendHead(dst, p)
		case "brand":
			dst = append(dst, l.header...)
		case "content":
			dst = l.appendContent(dst, words, p)
		}
	}
	return dst
}

func (l *Layout) appendHead(dst []byte, p *Page) []byte {
	dst = append(dst, `<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>`...)
	dst = AppendText(dst, p.Heading)
	if l.config.Title != "" {
		dst = AppendText(append(dst, " · "...), l.config.Title)
	}
	dst = append(dst, "</title>\n"...)
	return append(append(dst, l.head...), p.Head...)
}

func (l *Layout) appendContent(dst []byte, words *Words, p *Page) []byte {
	dst = append(append(dst, `<main class="stockgate" dir="auto" lang="`...), words.Language...)
	dst = AppendText(append(dst, `" id="`...), p.ID)
	for _, value := range p.Data {
		dst = append(append(dst, `" data-`...), value.Name...)
		dst = AppendText(append(dst, `="`...), value.Text)
	}
	dst = append(append(dst, "\">\n"...), p.Icon...)
	dst = AppendText(append(dst, "\n<h1 id=\"heading\">"...), p.Heading)
	dst = AppendText(append(dst, "</h1>\n<p id=\"text\">"...), p.Text)
	dst = append(append(dst, "</p>\n"...), p.Body...)
	dst = AppendText(append(dst, "\n<p class=\"home\"><a id=\"home\" href=\""...), l.config.Home)
	dst = AppendText(append(dst, `">`...), words.Say("home"))
	dst = append(dst, "</a></p>\n</main>\n"...)
	for _, script := range p.Scripts {
		dst = append(dst, script.element...)
	}
	return dst
}
