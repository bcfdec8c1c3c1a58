package challenge

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
)

// siteverify is the protocol that Turnstile, hCaptcha and reCAPTCHA share.
type siteverify struct {
	config       *config.Captcha
	maxResponse  int
	sendsSiteKey bool // hCaptcha's secret is the account's, so it would take a response made for an easier site key
	scored       bool // only reCAPTCHA: in hCaptcha's score, high is bad
}

type siteverifyReply struct {
	Success  *bool    `json:"success"`
	Codes    []string `json:"error-codes"`
	Hostname string   `json:"hostname"`
	Action   string   `json:"action"`
	Score    *float64 `json:"score"`
}

func (s siteverify) ask(response string, client netip.Addr) (url.Values, string, error) {
	// A provider that trims spaces would take one solution under many spellings.
	invisible := func(r rune) bool { return r <= ' ' || r > '~' }
	if response == "" || len(response) > s.maxResponse || strings.ContainsFunc(response, invisible) {
		return nil, "", fmt.Errorf("%w: the response is not a widget's token", ErrWrong)
	}
	form := url.Values{"secret": {s.config.Secret}, "response": {response}}
	if client.IsValid() {
		form.Set("remoteip", client.Unmap().WithZone("").String())
	}
	if s.sendsSiteKey {
		form.Set("sitekey", s.config.SiteKey)
	}
	solution := sha256.Sum256([]byte(response))
	return form, hex.EncodeToString(solution[:]), nil
}

func (s siteverify) judge(body []byte) error {
	var reply siteverifyReply
	if json.Unmarshal(body, &reply) != nil || reply.Success == nil {
		return errors.New(`its answer is not JSON with "success" true or false; check verify_url`)
	}
	// The codes are read beside a yes too: a provider that says yes with a complaint may not have checked.
	codes := quoteRemote(s.config, strings.Join(reply.Codes, ", "))
	switch {
	case slices.ContainsFunc(reply.Codes, blamesKeys):
		return fmt.Errorf("it rejects this captcha's keys with %s; copy secret and site_key from its dashboard", codes)
	case slices.Contains(reply.Codes, "Over free quota."):
		return errors.New("the account's free quota is used up, so it has stopped checking; enable billing, or use another provider")
	case slices.ContainsFunc(reply.Codes, func(code string) bool { return !blamesVisitor(code) }):
		return fmt.Errorf("it reports %s; look that up in its documentation", codes)
	case !*reply.Success || len(reply.Codes) > 0:
		return fmt.Errorf("%w: the provider rejects the response", ErrWrong)
	case !s.allowsHostname(reply.Hostname):
		return fmt.Errorf("%w: it was solved on another site", ErrWrong)
	case s.scored && s.config.Action != "" && reply.Score == nil:
		return errors.New("its answer has no score; use reCAPTCHA v3 keys, or remove action")
	case s.config.Action != "" && reply.Action != s.config.Action:
		return fmt.Errorf("%w: it was solved for another action", ErrWrong)
	case s.scored && reply.Score != nil:
		return s.judgeScore(*reply.Score)
	}
	return nil
}

// judgeScore applies without action too: to v3 keys "success" means only that the token is real, and scripts get it.
func (s siteverify) judgeScore(score float64) error {
	switch {
	case score < 0 || score > 1:
		return fmt.Errorf("its score of %g is not from 0 to 1; check verify_url", score)
	case score < float64(s.config.MinScore):
		return fmt.Errorf("%w: the score is too low", ErrWrong)
	}
	return nil
}

func blamesKeys(code string) bool {
	switch code {
	case "missing-input-secret", "invalid-input-secret", "sitekey-secret-mismatch", "not-using-dummy-passcode":
		return true
	}
	return false
}

func blamesVisitor(code string) bool {
	switch code {
	case "missing-input-response", "invalid-input-response", "timeout-or-duplicate",
		"expired-input-response", "already-seen-response", "invalid-or-already-seen-response", "browser-error":
		return true
	}
	return false
}

func (s siteverify) allowsHostname(hostname string) bool {
	if s.config.Provider == config.HCaptcha && hostname == "not-provided" {
		return true // what hCaptcha says under heavy traffic, which is when the sale is on
	}
	same := func(allowed string) bool { return strings.EqualFold(allowed, hostname) }
	return len(s.config.Hostnames) == 0 || slices.ContainsFunc(s.config.Hostnames, same)
}
