package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestAFailingCaptchaProviderRaisesAnAlarm(t *testing.T) {
	t.Parallel()
	verifyURL := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{
			"over-quota": `{"success": true, "score": 0.9, "error-codes": ["Over free quota."]}`,
			"offline":    `{"success": false, "error-codes": ["browser-error"]}`,
			"solved":     `{"success": true}`,
		}[r.PostFormValue("response")])
	})
	g, _ := openSale(t, `routes: [{upstream: shop, filters: [{captcha: human}]}]`,
		fmt.Sprintf(`captchas: {human: {provider: recaptcha, site_key: site, secret: key, timeout: 30s, burst: 100, verify_url: %q}}`, verifyURL))
	respond := func(answer string) reply {
		return g.send(post(humanURL, "application/json", fmt.Sprintf(`{"response": %q}`, answer)))
	}
	alarm := func() string {
		for _, a := range g.status().Alarms {
			if a.Kind == "captcha_failing" {
				return a.Message
			}
		}
		return ""
	}

	for range 3 {
		equal(t, "the alarm before the third failure", alarm(), "")
		respond("over-quota").isRefused("unavailable")
	}
	respond("offline").isRefused("captcha_required") // a visitor's failure does not end the alarm
	if got := alarm(); !strings.Contains(got, "human") || !strings.Contains(got, "quota is used up") {
		t.Errorf("the alarm says %q", got)
	}
	respond("solved").hasStatus(200)
	equal(t, "the alarm after a pass", alarm(), "")
}
