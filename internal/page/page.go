// Package page is what a browser runs to earn a captcha token: the challenge page, and the script that a shop may
// put on its own pages.
//
// It knows the captcha endpoints only as any client does, and nothing of tokens or secrets.
// Start with Write in page.go, then assets/captcha.js.
package page

import (
	_ "embed"
	"html"
	"os"

	"github.com/valyala/fasthttp"
)

//go:embed page.html
var layout string

// Page is one showing of a captcha.
type Page struct {
	Name, Provider, SiteKey string
	// Action makes reCAPTCHA score the visitor (v3) instead of showing a checkbox (v2).
	Action string
	// Return is a same-origin path, which the caller has checked. Without one, the page reloads in place.
	Return string
}

// Write sets the body and its headers, in the language that the request prefers. The caller sets the status.
func Write(ctx *fasthttp.RequestCtx, p Page) {
	chinese := PrefersChinese(string(ctx.Request.Header.Peek(fasthttp.HeaderAcceptLanguage)))
	ctx.SetBodyString(os.Expand(layout, func(key string) string { return html.EscapeString(p.value(key, chinese)) }))
	ctx.SetContentType("text/html; charset=utf-8")
	header := &ctx.Response.Header
	header.Set(fasthttp.HeaderContentSecurityPolicy, policy(p.Provider))
	header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	// This page may be shown at the address of a page of the shop, so no cache may keep it.
	header.Set(fasthttp.HeaderCacheControl, "no-store")
}

func (p Page) value(key string, chinese bool) string {
	switch key {
	case "name":
		return p.Name
	case "provider":
		return p.Provider
	case "site_key":
		return p.SiteKey
	case "action":
		return p.Action
	case "return":
		return p.Return
	}
	en, zh := wording(key)
	if chinese {
		return zh
	}
	return en
}
