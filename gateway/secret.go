package gateway

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/sleep"
)

const secretRetry = 250 * time.Millisecond

// secretReader fills the key ring with the secrets that a config names.
type secretReader struct {
	config *config.Config
	stores *stores
	log    *zap.Logger
}

// setSecrets is given the generated secret, or "" while that is not known. The ring is left as it is
// until there is a secret to sign with.
func (s *stores) setSecrets(cfg *config.Config, generated string) {
	secrets := append([]string{cfg.Secret}, cfg.PreviousSecrets...)
	for i, secret := range secrets {
		if secret == "" || secret == config.LedgerSecret {
			secrets[i] = generated
		}
	}
	if secrets[0] != "" {
		s.ring.Set(secrets[0], slices.DeleteFunc(secrets[1:], func(secret string) bool { return secret == "" })...)
	}
}

// read fills the ring. It fails if the ledger's secret is needed and cannot be read.
func (w secretReader) read(ctx context.Context) (err error) {
	s := w.stores
	generated := s.generated.Load()
	if generated == nil && (w.config.Secret == "" || slices.Contains(w.config.PreviousSecrets, config.LedgerSecret)) {
		secret := rand.Text()
		if s.ledger != nil {
			if secret, err = s.ledger.Secret(ctx); err != nil {
				s.setSecrets(w.config, "")
				return err
			}
		}
		generated = &secret
		s.generated.Store(generated)
	}
	if generated == nil {
		generated = new("")
	}
	s.setSecrets(w.config, *generated)
	return nil
}

// start tries once, so that the first buyers find the secret, but does not wait long for a ledger that hangs.
func (w secretReader) start(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, secretRetry)
	defer cancel()
	_ = w.read(ctx) // Run tries again, and logs
}

// Run retries until the ring has every secret.
func (w secretReader) Run(ctx context.Context) {
	logging := rate.Sometimes{Interval: time.Minute}
	for err := w.read(ctx); err != nil && ctx.Err() == nil; err = w.read(ctx) {
		logging.Do(func() {
			w.log.Warn("cannot read the secret from the ledger yet, so what it signs is refused", zap.Error(err))
		})
		sleep.For(ctx, secretRetry)
	}
}
