package challenge

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"strings"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"

	"github.com/stockgate/stockgate/internal/keyring"
)

const (
	// challengeLife is how long a proof of work may take.
	challengeLife = 5 * time.Minute
	// maxPayload is several times an honest one, and keeps a forgery cheap to refuse.
	maxPayload = 2 << 10
)

// pow is ALTCHA's proof of work. The solver looks for the counter, below data.max, for which
// SHA-256(salt, nonce, counter as a big-endian uint32) starts with keyPrefix. Making or checking a challenge takes
// one such hash. All that a check needs is in the signed challenge, so a change of difficulty spoils none.
type pow struct {
	keys       *keyring.Keys // this captcha's own, so that an easy captcha's challenges are no use at a hard one
	difficulty int
	now        func() time.Time
}

func (p *pow) challenge() (altcha.Challenge, error) {
	keys, err := p.keys.All()
	if err != nil {
		return altcha.Challenge{}, err
	}
	most := 2 * p.difficulty
	counter, err := rand.Int(rand.Reader, big.NewInt(int64(most)))
	if err != nil {
		return altcha.Challenge{}, fmt.Errorf("choosing a counter: %w", err)
	}
	return altcha.CreateChallenge(altcha.CreateChallengeOptions{
		Algorithm: string(altcha.SHA256), Cost: 1, DeriveKey: altcha.DeriveKeySHA(),
		Counter: new(int(counter.Int64())), Data: map[string]any{"max": most},
		ExpiresAt: new(p.now().Add(challengeLife)), HMACSignatureSecret: hex.EncodeToString(keys[0]),
	})
}

// Verify takes ALTCHA's payload, as JSON or as base64 of that.
func (p *pow) Verify(_ context.Context, response string, _ netip.Addr) (string, error) {
	keys, err := p.keys.All()
	if err != nil {
		return "", err
	}
	if len(response) > maxPayload {
		return "", ErrWrong
	}
	text := []byte(response)
	if !strings.HasPrefix(response, "{") {
		if text, err = base64.StdEncoding.DecodeString(response); err != nil {
			return "", ErrWrong
		}
	}
	var payload altcha.Payload
	if json.Unmarshal(text, &payload) != nil {
		return "", ErrWrong
	}
	for _, key := range keys {
		result, err := altcha.VerifySolution(altcha.VerifySolutionOptions{
			Challenge: payload.Challenge, Solution: payload.Solution,
			DeriveKey: altcha.DeriveKeySHA(), HMACSignatureSecret: hex.EncodeToString(key),
		})
		if err == nil && result.Verified {
			return payload.Challenge.Parameters.Nonce, nil // signed as text, so it has one spelling
		}
	}
	return "", ErrWrong
}
