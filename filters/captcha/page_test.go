package captcha

import (
	"regexp"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/page/wording"
)

func written(name, back string, c config.Captcha, languages string) (body, csp string) {
	var ctx fasthttp.RequestCtx
	ctx.Request.Header.Set("Accept-Language", languages)
	newChallengePage(page.NewLayout(config.Pages{}), name, &c).write(&ctx, back, "")
	return string(ctx.Response.Body()), string(ctx.Response.Header.Peek("Content-Security-Policy"))
}

func TestTheLanguageIsTheBetterRankedOfTheTwo(t *testing.T) {
	for languages, want := range map[string]string{
		"": "en", "fr": "en", "zh-CN,zh;q=0.9,en;q=0.8": "zh-Hans", "en-GB,zh": "en", "ja, ZH-tw;q=0.5": "zh-Hans",
		"en;q=0.2, zh; q=0.3": "zh-Hans", "zh;q=0": "en", "zh;q=much": "en", "zha": "en",
	} {
		if body, _ := written("", "", config.Captcha{}, languages); !strings.Contains(body, `<html lang="`+want+`">`) {
			t.Errorf("%q did not get %s", languages, want)
		}
	}
}

func TestEveryPlaceholderIsFilledInBothLanguages(t *testing.T) {
	for language, texts := range wording.BuiltIn() {
		for _, match := range regexp.MustCompile(`\$\{([\w.]+)\}`).FindAllStringSubmatch(string(pageBody), -1) {
			if texts[match[1]] == "" {
				t.Errorf("%s is empty in %s", match[0], language)
			}
		}
	}
}

func TestValuesStayText(t *testing.T) {
	const odd = `/"><b>${title}&`
	body, _ := written(odd, odd, config.Captcha{Provider: odd, SiteKey: odd, Action: odd}, "")
	if n := strings.Count(body, `="/&#34;&gt;&lt;b&gt;${title}&#38;"`); n != 5 {
		t.Errorf("%d of 5 values are escaped in:\n%s", n, body)
	}
}

func TestThePolicyAllowsOnlyTheProviderInUse(t *testing.T) {
	hosts := map[string]string{"turnstile": "cloudflare.com", "hcaptcha": "hcaptcha.com", "recaptcha": "recaptcha.net", "geetest": "geetest.com"}
	if _, csp := written("", "", config.Captcha{Provider: "pow"}, ""); !strings.HasPrefix(csp, "default-src 'none'") || strings.Contains(csp, "http") || strings.Contains(csp, "unsafe") {
		t.Errorf("the proof of work has the policy %s", csp)
	}
	for provider := range hosts {
		_, csp := written("", "", config.Captcha{Provider: provider}, "")
		for owner, host := range hosts {
			if strings.Contains(csp, host) != (owner == provider) {
				t.Errorf("the policy of %s is wrong about %s: %s", provider, host, csp)
			}
		}
	}
}

func TestOnlyTheAssetsAreServed(t *testing.T) {
	for name, want := range map[string]bool{"captcha.js": true, "solver.js": true, "": false, "../page.html": false} {
		var ctx fasthttp.RequestCtx
		if found := writeAsset(&ctx, name); found != want || (len(ctx.Response.Body()) > 0) != want {
			t.Errorf("%q: found is %v, with %d bytes", name, found, len(ctx.Response.Body()))
		}
	}
}
