package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/captcha"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// maxSolution has room for hCaptcha's, the longest.
const maxSolution = 32 << 10

func (d *captchaDesk) redeem(r *request.Request) refusal.Refusal {
	response, refused := readResponse(r)
	if refused.IsSet() {
		return refused
	}
	bound, refused := d.readBound(r) // first, so that a refusal here does not use up the solution
	if refused.IsSet() {
		return refused
	}
	token, err := d.captcha.Redeem(context.Background(), response, r.Address(), bound)
	switch {
	case errors.Is(err, captcha.ErrWrong), errors.Is(err, captcha.ErrSpent):
		refused = refusal.New(refusal.CaptchaRequired, "This solution is wrong, too old or already used. Please solve a new challenge.")
		refused.CaptchaURL = d.captcha.Path()
		return refused
	case err != nil:
		return captchaUnavailable(r)
	}
	seconds := int(d.captcha.Config.ValidFor / time.Second)
	var cookie fasthttp.Cookie
	cookie.SetKey(d.captcha.Cookie())
	cookie.SetValue(token)
	cookie.SetPath("/")
	cookie.SetMaxAge(seconds)
	cookie.SetHTTPOnly(true)
	cookie.SetSameSite(fasthttp.CookieSameSiteLaxMode)
	cookie.SetSecure(r.IsHTTPS())
	r.HTTP.Response.Header.SetCookie(&cookie)
	return writeJSON(r, struct {
		Token     string `json:"token"`
		ExpiresIn int    `json:"expires_in"`
	}{token, seconds})
}

// readBound refuses a request without the value: a token bound to nothing could be passed around.
func (d *captchaDesk) readBound(r *request.Request) ([]byte, refusal.Refusal) {
	bound, ok, refused := d.bind.Read(r)
	switch {
	case ok || refused.IsSet() || d.bind == nil:
		return bound, refused
	case d.captcha.Config.Bind[0].From.Kind == config.FromBuyer:
		return nil, refusal.New(refusal.NoBuyer, "")
	}
	return nil, refusal.New(refusal.BadRequest, "The request lacks "+d.captcha.Config.Bind[0].From.String()+", to which the token is tied.")
}

// readResponse gives a string's text, or an object's JSON.
func readResponse(r *request.Request) (string, refusal.Refusal) {
	body, refused := r.Body()
	if refused.IsSet() {
		return "", refused
	}
	var posted struct {
		Response json.RawMessage `json:"response"`
	}
	var text string
	if json.Unmarshal(body, &posted) == nil && len(posted.Response) > 0 {
		if posted.Response[0] == '{' {
			return string(posted.Response), refusal.None()
		}
		if json.Unmarshal(posted.Response, &text) == nil && text != "" {
			return text, refusal.None()
		}
	}
	return "", refusal.New(refusal.BadRequest, `Send JSON with the solution in "response".`)
}
