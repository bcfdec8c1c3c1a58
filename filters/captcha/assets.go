package captcha

import (
	_ "embed"

	"github.com/valyala/fasthttp"
)

var (
	//go:embed assets/captcha.js
	captchaScript []byte
	//go:embed assets/solver.js
	solverScript []byte
)

// writeAsset answers with the file of that name, and reports whether there is one.
func writeAsset(ctx *fasthttp.RequestCtx, name string) bool {
	var body []byte
	switch name {
	case "captcha.js":
		body = captchaScript
	case "solver.js":
		body = solverScript
	default:
		return false
	}
	ctx.SetContentType("text/javascript; charset=utf-8")
	ctx.Response.Header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	// Long enough to span a rush, and short enough that an upgrade soon reaches every browser.
	ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "public, max-age=600")
	ctx.Response.SetBodyRaw(body)
	return true
}
