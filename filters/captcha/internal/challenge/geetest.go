package challenge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
)

// geetest is the secondary validation of GeeTest v4. The site key is its captcha_id, and the secret its captcha_key.
type geetest struct{ config *config.Captcha }

// geetestResponse is what the widget's getValidate() gives, less captcha_id: a visitor must not choose that.
type geetestResponse struct {
	LotNumber string      `json:"lot_number"`
	Output    string      `json:"captcha_output"`
	PassToken string      `json:"pass_token"`
	GenTime   json.Number `json:"gen_time"` // quoted or not
}

type geetestReply struct {
	Status string          `json:"status"` // of the call: "success" even when the visitor failed
	Result string          `json:"result"`
	Reason string          `json:"reason"`
	Code   json.RawMessage `json:"code"`
	Msg    string          `json:"msg"`
}

func (g geetest) ask(response string, _ netip.Addr) (url.Values, string, error) {
	var r geetestResponse
	if len(response) > maxRemoteResponse || json.Unmarshal([]byte(response), &r) != nil || !r.wellFormed() {
		return nil, "", fmt.Errorf("%w: the response is not the object that getValidate() gives", ErrWrong)
	}
	sign := hmac.New(sha256.New, []byte(g.config.Secret))
	sign.Write([]byte(r.LotNumber))
	return url.Values{
		"captcha_id":     {g.config.SiteKey},
		"lot_number":     {r.LotNumber},
		"captcha_output": {r.Output},
		"pass_token":     {r.PassToken},
		"gen_time":       {r.GenTime.String()},
		"sign_token":     {hex.EncodeToString(sign.Sum(nil))},
	}, strings.ToLower(r.LotNumber), nil
}

// wellFormed allows a lot number only one spelling, apart from letter case, because it identifies the solution.
func (r geetestResponse) wellFormed() bool {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyz"
	madeOf := func(s, alphabet string) bool { return s != "" && len(s) <= 64 && strings.Trim(s, alphabet) == "" }
	return madeOf(r.LotNumber, digits+letters+strings.ToUpper(letters)) && madeOf(r.GenTime.String(), digits) &&
		r.Output != "" && r.PassToken != ""
}

func (g geetest) judge(body []byte) error {
	var reply geetestReply
	if json.Unmarshal(body, &reply) != nil {
		return errors.New("its answer is not GeeTest's JSON; check verify_url")
	}
	switch {
	case reply.Status == "error":
		return g.judgeError(strings.Trim(string(reply.Code), `"`), reply.Msg)
	case reply.Result == "fail" && strings.Contains(reply.Reason, "sign_token"):
		// The gateway makes that signature, so only the key can be at fault.
		return fmt.Errorf("it rejects this captcha's keys with %s; copy secret from its dashboard", quoteRemote(g.config, reply.Reason))
	case reply.Result == "fail":
		return fmt.Errorf("%w: the provider rejects the response", ErrWrong)
	case reply.Result != "success":
		return errors.New(`its answer has no "result" of success or fail; check verify_url`)
	}
	return nil
}

// judgeError sorts GeeTest's codes: -501xx are about captcha_id; -503xx and three others about what the visitor sent.
func (g geetest) judgeError(code, msg string) error {
	words := quoteRemote(g.config, code+" "+msg)
	switch {
	case strings.HasPrefix(code, "-501"):
		return fmt.Errorf("it rejects this captcha's keys with %s; copy site_key from its dashboard", words)
	case strings.HasPrefix(code, "-503"), code == "-50002", code == "-50003", code == "-50005":
		return fmt.Errorf("%w: the provider rejects the response", ErrWrong)
	}
	return fmt.Errorf("it reports %s; look that up in its documentation", words)
}
