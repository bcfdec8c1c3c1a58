package page

import (
	"regexp"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

func written(p Page, languages string) (body, csp string) {
	var ctx fasthttp.RequestCtx
	ctx.Request.Header.Set("Accept-Language", languages)
	Write(&ctx, p)
	return string(ctx.Response.Body()), string(ctx.Response.Header.Peek("Content-Security-Policy"))
}

func TestTheLanguageIsTheBetterRankedOfTheTwo(t *testing.T) {
	for languages, want := range map[string]string{
		"": "en", "fr": "en", "zh-CN,zh;q=0.9,en;q=0.8": "zh-Hans", "en-GB,zh": "en", "ja, ZH-tw;q=0.5": "zh-Hans",
		"en;q=0.2, zh; q=0.3": "zh-Hans", "zh;q=0": "en", "zh;q=much": "en", "zha": "en",
	} {
		if body, _ := written(Page{}, languages); !strings.Contains(body, `<html lang="`+want+`">`) {
			t.Errorf("%q did not get %s", languages, want)
		}
	}
}

func TestEveryPlaceholderIsFilledInBothLanguages(t *testing.T) {
	p := Page{Name: "a", Provider: "b", SiteKey: "c", Action: "d", Return: "e"}
	for _, match := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(layout, -1) {
		if p.value(match[1], false) == "" || p.value(match[1], true) == "" {
			t.Errorf("%s is empty", match[0])
		}
	}
}

func TestValuesStayText(t *testing.T) {
	const odd = `/"><b>${title}&`
	body, _ := written(Page{Name: odd, Provider: odd, SiteKey: odd, Action: odd, Return: odd}, "")
	if n := strings.Count(body, `="/&#34;&gt;&lt;b&gt;${title}&amp;"`); n != 5 {
		t.Errorf("%d of 5 values are escaped in:\n%s", n, body)
	}
}

func TestThePolicyAllowsOnlyTheProviderInUse(t *testing.T) {
	hosts := map[string]string{"turnstile": "cloudflare.com", "hcaptcha": "hcaptcha.com", "recaptcha": "recaptcha.net", "geetest": "geetest.com"}
	if _, csp := written(Page{Provider: "pow"}, ""); !strings.HasPrefix(csp, "default-src 'none'") || strings.Contains(csp, "http") || strings.Contains(csp, "unsafe") {
		t.Errorf("the proof of work has the policy %s", csp)
	}
	for provider := range hosts {
		_, csp := written(Page{Provider: provider}, "")
		for owner, host := range hosts {
			if strings.Contains(csp, host) != (owner == provider) {
				t.Errorf("the policy of %s is wrong about %s: %s", provider, host, csp)
			}
		}
	}
}

func TestOnlyTheAssetsAreServed(t *testing.T) {
	for name, want := range map[string]bool{"captcha.js": true, "solver.js": true, "page.js": true, "page.css": true, "": false, "../page.html": false} {
		var ctx fasthttp.RequestCtx
		if found := Asset(&ctx, name); found != want || (len(ctx.Response.Body()) > 0) != want {
			t.Errorf("%q: found is %v, with %d bytes", name, found, len(ctx.Response.Body()))
		}
	}
}
