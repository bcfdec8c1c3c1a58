package challenge

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
)

func TestSiteverifyPostsTheDocumentedForm(t *testing.T) {
	const response = "a+b&secret=mine"
	for _, provider := range []string{config.Turnstile, config.HCaptcha, config.ReCaptcha} {
		s := startStandIn(t, config.Captcha{Provider: provider}, answering(200, anyYes))
		first := s.gives(response, letIn)
		want := url.Values{"secret": {standInSecret}, "response": {response}, "remoteip": {"203.0.113.7"}}
		if provider == config.HCaptcha {
			want.Set("sitekey", "site")
		}
		if got := <-s.forms; got.Encode() != want.Encode() {
			t.Errorf("%s got %v, want %v", provider, got, want)
		}
		if s.gives(response, letIn) != first || s.gives("another", letIn) == first {
			t.Errorf("%s: a solution must be the same for the same response, and only then", provider)
		}
	}
}

func TestSiteverifyIsNotCalledForWhatIsNoToken(t *testing.T) {
	for provider, longest := range map[string]int{config.Turnstile: 2048, config.HCaptcha: 16 << 10, config.ReCaptcha: 16 << 10} {
		s := startStandIn(t, config.Captcha{Provider: provider}, answering(200, anyYes))
		for _, response := range []string{"", "token ", "token\n", "token\x00", "token\u00a0", strings.Repeat("x", longest+1)} {
			s.gives(response, visitorWrong)
		}
		if len(s.forms) != 0 {
			t.Errorf("%s was called %d times", provider, len(s.forms))
		}
		s.gives(strings.Repeat("x", longest), letIn)
	}
}

func TestSiteverifyVerdicts(t *testing.T) {
	turnstile := config.Captcha{Provider: config.Turnstile}
	strict := config.Captcha{Provider: config.Turnstile, Hostnames: []string{"a.example", "Shop.example"}, Action: "checkout"}
	hcaptcha := config.Captcha{Provider: config.HCaptcha, Hostnames: []string{"shop.example"}}
	v2 := config.Captcha{Provider: config.ReCaptcha}
	v3 := config.Captcha{Provider: config.ReCaptcha, Action: "checkout"}
	no := func(codes string) string { return `{"success": false, "error-codes": [` + codes + `]}` }
	yes := func(fields string) string { return `{"success": true, ` + fields + `}` }
	for name, c := range map[string]struct {
		config config.Captcha
		status int
		reply  string
		want   string
	}{
		"a yes":                    {turnstile, 200, yes(`"error-codes": [], "hostname": "any.example", "action": "any"`), letIn},
		"a bare no":                {v2, 200, `{"success": false}`, visitorWrong},
		"forged":                   {turnstile, 200, no(`"invalid-input-response"`), visitorWrong},
		"forged, with 400":         {turnstile, 400, no(`"invalid-input-response"`), visitorWrong},
		"spent":                    {v2, 200, no(`"timeout-or-duplicate"`), visitorWrong},
		"spent at hCaptcha":        {hcaptcha, 200, no(`"already-seen-response"`), visitorWrong},
		"a wrong secret":           {v2, 200, no(`"invalid-input-response", "invalid-input-secret"`), "copy secret"},
		"a wrong secret, with 400": {turnstile, 400, no(`"invalid-input-secret"`), "copy secret"},
		"keys of two accounts":     {hcaptcha, 200, no(`"sitekey-secret-mismatch"`), "copy secret and site_key"},
		"its own fault":            {turnstile, 200, no(`"internal-error"`), `reports "internal-error"`},
		"a yes with a complaint":   {v3, 200, yes(`"score": 0.9, "action": "checkout", "error-codes": ["over quota"]`), `reports "over quota"`},
		"a yes that is a no":       {v2, 200, yes(`"error-codes": ["timeout-or-duplicate"]`), visitorWrong},
		"our site and action":      {strict, 200, yes(`"hostname": "shop.example", "action": "checkout"`), letIn},
		"another site":             {strict, 200, yes(`"hostname": "myshop.example", "action": "checkout"`), visitorWrong},
		"no site":                  {strict, 200, yes(`"action": "checkout"`), visitorWrong},
		"a site not provided":      {strict, 200, yes(`"hostname": "not-provided", "action": "checkout"`), visitorWrong},
		"hCaptcha in a rush":       {hcaptcha, 200, yes(`"hostname": "not-provided"`), letIn},
		"hCaptcha on another site": {hcaptcha, 200, yes(`"hostname": "other.example"`), visitorWrong},
		"another action":           {strict, 200, yes(`"hostname": "shop.example", "action": "login"`), visitorWrong},
		"v3 at the score":          {v3, 200, yes(`"score": 0.5, "action": "checkout"`), letIn},
		"v3 under the score":       {v3, 200, yes(`"score": 0.4, "action": "checkout"`), visitorWrong},
		"v3 at zero":               {v3, 200, yes(`"score": 0, "action": "checkout"`), visitorWrong},
		"v3 off the scale":         {v3, 200, yes(`"score": 90, "action": "checkout"`), "not from 0 to 1"},
		"v3 for another action":    {v3, 200, yes(`"score": 0.9, "action": "login"`), visitorWrong},
		"v3 with v2 keys":          {v3, 200, yes(`"hostname": "shop.example"`), "use reCAPTCHA v3 keys"},
		"v2 with v3 keys":          {v2, 200, yes(`"score": 0.1`), visitorWrong},
		"hCaptcha's risk score":    {hcaptcha, 200, yes(`"hostname": "shop.example", "score": 0`), letIn},
	} {
		t.Run(name, func(t *testing.T) {
			s := startStandIn(t, c.config, answering(c.status, c.reply))
			s.gives(s.solved(), c.want)
		})
	}
}
