// Package token verifies the JSON Web Tokens that say who a buyer is.
//
// It knows nothing of routes, or of where in a request a token was. Start with Set, then verifier.
package token

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

// Set has a verifier for each jwt source of a config. It is safe for concurrent use.
type Set struct {
	verifiers map[*config.JWT]*verifier
	remotes   []*remoteKeys
	stop      context.CancelFunc
	running   sync.WaitGroup
}

// New fetches nothing: a source with jwks is unavailable until Start or Fetch.
func New(sources []*config.JWT, log *zap.Logger) *Set {
	s := &Set{verifiers: map[*config.JWT]*verifier{}, stop: func() {}}
	// Half of the cores, so that forged tokens cannot starve the requests that need no verifying.
	slots := newSlots(max(1, runtime.GOMAXPROCS(0)/2))
	var distinct []*verifier
	for _, c := range sources {
		i := slices.IndexFunc(distinct, func(v *verifier) bool { return reflect.DeepEqual(v.config, c) })
		if i < 0 {
			v := newVerifier(c, slots, log)
			i, distinct = len(distinct), append(distinct, v)
			if v.remote != nil {
				s.remotes = append(s.remotes, v.remote)
			}
		}
		s.verifiers[c] = distinct[i]
	}
	return s
}

// Start keeps the key sets fresh in the background, until Close.
func (s *Set) Start() {
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	for _, remote := range s.remotes {
		remote.running.Store(true)
		s.running.Go(func() { remote.keepFresh(ctx) })
	}
}

// Fetch gets each key set once, for a Set that is not started.
func (s *Set) Fetch(ctx context.Context) (err error) {
	for _, remote := range s.remotes {
		err = errors.Join(err, remote.fetch(ctx))
	}
	return err
}

// Close stops all fetching, and waits for it to end.
func (s *Set) Close() {
	s.stop()
	s.running.Wait()
}

// IsCheap implements request.Tokens. A token that is cached, or signed with a shared secret, needs no slot and no fetch.
func (s *Set) IsCheap(c *config.JWT, token []byte) bool { return s.verifiers[c].isCheap(token) }

// Verify implements request.Tokens.
func (s *Set) Verify(c *config.JWT, token []byte) ([]byte, refusal.Reason) {
	return s.verifiers[c].verify(token)
}

// Inherit prepares a Set to replace previous. It keeps the keys of each key set that both have, so that an unreachable
// issuer does not delay a reload, and fetches the others. Call it before Start.
func (s *Set) Inherit(ctx context.Context, previous *Set) (err error) {
	for _, remote := range s.remotes {
		i := slices.IndexFunc(previous.remotes, func(old *remoteKeys) bool {
			return old.config.JWKS == remote.config.JWKS && old.config.Algorithm == remote.config.Algorithm
		})
		if i >= 0 {
			remote.current.Store(previous.remotes[i].current.Load())
		} else {
			err = errors.Join(err, remote.fetch(ctx))
		}
	}
	return err
}
