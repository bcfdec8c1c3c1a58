package captcha

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/filters/captcha/internal/challenge"
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// handlers has one for each captcha, by name.
type handlers map[string]*handler

// NewSpec describes the filter captcha, with its endpoint.
func NewSpec(parts *chain.Parts) (chain.Spec, error) {
	// This is kept even while the file has no captcha, so that no reload makes a spent token good again.
	spent := chain.Keep(parts.Kept, "spent tokens", func() *challenge.Spent { return challenge.NewSpent(parts.Redis) })
	all := handlers{}
	for name, c := range parts.Config.Captchas {
		all[name] = newHandler(challenge.New(name, c, parts.Ring, spent, parts.Log), parts)
	}
	spec := chain.Spec{
		Kinds: []config.FilterKind{config.CaptchaFilter},
		Build: func(f config.Filter, route *config.Route) chain.Step {
			return chain.Step{Filter: newFilter(all[f.Name].captcha, route, parts)}
		},
		Tune: all.tune, Alarms: all.alarms,
	}
	if len(all) > 0 {
		spec.NeedsSecret = true
		spec.Endpoints = map[string]chain.Endpoint{"captcha": all.serve, "assets": serveAsset}
	}
	return spec, nil
}

func (all handlers) serve(r *request.Request, name string) refusal.Refusal {
	if h := all[name]; h != nil {
		return h.serve(r)
	}
	return refusal.New(refusal.NoRoute, "There is no captcha of this name.")
}

func serveAsset(r *request.Request, name string) refusal.Refusal {
	if (r.HTTP.IsGet() || r.HTTP.IsHead()) && writeAsset(r.HTTP, name) {
		return refusal.None()
	}
	return refusal.New(refusal.NoRoute, "")
}

func (all handlers) tune(*tuning.Settings) {
	for _, h := range all {
		h.buckets.Tune(h.captcha.Config.Rate.PerSecond(), h.captcha.Config.Burst)
	}
}

// alarms gives one alarm for all the captchas whose provider keeps failing.
func (all handlers) alarms() []fleet.Alarm {
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c := all[name].captcha
		if err := c.Problem(); err != nil {
			problems = append(problems, fmt.Sprintf("New visitors cannot pass the captcha %s, because %s keeps failing: %v.", name, c.Config.Provider, err))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return []fleet.Alarm{{Kind: "captcha_failing", Message: strings.Join(problems, " ")}}
}
