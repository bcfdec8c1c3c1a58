package gateway

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/bucket"
	"github.com/stockgate/stockgate/internal/captcha"
	"github.com/stockgate/stockgate/internal/captcha/page"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
)

const maxSolverBucket = 100_000

// captchaDesk is a captcha's own URL: it hands out challenges, and tokens for their solutions.
type captchaDesk struct {
	captcha     *captcha.Captcha
	buckets     *bucket.Set
	settings    request.Settings
	buyer, bind *request.Source
	cors        *cors
	// replies are never reshaped, since the challenge page reads them.
	replies *reply.Writer
}

// addCaptchas needs the plan's settings to be complete.
func (p *snapshot) addCaptchas(s *stores, previous *snapshot, log *zap.Logger) {
	if len(p.config.Captchas) == 0 {
		return
	}
	p.captchas = map[string]*captcha.Captcha{}
	desks := map[string]*captchaDesk{}
	p.desks = desks
	for name, c := range p.config.Captchas {
		p.captchas[name] = captcha.New(name, c, &s.ring, s.spent, log)
		desks[name] = newCaptchaDesk(p.captchas[name], p.config, p.settings)
		if old := previous.desks[name]; old != nil {
			desks[name].buckets = old.buckets
			old.buckets.Tune(c.Rate.PerSecond(), c.Burst)
		}
	}
	p.own["captcha"] = func(r *request.Request, name string) refusal.Refusal {
		if desk := desks[name]; desk != nil {
			return desk.serve(r)
		}
		return refusal.New(refusal.NoRoute, "There is no captcha of this name.")
	}
	p.own["assets"] = func(r *request.Request, name string) refusal.Refusal {
		if (r.HTTP.IsGet() || r.HTTP.IsHead()) && page.Asset(r.HTTP, name) {
			return refusal.None()
		}
		return refusal.New(refusal.NoRoute, "")
	}
}

func newCaptchaDesk(c *captcha.Captcha, cfg *config.Config, settings request.Settings) *captchaDesk {
	settings.MaxBodySize = maxSolution
	d := &captchaDesk{
		captcha: c, buckets: bucket.New(c.Config.Rate.PerSecond(), c.Config.Burst, maxSolverBucket), settings: settings,
		buyer: request.NewSource(cfg.Buyer), bind: request.NewSource(c.Config.Bind), cors: newCORS(cfg.CORS),
	}
	for _, route := range cfg.Routes {
		if d.cors == nil && slices.Contains(route.Filters, config.Filter{Kind: config.CaptchaFilter, Name: c.Name}) {
			d.cors = newCORS(route.CORS)
		}
	}
	if d.cors != nil {
		d.replies = reply.NewWriter(d.cors.share)
	}
	return d
}

func (d *captchaDesk) serve(r *request.Request) (refused refusal.Refusal) {
	ctx := r.HTTP
	r.SetSettings(&d.settings)
	r.Replies = d.replies
	r.SetBuyer(d.buyer)
	if d.cors != nil && len(preflightMethod(&ctx.Request.Header)) > 0 {
		return d.cors.answerPreflight(r)
	}
	switch wait, ok := d.buckets.TakeAddress(r.Address(), 0); {
	case !ok:
		refused = refusal.New(refusal.RateLimited, "")
		refused.RetryAfter = wait
	case r.IsPageLoad():
		d.showPage(ctx)
	case ctx.IsGet() || ctx.IsHead():
		refused = d.challenge(r)
	case ctx.IsPost():
		refused = d.redeem(r)
	default:
		refused = refusal.New(refusal.BadRequest, "Use GET for a challenge, and POST for its solution.")
	}
	if !refused.IsSet() {
		ctx.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
		if d.cors != nil {
			d.cors.share(ctx)
		}
	}
	return refused
}

func (d *captchaDesk) showPage(ctx *fasthttp.RequestCtx) {
	back := request.LocalPath(string(ctx.QueryArgs().Peek("return")))
	if back == "" {
		back = "/"
	}
	c := d.captcha
	page.Write(ctx, page.Page{Name: c.Name, Provider: c.Config.Provider, SiteKey: c.Config.SiteKey, Action: c.Config.Action, Return: back})
}

func (d *captchaDesk) challenge(r *request.Request) refusal.Refusal {
	challenge, err := d.captcha.Challenge()
	if err != nil {
		return captchaUnavailable(r)
	}
	return writeJSON(r, challenge)
}

func captchaUnavailable(r *request.Request) refusal.Refusal {
	refused := refusal.New(refusal.Unavailable, "The captcha cannot be checked right now. Please try again.")
	refused.RetryAfter = time.Second
	return refused
}

func writeJSON(r *request.Request, value any) refusal.Refusal {
	if json.NewEncoder(r.HTTP).Encode(value) != nil {
		return refusal.New(refusal.Unavailable, "")
	}
	r.HTTP.SetContentType("application/json")
	return refusal.None()
}
