package challenge

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/keyring"
)

func newPoW(name string, difficulty int, secret string, previous ...string) *Captcha {
	ring := new(keyring.Ring)
	ring.Set(secret, previous...)
	cfg := &config.Captcha{Provider: config.PoW, Difficulty: difficulty, ValidFor: time.Minute, Uses: 1}
	return New(name, cfg, ring, NewSpent(nil), zap.NewNop())
}

func solve(t testing.TB, c *Captcha) altcha.Payload {
	t.Helper()
	challenge, err := c.Challenge()
	wantErr(t, "the challenge", err, nil)
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{Challenge: *challenge.Challenge, DeriveKey: altcha.DeriveKeySHA()})
	wantErr(t, "solving", err, nil)
	return altcha.Payload{Challenge: *challenge.Challenge, Solution: *solution}
}

func asJSON(payload altcha.Payload) string {
	text, _ := json.Marshal(payload)
	return string(text)
}

func redeem(t testing.TB, c *Captcha, response string) (string, error) {
	return c.Redeem(t.Context(), response, netip.Addr{}, []byte("ana"))
}

func earn(t testing.TB, c *Captcha) string {
	t.Helper()
	token, err := redeem(t, c, asJSON(solve(t, c)))
	wantErr(t, "redeeming", err, nil)
	return token
}

func wantErr(t testing.TB, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestOneSolutionYieldsOneTokenHoweverItIsSpelt(t *testing.T) {
	c := newPoW("human", 10, "s")
	payload := solve(t, c)
	_, err := redeem(t, c, base64.StdEncoding.EncodeToString([]byte(asJSON(payload))))
	wantErr(t, "first", err, nil)
	payload.Solution.Time++
	_, err = redeem(t, c, asJSON(payload))
	wantErr(t, "again", err, ErrSpent)
	payload.Challenge.Parameters.Nonce = strings.ToUpper(payload.Challenge.Parameters.Nonce)
	_, err = redeem(t, c, asJSON(payload))
	wantErr(t, "in capitals", err, ErrWrong)
}

func TestOnlyAnHonestSolutionPasses(t *testing.T) {
	c := newPoW("human", 10, "s")
	stale := newPoW("human", 10, "s")
	stale.provider.(*pow).now = func() time.Time { return time.Now().Add(-challengeLife - time.Minute) }
	for name, spoil := range map[string]func(*altcha.Payload){
		"another counter":   func(p *altcha.Payload) { p.Solution.Counter++ },
		"an easier prefix":  func(p *altcha.Payload) { p.Challenge.Parameters.KeyPrefix = "" },
		"a later expiry":    func(p *altcha.Payload) { p.Challenge.Parameters.ExpiresAt++ },
		"a ruinous cost":    func(p *altcha.Payload) { p.Challenge.Parameters.Cost = 1 << 30 },
		"no signature":      func(p *altcha.Payload) { p.Challenge.Signature = "" },
		"another captcha's": func(p *altcha.Payload) { *p = solve(t, newPoW("easy", 1, "s")) },
		"another secret's":  func(p *altcha.Payload) { *p = solve(t, newPoW("human", 1, "other")) },
		"an expired one":    func(p *altcha.Payload) { *p = solve(t, stale) },
		"salt moved into the nonce": func(p *altcha.Payload) { // the hash is the same
			q := &p.Challenge.Parameters
			q.Salt, q.Nonce = q.Salt[:30], q.Salt[30:]+q.Nonce
		},
	} {
		payload := solve(t, c)
		spoil(&payload)
		_, err := redeem(t, c, asJSON(payload))
		wantErr(t, name, err, ErrWrong)
	}
	for _, junk := range []string{"", "{", "{}", "!", "bnVsbA==", "{" + strings.Repeat(" ", maxPayload) + asJSON(solve(t, c))[1:]} {
		_, err := redeem(t, c, junk)
		wantErr(t, junk, err, ErrWrong)
	}
}

func TestAChangeOfDifficultyOrSecretSpoilsNothingLive(t *testing.T) {
	before, after := newPoW("human", 10, "old"), newPoW("human", 100_000_000, "new", "old")
	fresh, err := redeem(t, after, asJSON(solve(t, before)))
	wantErr(t, "the solution", err, nil)
	old := earn(t, before)
	token, err := after.Open([]byte(old))
	if err != nil || !token.IsBoundTo([]byte("ana")) {
		t.Fatalf("the old token: %v", err)
	}
	retired := newPoW("human", 10, "new")
	_, err = retired.Open([]byte(old))
	wantErr(t, "the old token, once its secret is dropped", err, errBadToken)
	_, err = retired.Open([]byte(fresh))
	wantErr(t, "the new token", err, nil)
}

func TestATokenIsGoodOnlyAsItWasGiven(t *testing.T) {
	c := newPoW("human", 10, "s")
	text := earn(t, c)
	token, err := c.Open([]byte(text))
	wantErr(t, "as given", err, nil)
	if !token.IsBoundTo([]byte("ana")) || token.IsBoundTo([]byte("an")) || token.IsBoundTo(nil) {
		t.Error("the token is not bound to its buyer alone")
	}
	for bit := range 8 * tokenSize {
		raw := token.raw
		raw[bit/8] ^= 1 << (bit % 8)
		_, err = c.Open([]byte(base64.RawURLEncoding.EncodeToString(raw[:])))
		wantErr(t, "with a bit changed", err, errBadToken)
	}
	for _, damaged := range []string{"", text[1:], text + "A", "\n" + text[1:], "!" + text[1:]} {
		_, err = c.Open([]byte(damaged))
		wantErr(t, damaged, err, errBadToken)
	}
	_, err = newPoW("other", 10, "s").Open([]byte(text))
	wantErr(t, "at another captcha", err, errBadToken)
	c.now = func() time.Time { return time.Now().Add(c.Config.ValidFor) }
	_, err = c.Open([]byte(text))
	wantErr(t, "after valid_for", err, errBadToken)
}

func BenchmarkProofOfWork(b *testing.B) {
	c := newPoW("human", 500_000, "s")
	response := asJSON(solve(b, c))
	b.Run("issue", func(b *testing.B) {
		for b.Loop() {
			_, err := c.Challenge()
			wantErr(b, "issuing", err, nil)
		}
	})
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			_, err := c.provider.Verify(b.Context(), response, netip.Addr{})
			wantErr(b, "checking", err, nil)
		}
	})
	b.Run("solve", func(b *testing.B) {
		for b.Loop() {
			solve(b, c)
		}
	})
}
