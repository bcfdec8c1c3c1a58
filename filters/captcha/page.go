package captcha

import (
	_ "embed"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page"
)

var (
	//go:embed page.html
	pageBody page.Markup
	//go:embed assets/page.js
	pageScript string
)

// challengePage is the page on which a browser earns a token.
type challengePage struct {
	layout  *page.Layout
	name    string
	config  *config.Captcha
	scripts []page.Script
	policy  page.Policy
}

func newChallengePage(layout *page.Layout, name string, c *config.Captcha) *challengePage {
	return &challengePage{
		layout: layout, name: name, config: c, policy: policy(c.Provider),
		scripts: []page.Script{page.Linked("/_stockgate/assets/captcha.js"), page.Inline(pageScript)},
	}
}

// write leaves the status to the caller. Back is a same-origin path, which the caller has checked. Without one, the
// page submits the kept form, or else reloads in place.
func (c *challengePage) write(ctx *fasthttp.RequestCtx, back string, kept page.Markup) {
	words, policy := c.layout.Words(ctx), c.policy
	text := words.Say("captcha.text")
	if kept != "" {
		text, policy.AnyForm = words.Say("captcha.form.text"), true
	}
	c.layout.Write(ctx, &page.Page{
		ID: "check", Icon: page.Shield, Heading: words.Say("captcha.heading"), Text: text,
		Data: []page.Value{
			{Name: "name", Text: c.name}, {Name: "provider", Text: c.config.Provider}, {Name: "site-key", Text: c.config.SiteKey},
			{Name: "action", Text: c.config.Action}, {Name: "return", Text: back},
		},
		Body: words.Fill(pageBody) + kept, Scripts: c.scripts, Policy: policy,
	})
}

// policy allows the gateway's own files, and the hosts of the provider in use.
func policy(provider string) page.Policy {
	var hosts, eval string
	switch provider {
	case "turnstile":
		hosts = "https://challenges.cloudflare.com"
	case "hcaptcha":
		hosts = "https://hcaptcha.com https://*.hcaptcha.com"
	case "recaptcha":
		hosts = "https://www.recaptcha.net/recaptcha/ https://www.google.com/recaptcha/ https://recaptcha.google.com/recaptcha/ " +
			"https://www.gstatic.com/recaptcha/ https://www.gstatic.cn/recaptcha/"
	case "geetest":
		hosts = "https://*.geetest.com https://*.geevisit.com https://*.gsensebot.com"
		eval = " 'unsafe-eval'" // sites that use GeeTest allow this for its script
	default:
		return page.Policy{Worker: "'self'", Connect: "'self'"}
	}
	// The widgets style the elements that they add to the page.
	return page.Policy{
		Script: hosts + eval, Connect: "'self' " + hosts, Frame: hosts,
		Style: "'self' 'unsafe-inline' " + hosts, Image: hosts, Font: "data: " + hosts,
	}
}
