package token

import (
	"crypto/sha256"
	"errors"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

const (
	maxToken       = 8 << 10
	maxCached      = 1 << 16
	maxCachedClaim = 255
)

var (
	errBusy       = errors.New("too many tokens wait to be verified")
	errUnknownKid = errors.New("no key has the token's kid")
	errUnusable   = errors.New("the token lacks the claim, or has a critical header")
)

// verifier checks the tokens of one jwt source, and remembers the good ones.
type verifier struct {
	config *config.JWT
	parser *jwt.Parser
	fixed  *keys       // nil with jwks
	remote *remoteKeys // nil without
	slots  *slots
	cache  *lru.Cache[[sha256.Size]byte, verified]
	log    *zap.Logger
}

// keys is one version of a source's keys.
type keys struct{ find jwt.Keyfunc }

// verified is the content of a valid token.
type verified struct {
	claim   []byte
	expires time.Time // zero for never
	// keys are those that verified it. New keys make the entry invalid, since its key may have been withdrawn.
	keys *keys
}

func newVerifier(c *config.JWT, slots *slots, log *zap.Logger) *verifier {
	options := []jwt.ParserOption{
		jwt.WithValidMethods([]string{string(c.Algorithm)}), jwt.WithJSONNumber(), jwt.WithLeeway(c.Leeway), jwt.WithIssuer(c.Issuer),
		jwt.WithPaddingAllowed(), // AWS's load balancer pads its tokens
	}
	if len(c.Audience) > 0 {
		options = append(options, jwt.WithAudience(c.Audience...))
	}
	v := &verifier{config: c, parser: jwt.NewParser(options...), slots: slots, log: log}
	v.cache, _ = lru.New[[sha256.Size]byte, verified](maxCached) // fails only for a size below 1
	if c.JWKS != "" {
		v.remote = newRemoteKeys(c, log)
	} else {
		v.fixed = &keys{func(*jwt.Token) (any, error) { return c.Key, nil }}
	}
	return v
}

func (v *verifier) keys() *keys {
	if v.remote != nil {
		return v.remote.current.Load()
	}
	return v.fixed
}

// cached returns the claim of a token that these keys have verified and that has not expired, or nil.
func (v *verifier) cached(digest [sha256.Size]byte, by *keys) []byte {
	if known, ok := v.cache.Get(digest); ok && known.keys == by && (known.expires.IsZero() || time.Now().Before(known.expires)) {
		return known.claim
	}
	return nil
}

func (v *verifier) isCheap(token []byte) bool {
	return len(token) > maxToken || v.remote == nil && v.config.Algorithm.IsHMAC() || v.cached(sha256.Sum256(token), v.keys()) != nil
}

func (v *verifier) verify(token []byte) ([]byte, refusal.Reason) {
	if len(token) > maxToken {
		return nil, refusal.NoBuyer
	}
	by := v.keys()
	if by == nil {
		return nil, refusal.Unavailable
	}
	digest := sha256.Sum256(token)
	if claim := v.cached(digest, by); claim != nil {
		return claim, ""
	}
	good, err := v.parse(token, by)
	if errors.Is(err, errUnknownKid) {
		v.remote.refetch()
		if v.keys() != by {
			good, err = v.parse(token, v.keys())
		}
	}
	switch {
	case errors.Is(err, errBusy):
		return nil, refusal.Busy
	case err != nil:
		v.log.Debug("refused a token", zap.Error(err))
		return nil, refusal.NoBuyer
	case len(good.claim) <= maxCachedClaim:
		v.cache.Add(digest, good)
	}
	return good.claim, ""
}

func (v *verifier) parse(token []byte, by *keys) (verified, error) {
	if !v.config.Algorithm.IsHMAC() {
		if !v.slots.take() {
			return verified{}, errBusy
		}
		defer v.slots.release()
	}
	claims := jwt.MapClaims{}
	parsed, err := v.parser.ParseWithClaims(string(token), claims, by.find)
	if err != nil {
		return verified{}, err
	}
	good := verified{claim: []byte(findClaim(map[string]any(claims), v.config.Claim)), keys: by}
	// RFC 7515, 4.1.11: an extension that is marked critical must be understood, and none is.
	if _, critical := parsed.Header["crit"]; critical || len(good.claim) == 0 {
		return verified{}, errUnusable
	}
	if expires, _ := claims.GetExpirationTime(); expires != nil {
		good.expires = expires.Add(v.config.Leeway)
	}
	return good, nil
}

const (
	maxWaiting  = 4096
	maxSlotWait = time.Second
)

// slots bounds how many public-key verifications run at once, and how many wait.
type slots struct {
	taken   chan struct{}
	waiting atomic.Int32
}

func newSlots(n int) *slots { return &slots{taken: make(chan struct{}, n)} }

func (s *slots) take() bool {
	defer s.waiting.Add(-1)
	if s.waiting.Add(1) > maxWaiting {
		return false
	}
	select {
	case s.taken <- struct{}{}:
		return true
	case <-time.After(maxSlotWait):
		return false
	}
}

func (s *slots) release() { <-s.taken }
