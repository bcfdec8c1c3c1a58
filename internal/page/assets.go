package page

import (
	_ "embed"

	"github.com/valyala/fasthttp"
)

var (
	//go:embed assets/captcha.js
	captchaScript []byte
	//go:embed assets/solver.js
	solverScript []byte
	//go:embed assets/page.js
	pageScript []byte
	//go:embed assets/page.css
	pageStyle []byte
)

// Asset answers with the file of that name, and reports whether there is one.
func Asset(ctx *fasthttp.RequestCtx, name string) bool {
	var body []byte
	contentType := "text/javascript; charset=utf-8"
	switch name {
	case "captcha.js":
		body = captchaScript
	case "solver.js":
		body = solverScript
	case "page.js":
		body = pageScript
	case "page.css":
		body, contentType = pageStyle, "text/css; charset=utf-8"
	default:
		return false
	}
	ctx.SetContentType(contentType)
	ctx.Response.Header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	// Long enough to span a rush, and short enough that an upgrade soon reaches every browser.
	ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "public, max-age=600")
	ctx.Response.SetBodyRaw(body)
	return true
}
