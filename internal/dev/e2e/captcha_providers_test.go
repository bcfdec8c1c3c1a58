package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// providerStandIn plays all four providers. Like Turnstile before its network agrees, it says yes to a response twice.
func providerStandIn(down *atomic.Bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply := `{"success": false, "error-codes": ["invalid-input-response"], "status": "success", "result": "fail"}`
		switch {
		case down.Load():
			reply = "<html>Back soon</html>"
		case r.PostFormValue("sign_token") == "" && r.PostFormValue("secret") != "the-right-secret":
			reply = `{"success": false, "error-codes": ["invalid-input-secret"]}`
		case r.PostFormValue("pass_token") == "solved":
			reply = `{"status": "success", "result": "success"}`
		case r.PostFormValue("response") == "solved" && r.PostFormValue("remoteip") == "127.0.0.1":
			reply = `{"success": true, "hostname": "shop.example", "action": "checkout", "score": 0.7}`
		}
		_, _ = io.WriteString(w, reply)
	}
}

func TestOutsideCaptchaProviders(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	verifyURL := serve(t, providerStandIn(&down))
	captchas, routes := "captchas:", "routes:"
	for name, settings := range map[string]string{
		"turnstile": "turnstile, secret: the-right-secret, hostnames: [shop.example]",
		"hcaptcha":  "hcaptcha, secret: the-right-secret",
		"recaptcha": "recaptcha, secret: the-right-secret, action: checkout",
		"geetest":   "geetest, secret: the-right-secret",
		"choosy":    "recaptcha, secret: the-right-secret, action: checkout, min_score: 0.9",
		"mistyped":  "turnstile, secret: a-wrong-secret",
	} {
		captchas += fmt.Sprintf("\n  %s: {provider: %s, site_key: site, timeout: 30s, verify_url: %q}", name, settings, verifyURL)
		routes += fmt.Sprintf("\n  - {match: {path: /%s}, upstream: shop, filters: [{captcha: %[1]s}]}", name)
	}
	g, s := openSale(t, captchas, routes)
	respond := func(name, answer string) reply {
		response := fmt.Sprintf("%q", answer)
		if name == "geetest" {
			response = fmt.Sprintf(`{"lot_number": "4dc3", "captcha_output": "out", "pass_token": %q, "gen_time": "1800000000"}`, answer)
		}
		return g.send(post("/_stockgate/captcha/"+name, "application/json", `{"response": `+response+`}`))
	}

	for _, name := range []string{"turnstile", "hcaptcha", "recaptcha", "geetest"} {
		challenge := g.send(get("/_stockgate/captcha/"+name).with("Accept", "application/json")).hasStatus(200)
		challenge.expect(strings.Contains(challenge.body, `"site"`) && !strings.Contains(challenge.body, "-secret"), "the site key and no secret")
		respond(name, "guessed").isRefused("captcha_required")
		down.Store(true)
		respond(name, "solved").isRefused("unavailable")
		down.Store(false)

		var earned struct{ Token string }
		must(t, json.Unmarshal([]byte(respond(name, "solved").hasStatus(200).body), &earned))
		respond(name, "solved").isRefused("captcha_required")

		down.Store(true) // a token needs the provider no more
		g.send(buy("ana").at("/" + name)).isRefused("captcha_required")
		g.send(buy("ana").at("/"+name).with("Stockgate-Captcha", earned.Token)).passes()
		down.Store(false)
	}
	s.saw(4)

	respond("choosy", "solved").isRefused("captcha_required")
	respond("mistyped", "solved").isRefused("unavailable")
	becomes(t, "the log names the wrong secret", func() bool { return strings.Contains(g.Output(), "invalid-input-secret") }, true)
	equal(t, "a secret in the log", strings.Contains(g.Output(), "a-wrong-secret") || strings.Contains(g.Output(), "the-right-secret"), false)
}
