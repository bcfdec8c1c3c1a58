package captcha

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/filters/captcha/internal/challenge"
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/bucket"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/cors"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
)

const maxSolverBucket = 100_000

// handler is a captcha's own URL: it hands out challenges, and tokens for their solutions.
type handler struct {
	captcha     *challenge.Captcha
	page        *challengePage
	buckets     *bucket.Set
	settings    request.Settings
	buyer, bind *request.Source
	cors        *cors.Policy
	// The operator's replies do not apply, since the challenge page reads these.
	replies *reply.Writer
}

func newHandler(c *challenge.Captcha, parts *chain.Parts) *handler {
	cfg, settings := parts.Config, parts.Settings
	buckets := chain.Keep(parts.Kept, "captcha "+c.Name, func() *bucket.Set { return bucket.New(c.Config.Rate.PerSecond(), c.Config.Burst, maxSolverBucket) })
	settings.MaxBodySize = maxSolution
	h := &handler{
		captcha: c, page: newChallengePage(parts.Pages, c.Name, c.Config), buckets: buckets, settings: settings,
		buyer: request.NewSource(cfg.Buyer), bind: request.NewSource(c.Config.Bind), cors: cors.New(cfg.CORS),
	}
	for _, route := range cfg.Routes {
		if h.cors == nil && cfg.AsksForCaptcha(route, c.Name) {
			h.cors = cors.New(route.CORS)
		}
	}
	if h.cors != nil {
		h.replies = reply.NewWriter(parts.Pages, h.cors.Share)
	}
	return h
}

func (h *handler) serve(r *request.Request) (refused refusal.Refusal) {
	ctx := r.HTTP
	r.SetSettings(&h.settings)
	r.Replies = cmp.Or(h.replies, r.Replies)
	r.SetBuyer(h.buyer)
	if h.cors != nil && len(cors.PreflightMethod(&ctx.Request.Header)) > 0 {
		return h.cors.AnswerPreflight(r)
	}
	switch wait, ok := h.buckets.TakeAddress(r.Address(), 0); {
	case !ok:
		refused = refusal.New(refusal.RateLimited, "").After(wait)
	case r.IsPageLoad():
		h.showPage(ctx)
	case ctx.IsGet() || ctx.IsHead():
		refused = h.challenge(r)
	case ctx.IsPost():
		refused = h.redeem(r)
	default:
		refused = refusal.New(refusal.BadRequest, "Use GET for a challenge, and POST for its solution.")
	}
	if !refused.IsSet() {
		ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
		if h.cors != nil {
			h.cors.Share(ctx)
		}
	}
	return refused
}

func (h *handler) showPage(ctx *fasthttp.RequestCtx) {
	back := request.LocalPath(string(ctx.QueryArgs().Peek("return")))
	if back == "" {
		back = "/"
	}
	h.page.write(ctx, back, "")
}

func (h *handler) challenge(r *request.Request) refusal.Refusal {
	puzzle, err := h.captcha.Challenge()
	if err != nil {
		return h.unavailable(err)
	}
	return writeJSON(r, puzzle)
}

func (h *handler) unavailable(err error) refusal.Refusal {
	cause := fmt.Sprintf("captcha %s cannot be checked: %v", h.captcha.Name, err)
	return refusal.New(refusal.Unavailable, "The captcha cannot be checked right now. Please try again.").Because(cause).After(time.Second)
}

func writeJSON(r *request.Request, value any) refusal.Refusal {
	if err := json.NewEncoder(r.HTTP).Encode(value); err != nil {
		return refusal.Failed("the captcha's reply cannot be written: " + err.Error())
	}
	r.HTTP.SetContentType("application/json")
	return refusal.None()
}

// maxSolution has room for hCaptcha's, the longest.
const maxSolution = 32 << 10

func (h *handler) redeem(r *request.Request) refusal.Refusal {
	response, refused := readResponse(r)
	if refused.IsSet() {
		return refused
	}
	bound, refused := h.readBound(r) // first, so that a refusal here does not use up the solution
	if refused.IsSet() {
		return refused
	}
	token, err := h.captcha.Redeem(context.Background(), response, r.Address(), bound)
	switch {
	case errors.Is(err, challenge.ErrWrong), errors.Is(err, challenge.ErrSpent):
		refused = refusal.New(refusal.CaptchaRequired, "This solution is wrong, too old or already used. Please solve a new challenge.")
		refused.CaptchaURL = h.captcha.Path()
		return refused
	case err != nil:
		return h.unavailable(err)
	}
	seconds := int(h.captcha.Config.ValidFor / time.Second)
	r.SetCookie(request.Cookie{Name: h.captcha.Cookie(), Value: token, Lifetime: h.captcha.Config.ValidFor})
	return writeJSON(r, struct {
		Token     string `json:"token"`
		ExpiresIn int    `json:"expires_in"`
	}{token, seconds})
}

// readBound refuses a request without the value: a token bound to nothing could be passed around.
func (h *handler) readBound(r *request.Request) ([]byte, refusal.Refusal) {
	bound, ok, refused := h.bind.Read(r)
	switch {
	case ok || refused.IsSet() || h.bind == nil:
		return bound, refused
	case h.captcha.Config.Bind[0].From.Kind == config.FromBuyer:
		return nil, refusal.New(refusal.NoBuyer, "")
	}
	return nil, refusal.New(refusal.BadRequest, "The request lacks "+h.captcha.Config.Bind[0].From.String()+", to which the token is tied.")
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
