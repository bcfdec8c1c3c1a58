package config

import (
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// The providers of captchas.
const (
	PoW       = "pow"
	Turnstile = "turnstile"
	HCaptcha  = "hcaptcha"
	ReCaptcha = "recaptcha"
	GeeTest   = "geetest"
)

// Captcha is a challenge, and the tokens that solving it earns.
type Captcha struct {
	// Provider defaults to pow, the built-in proof of work.
	Provider string `yaml:"provider" default:"pow" words:"pow turnstile hcaptcha recaptcha geetest"`
	// Bind is the value that a token is tied to. Default none.
	Bind Sources `yaml:"bind" min:"1" max:"16"`
	// ValidFor is how long a token lasts. Default 5m.
	ValidFor time.Duration `yaml:"valid_for" default:"5m" min:"1s" max:"24h"`
	// Uses is how many requests a token lets through. Default 1.
	Uses int `yaml:"uses" default:"1" min:"1" max:"1000"`
	// Rate and Burst limit each address's calls to the captcha's own URL. Default 5/s and 30.
	Rate  Rate `yaml:"rate" default:"5/s"`
	Burst int  `yaml:"burst" default:"30" min:"1" max:"1000000000"`

	// Difficulty is how many hashes a proof of work takes on average. Default 500000.
	Difficulty int `yaml:"difficulty" default:"500000" min:"1" max:"100000000"`

	// SiteKey and Secret come from the provider: GeeTest calls them captcha_id and captcha_key.
	SiteKey string `yaml:"site_key"`
	Secret  string `yaml:"secret"`
	// VerifyURL is empty for the provider's own.
	VerifyURL string `yaml:"verify_url"`
	// Timeout bounds one call to the provider. Default 3s.
	Timeout time.Duration `yaml:"timeout" default:"3s" min:"10ms" max:"1m"`
	// MaxInFlight bounds the calls to the provider at one time. Default 64.
	MaxInFlight int `yaml:"max_in_flight" default:"64" min:"1" max:"10000"`
	// Hostnames are the sites on which the challenge may have been solved. Default any.
	Hostnames []string `yaml:"hostnames" min:"1" max:"256"`
	// MinScore is the lowest reCAPTCHA v3 score that passes. Default 0.5.
	MinScore Score `yaml:"min_score" default:"0.5"`
	// Action is what the provider must report. With recaptcha it selects v3. Default none.
	Action string `yaml:"action"`
}

// Score runs from 0, a script, to 1, a person.
type Score float64

func (s *Score) ParseText(at *decode.Place) {
	number, unit, ok := decode.SplitNumber(at.Text)
	if !ok || unit != "" || number > 1 {
		at.Errorf("%s is not a score; write a number from 0 to 1, such as 0.5", at.Display())
	}
	*s = Score(number)
}

func (k *Captcha) Check(at *decode.Place, c *Config) {
	if !at.Key("provider").HasError {
		k.checkProvider(at)
	}
	c.checkOwnURLReads(at.Key("bind"), k.Bind, "captcha", "solves the captcha")
	asks := func(f Filter) bool {
		return f.Kind == CaptchaFilter && c.Captchas[f.Name] == k || f.Kind == RoomFilter && c.Rooms[f.Name] != nil && c.Captchas[c.Rooms[f.Name].Captcha] == k
	}
	if !slices.ContainsFunc(c.Routes, func(r *Route) bool { return slices.ContainsFunc(r.Filters, asks) }) {
		at.Warnf("no route uses this captcha, so it stops nobody; add it to a route's filters, or remove it")
	}
}

func (k *Captcha) checkProvider(at *decode.Place) {
	remote := []string{Turnstile, HCaptcha, ReCaptcha, GeeTest}
	for key, providers := range map[string][]string{
		"difficulty": {PoW}, "site_key": remote, "secret": remote, "verify_url": remote, "timeout": remote, "max_in_flight": remote,
		"hostnames": {Turnstile, HCaptcha, ReCaptcha}, "min_score": {ReCaptcha}, "action": {Turnstile, ReCaptcha},
	} {
		if entry := at.Key(key); entry.Valid() && !slices.Contains(providers, k.Provider) {
			entry.KeyErrorf("means nothing to %s; remove it, or set provider to %s", k.Provider, decode.JoinOr(providers))
		}
	}
	if k.Provider == PoW {
		return
	}
	for _, key := range []string{"site_key", "secret"} {
		checkLineEnd(at.Key(key))
		if at.Key(key).Missing() {
			at.KeyErrorf("%q is missing; add the one that %s gave you", key, k.Provider)
		}
	}
	u := parseURL(at.Key("verify_url"), "https://captcha.example/siteverify", "https", "http")
	if u != nil && u.Scheme == "http" && !isLoopback(u.Hostname()) {
		at.Key("verify_url").Warnf("is plain HTTP, so the network can read the secret and forge a pass; use https://")
	}
	if score := at.Key("min_score"); score.Valid() && at.Key("action").Missing() {
		score.KeyErrorf("only reCAPTCHA v3 has scores; add action: checkout to select it, or remove this")
	}
	if action := at.Key("action"); action.Valid() && (len(k.Action) > 32 || !decode.IsWord(k.Action, "_")) {
		action.Errorf("%s is not an action; write up to 32 letters, digits and _", action.Display())
	}
}

// checkOwnURLReads allows only what a client sends with every request, for a value that is read at the URL of a captcha or a room.
func (c *Config) checkOwnURLReads(at *decode.Place, sources Sources, owner, action string) {
	read := c.Reached(sources)
	if read.has(FromBuyer) {
		if at.Root().Key("buyer").Missing() {
			at.Errorf("the %s's URL belongs to no route, so it reads the file's buyer; add buyer at the top level", owner)
		}
		read = append(read, c.Reached(c.Buyer)...)
	}
	for _, kind := range []SourceKind{FromQuery, FromForm, FromPath, FromJSON, FromGraphQL, FromLine} {
		if read.has(kind) {
			at.Errorf("needs a %s: source, which the request that %s does not have; use ip, a header or a cookie", kind, action)
			return
		}
	}
}

// checkCaptcha is for a route's captcha filter.
func (r *Route) checkCaptcha(at *decode.Place, name string, c *Config) {
	k := resolve(at, name, "captchas", c.Captchas)
	r.checkCaptchaReply(at, c)
	if k != nil && len(c.Buyer) > 0 && c.Reached(k.Bind).has(FromBuyer) && !slices.EqualFunc(r.Buyer, c.Buyer, func(a, b Source) bool { return a.equal(b) }) {
		at.Warnf("the token is bound to the file's buyer, and this route has its own; be sure that both give the same value")
	}
}

const shortSecret = 16

func (c *Config) checkCaptchas(at *decode.Place) {
	for name := range c.Captchas {
		if !decode.IsWord(name, "-_") {
			at.Key("captchas").Key(name).KeyErrorf("the name goes into a URL and a cookie's name; use only ASCII letters, digits, - and _")
		}
	}
	secrets := []*decode.Place{at.Key("secret")}
	for i := range c.PreviousSecrets {
		secrets = append(secrets, at.Key("previous_secrets").Index(i))
	}
	for i, secret := range secrets {
		checkLineEnd(secret)
		switch {
		case !secret.Valid():
		case i > 0 && secret.Text == LedgerSecret && at.Key("ledger").Missing():
			secret.Errorf("there is no ledger to have a secret; remove this")
		case len(secret.Text) < shortSecret && (i == 0 || secret.Text != LedgerSecret):
			secret.Errorf("is short enough to guess; use %d characters or more, such as the output of openssl rand -hex 32", shortSecret)
		}
	}
	if len(c.Captchas) > 0 && at.Key("secret").Missing() && at.Key("ledger").Missing() {
		at.Key("captchas").Warnf("with no secret and no ledger to keep one, tokens hold only on this gateway until it stops; add secret: \"${SECRET}\"")
	}
}

// LedgerSecret stands, in previous_secrets, for the secret that the ledger generated.
const LedgerSecret = "ledger"
