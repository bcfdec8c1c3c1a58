package captcha

import (
	"bufio"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/filters/captcha/internal/challenge"
	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// captchaRig is a captcha bound to the header X-Who, with a real Redis.
type captchaRig struct {
	t      testing.TB
	redis  *testenv.Redis
	filter *filter
}

func newCaptchaRig(t testing.TB) *captchaRig {
	t.Helper()
	g := &captchaRig{t: t, redis: testenv.StartRedis(t)}
	conn, err := redisconn.Open(&config.Redis{URL: g.redis.URL(), Timeout: 10 * time.Second, Breaker: config.Breaker{Failures: 1, OpenFor: time.Minute}}, zap.NewNop())
	g.must(err)
	t.Cleanup(conn.Close)
	testenv.Eventually(t, "Redis is in use", conn.Available)
	ring := new(keyring.Ring)
	ring.Set("s")
	c := &config.Captcha{Provider: config.PoW, Difficulty: 1, Uses: 1, ValidFor: time.Hour, Bind: config.Sources{{From: config.Origin{Kind: config.FromHeader, Name: "X-Who"}}}}
	g.filter = newFilter(challenge.New("human", c, ring, challenge.NewSpent(conn), zap.NewNop()), &config.Route{}, &chain.Parts{Ring: ring, Config: &config.Config{}})
	return g
}

func (g *captchaRig) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *captchaRig) earn(who string) string {
	challenge, err := g.filter.captcha.Challenge()
	g.must(err)
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{Challenge: *challenge.Challenge, DeriveKey: altcha.DeriveKeySHA()})
	g.must(err)
	response, err := json.Marshal(altcha.Payload{Challenge: *challenge.Challenge, Solution: *solution})
	g.must(err)
	token, err := g.filter.captcha.Redeem(g.t.Context(), string(response), netip.Addr{}, []byte(who))
	g.must(err)
	return token
}

func (g *captchaRig) check(r *request.Request) refusal.Refusal {
	return g.filter.admit(r, g.filter.spend)
}

// from is ana's request with the token.
func (g *captchaRig) from(token string) *request.Request {
	ctx, r := new(fasthttp.RequestCtx), new(request.Request)
	text := "POST / HTTP/1.1\r\nHost: shop\r\nX-Who: ana\r\nStockgate-Captcha: " + token + "\r\n\r\n"
	g.must(ctx.Request.Header.Read(bufio.NewReader(strings.NewReader(text))))
	r.Reset(ctx, &request.Settings{})
	return r
}

func (g *captchaRig) badTokens() map[string]string {
	spent := g.earn("ana")
	if refused := g.check(g.from(spent)); refused.IsSet() {
		g.t.Fatalf("a good token: %s", refused.Reason)
	}
	return map[string]string{"missing": "", "forged": g.earn("ana")[:60] + strings.Repeat("A", 20), "another's": g.earn("bo"), "replayed": spent}
}

// keyReads counts the runs of spend.lua, and leaves out the health probe.
func (g *captchaRig) keyReads() int { return g.redis.CallsOf("get") }

func TestRefusingABadTokenCostsNoCallToRedis(t *testing.T) {
	g := newCaptchaRig(t)
	bad := g.badTokens()
	before := g.keyReads()
	for name, token := range bad {
		if refused := g.check(g.from(token)); refused.Reason != refusal.CaptchaRequired {
			t.Errorf("%s: got %v", name, refused)
		}
	}
	if calls := g.keyReads() - before; calls != 0 || before == 0 {
		t.Errorf("Redis was asked %d times for bad tokens, and %d for good ones", calls, before)
	}
	if refused := g.check(g.from(bad["replayed"] + ", " + g.earn("ana"))); refused.IsSet() {
		t.Errorf("a good token after a spent one: %s", refused.Reason)
	}

	token := g.earn("ana")
	if !g.filter.Shadow(g.from("")).Refused.IsSet() || g.filter.Shadow(g.from(token)).Refused.IsSet() || g.check(g.from(token)).IsSet() {
		t.Error("a shadow must judge a token, and leave it unspent")
	}
}

func BenchmarkRefusingABadToken(b *testing.B) {
	g := newCaptchaRig(b)
	for name, token := range g.badTokens() {
		b.Run(name, func(b *testing.B) {
			r, settings, before := g.from(token), new(request.Settings), g.keyReads()
			b.ReportAllocs()
			for b.Loop() {
				if r.Reset(r.HTTP, settings); !g.check(r).IsSet() {
					b.Fatal("it passed")
				}
			}
			b.ReportMetric(float64(g.keyReads()-before), "redis-calls")
		})
	}
}
