package gateway

import (
	"context"
	"os"
	"reflect"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/upstream"
)

const retirePoll = 100 * time.Millisecond

// enter returns the plan in force, which stays open until leave is called.
func (g *Gateway) enter() *snapshot {
	for {
		p := g.plan.Load()
		p.requests.Add(1)
		if g.plan.Load() == p {
			return p
		}
		p.leave() // it was replaced, and may have seen no requests and closed
	}
}

func (p *snapshot) leave() { p.requests.Add(-1) }

// retire closes a replaced plan after its last request, and its pools after their last stream.
// When ctx ends it waits no more.
func (p *snapshot) retire(ctx context.Context) {
	waitUntil(ctx, func() bool { return p.requests.Load() == 0 })
	unused := p.release()
	for _, pool := range unused {
		pool.Retire()
	}
	for _, pool := range unused {
		waitUntil(ctx, func() bool { return pool.Status().Streams == 0 })
		pool.Close()
	}
}

func waitUntil(ctx context.Context, done func() bool) {
	for ctx.Err() == nil && !done() {
		sleep.For(ctx, retirePoll)
	}
}

// release closes what only this plan has, and returns the pools that no plan has any more.
func (p *snapshot) release() (unused []*upstream.Pool) {
	p.tokens.Close()
	p.lookups.Close()
	p.releaseBrokers()
	for name, share := range p.shares {
		if share.plans.Add(-1) == 0 {
			unused = append(unused, p.pools[name])
		}
	}
	return unused
}

func (p *snapshot) close() {
	for _, pool := range p.release() {
		pool.Close()
	}
}

// poolShare says what a pool was built from, and how many plans have it.
type poolShare struct {
	settings    config.Upstream
	authorities string
	plans       atomic.Int32
}

// addPool keeps the previous plan's pool, with its health and its slots, unless it would be built otherwise.
func (p *snapshot) addPool(name string, previous *snapshot, log *zap.Logger) (err error) {
	c := p.config.Upstreams[name]
	share := &poolShare{settings: *c}
	share.settings.MaxInFlight = 0 // applyOverrides sets it on the running pool
	if c.TLS.CAFile != "" {
		pem, _ := os.ReadFile(c.TLS.CAFile) // upstream.New reports a failure
		share.authorities = string(pem)
	}
	pool := previous.pools[name]
	if old := previous.shares[name]; old != nil && old.authorities == share.authorities && reflect.DeepEqual(old.settings, share.settings) {
		share = old
	} else if pool, err = upstream.New(name, c, &p.config.Server, log); err != nil {
		return err
	}
	share.plans.Add(1)
	p.pools[name], p.shares[name] = pool, share
	return nil
}
