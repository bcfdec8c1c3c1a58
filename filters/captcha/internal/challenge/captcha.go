package challenge

import (
	"context"
	"encoding/hex"
	"net/netip"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/keyring"
)

const (
	// clockSkew is how far gateways' clocks may differ without a token outliving the record of its uses.
	clockSkew = time.Minute
	// solutionLife is longer than any provider accepts a solution for.
	solutionLife = 10*time.Minute + clockSkew
)

// Captcha is one entry of the config's captchas. It is safe for concurrent use.
type Captcha struct {
	Name   string
	Config *config.Captcha

	provider provider
	keys     *keyring.Keys
	spent    *Spent
	now      func() time.Time
}

// New connects to nothing.
func New(name string, cfg *config.Captcha, ring *keyring.Ring, spent *Spent, log *zap.Logger) *Captcha {
	c := &Captcha{Name: name, Config: cfg, keys: ring.For("captcha token " + name), spent: spent, now: time.Now}
	if cfg.Provider == config.PoW {
		c.provider = &pow{keys: ring.For("captcha challenge " + name), difficulty: cfg.Difficulty, now: time.Now}
	} else {
		c.provider = newRemote(cfg, log.With(zap.String("captcha", name)))
	}
	return c
}

// Challenge is what a client needs to start solving.
type Challenge struct {
	*altcha.Challenge
	Provider string `json:"provider"`
	SiteKey  string `json:"site_key,omitempty"`
	Action   string `json:"action,omitempty"`
}

// Challenge keeps no state.
func (c *Captcha) Challenge() (Challenge, error) {
	out := Challenge{Provider: c.Config.Provider, SiteKey: c.Config.SiteKey, Action: c.Config.Action}
	if p, ok := c.provider.(*pow); ok {
		work, err := p.challenge()
		if err != nil {
			return out, err
		}
		out.Challenge = &work
	}
	return out, nil
}

// Ready is false until the gateway knows its secret.
func (c *Captcha) Ready() bool {
	_, err := c.keys.All()
	return err == nil
}

// Problem says why the outside provider keeps failing, and is nil if it does not. It holds no secret.
func (c *Captcha) Problem() error {
	if r, ok := c.provider.(*remote); ok {
		return r.failures.problem()
	}
	return nil
}

// Redeem gives a token for a response. ErrWrong and ErrSpent are the visitor's fault; other errors are not.
func (c *Captcha) Redeem(ctx context.Context, response string, client netip.Addr, bound []byte) (token string, err error) {
	keys, err := c.keys.All()
	if err != nil {
		return "", err
	}
	solution, err := c.provider.Verify(ctx, response, client)
	if err != nil {
		return "", err
	}
	now := c.now()
	once := use{id: id(digest("solution", c.Config.Provider, solution)), mark: noMark, allowed: 1, now: now, until: now.Add(solutionLife)}
	if err := c.spent.spend(once); err != nil {
		return "", err
	}
	// If two gateways redeem one solution while Redis is unreachable, their tokens share their uses once it is back.
	return mint(keys[0], id(digest("token", c.Config.Provider, solution)), now.Add(c.Config.ValidFor), bound), nil
}

// Spend takes one of the token's uses. Requests that give the same repeatOf, if any, share one, and all but the
// first of them are repeats.
func (c *Captcha) Spend(t *Token, repeatOf ...string) (isRepeat bool, err error) {
	mark := noMark
	if len(repeatOf) > 0 {
		mark = hex.EncodeToString(t.key.Sign(append([]string{"repeat"}, repeatOf...)...)[:markSize/2])
	}
	return c.spent.spendOrRepeat(use{id: t.id(), mark: mark, allowed: c.Config.Uses, now: c.now(), until: t.expires().Add(clockSkew)})
}

// digest uses no secret, so that a rotation does not make a solution new again.
func digest(fields ...string) []byte { return keyring.Key("captcha").Sign(fields...) }

// Path is where the captcha is solved.
func (c *Captcha) Path() string { return "/_stockgate/captcha/" + c.Name }

// Cookie is the name of the cookie that carries its token.
func (c *Captcha) Cookie() string { return "stockgate_captcha_" + c.Name }
