package challenge

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
)

const (
	geetestLot    = "4dc3cfc2cdff448cad8d13107198d473"
	geetestSolved = `{"captcha_id": "an-easier-one", "lot_number": "` + geetestLot + `", "captcha_output": "a+b==", "pass_token": "pass", "gen_time": "1800000000"}`
)

func geetestWith(old, replacement string) string {
	return strings.Replace(geetestSolved, old, replacement, 1)
}

func TestGeeTestPostsTheDocumentedForm(t *testing.T) {
	s := startStandIn(t, config.Captcha{Provider: config.GeeTest}, answering(200, anyYes))
	first := s.gives(geetestSolved, letIn)
	want := url.Values{
		"captcha_id": {"site"}, "lot_number": {geetestLot}, "captcha_output": {"a+b=="}, "pass_token": {"pass"}, "gen_time": {"1800000000"},
		"sign_token": {"fa78afe71b2b0bff379a8f353ce04463984dc269e2e504e565bb75f183804364"}, // from openssl dgst -sha256 -hmac
	}
	if got := <-s.forms; got.Encode() != want.Encode() {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, respelled := range []string{" " + geetestSolved, geetestWith(`"1800000000"`, "1800000000"), geetestWith("4dc", "4DC"), geetestWith("4dc", `\u0034dc`)} {
		if s.gives(respelled, letIn) != first {
			t.Errorf("%s counts as a new solution", respelled)
		}
	}
	if s.gives(geetestWith("4dc", "5dc"), letIn) == first {
		t.Error("another lot counts as the same solution")
	}
}

func TestGeeTestIsNotCalledForWhatIsNoResult(t *testing.T) {
	s := startStandIn(t, config.Captcha{Provider: config.GeeTest}, answering(200, anyYes))
	for _, response := range []string{
		"", "token", "null", "{}", geetestWith(geetestLot, ""), geetestWith("4dc", "4 dc"), geetestWith("4dc", geetestLot+geetestLot),
		geetestWith(`"pass"`, `""`), geetestWith("a+b==", ""), geetestWith("1800000000", "-1"), geetestWith("a+b", strings.Repeat("x", 16<<10)),
	} {
		s.gives(response, visitorWrong)
	}
	if len(s.forms) != 0 {
		t.Errorf("it was called %d times", len(s.forms))
	}
}

func TestGeeTestVerdicts(t *testing.T) {
	for reply, want := range map[string]string{
		`{"result": "success", "reason": "", "captcha_args": {"used_type": "slide"}}`: letIn,
		`{"status": "success", "result": "fail", "reason": "pass_token expire"}`:      visitorWrong,
		`{"status": "success", "result": "fail", "reason": "sign_token error"}`:       "copy secret",
		`{"status": "error", "code": "-50005", "msg": "illegal gen_time"}`:            visitorWrong,
		`{"status": "error", "code": -50305}`:                                         visitorWrong,
		`{"status": "error", "code": "-50103", "msg": "not captcha"}`:                 "copy site_key",
		`{"status": "error", "code": "-50000", "msg": "runtime error"}`:               "-50000 runtime error",
		`{"status": "error", "result": "success"}`:                                    "it reports",
	} {
		t.Run(want, func(t *testing.T) {
			startStandIn(t, config.Captcha{Provider: config.GeeTest}, answering(200, reply)).gives(geetestSolved, want)
		})
	}
}
