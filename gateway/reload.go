package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/certificate"
	"github.com/stockgate/stockgate/gateway/internal/observe"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/alarm"
)

// configureWait is how long a reload waits for a slow ledger to take the new items.
const configureWait = 10 * time.Second

// reloads is what a gateway keeps in order to replace its snapshot.
type reloads struct {
	path   string
	level  zap.AtomicLevel
	status atomic.Pointer[admin.ConfigStatus]

	// oldDrain is when the last request under a replaced snapshot must have ended.
	oldDrain atomic.Pointer[time.Time]

	// mu lets one reload run at a time, and guards the rest.
	mu sync.Mutex
	// tried is the reading that was last applied or refused.
	tried fileText
	// life is nil unless the gateway is serving. It ends once the drain is over.
	life        context.Context
	stopWorkers func()
	alarms      alarm.Runner
	retiring    sync.WaitGroup
}

// Reload reads the file again and applies all of it, or none. The report and the error are as Check's.
// A running gateway also does this by itself when the file changes.
func (g *Gateway) Reload() (Report, error) {
	g.reloads.mu.Lock()
	defer g.reloads.mu.Unlock()
	warnings, err := g.reload(reread(g.reloads.path))
	return Report{Warnings: warnings}, err
}

// reload needs the lock.
func (g *Gateway) reload(file fileText) (warnings []string, err error) {
	r := &g.reloads
	if r.life == nil {
		return nil, errors.New("the gateway is not serving, so there is nothing to reload; it reads the file when it starts")
	}
	r.tried = file
	old := g.current.Load().config
	cfg, warnings, err := file.parse(r.path)
	if err == nil {
		err = g.apply(r.life, cfg)
	}
	status := *r.status.Load()
	if err != nil {
		status.Problems = strings.Split(err.Error(), "\n")
		r.status.Store(&status)
		g.log.Error("the file was not applied; the last good config stays", zap.Strings("problems", status.Problems))
		return nil, err
	}
	warnings = slices.Concat(warnings, g.certificates.Warnings(), g.lostRoutes(old, cfg))
	r.noteLoaded(status.Version + 1)
	g.log.Info("reloaded", zap.Int("config_version", status.Version+1))
	g.logRisks(warnings)
	return warnings, nil
}

func (r *reloads) noteLoaded(version int) {
	r.status.Store(&admin.ConfigStatus{Path: r.path, LoadedAt: time.Now().UTC(), Version: version, Problems: []string{}})
}

func (g *Gateway) logRisks(warnings []string) {
	for _, warning := range warnings {
		g.log.Warn("the config is risky", zap.String("problem", warning))
	}
}

func (g *Gateway) apply(ctx context.Context, cfg *config.Config) error {
	r, old, service := &g.reloads, g.current.Load(), g.stores.stock
	problems := fixedChanges(old.config, cfg)
	if service != nil {
		problems = append(problems, service.CheckSales(ctx, salesOf(cfg)), g.checkQueueDrops(ctx, old.config, cfg))
	}
	if err := errors.Join(problems...); err != nil {
		return inFile(r.path, err)
	}
	pairs, err := g.certificates.Prepare(cfg.Server.TLS, adminTLS(cfg))
	if err != nil {
		return err
	}
	next, err := newSnapshot(ctx, cfg, g.builders, g.stores, old, g.log)
	if err != nil {
		return inFile(r.path, err)
	}

	// Nothing can fail from here on.
	certificate.Use(pairs, g.log)
	r.stopWorkers()
	_ = r.level.UnmarshalText([]byte(cfg.Log.Level)) // the config has checked it
	if service != nil {
		waiting, done := context.WithTimeout(ctx, configureWait)
		service.Configure(waiting, salesOf(cfg))
		done()
	}
	if next.specs.needSecret() {
		secretReader{cfg, g.stores, g.log}.start(ctx)
	}
	g.applyOverrides(next)
	r.oldDrain.Store(new(time.Now().Add(g.longestDrain())))
	g.current.Store(next)
	observe.ForgetCounts(&g.stores.counts, old.config, cfg)
	preheating, done := context.WithTimeout(ctx, preheatWait)
	defer done()
	g.startBackground(ctx, preheating, next)
	r.retiring.Go(func() { old.retire(ctx) })
	return nil
}

// longestDrain allows for requests that began under longer timeouts than those in force.
func (g *Gateway) longestDrain() time.Duration {
	limit := g.current.Load().drainLimit()
	if until := g.reloads.oldDrain.Load(); until != nil {
		limit = max(limit, time.Until(*until))
	}
	return limit
}

// inFile names the file on each line, as the problems of parsing do.
func inFile(path string, err error) error {
	if _, placed := errors.AsType[config.Problems](err); placed || err == nil {
		return err
	}
	return errors.New(path + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+path+": "))
}

// startBackground needs the lock. The contexts are those of startWorkers.
func (g *Gateway) startBackground(ctx, waiting context.Context, p *snapshot) {
	p.tokens.Start()
	g.watchAlarms(ctx, p)
	g.reloads.stopWorkers = g.startWorkers(ctx, waiting, p)
}

// keepCurrent starts the first snapshot's background work and allows reloads, until stop is called.
// It returns by the time that starting ends.
func (g *Gateway) keepCurrent(starting context.Context, first *snapshot) (stop func()) {
	r := &g.reloads
	life, end := context.WithCancel(context.WithoutCancel(starting))
	r.mu.Lock()
	r.life = life
	g.startBackground(life, starting, first)
	r.mu.Unlock()
	var watching sync.WaitGroup
	watching.Go(func() { g.watchFile(life) })
	if first.config.Server.TLS != nil || adminTLS(first.config) != nil {
		watching.Go(func() { g.watchCertificates(life) })
	}
	return func() {
		end()
		watching.Wait()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.life = nil
		r.stopWorkers()
		g.stores.deliveries.Wait()
		r.alarms.Stop()
		r.retiring.Wait()
	}
}

// configStatus has an alarm for as long as the file is not the config in force.
func (g *Gateway) configStatus() (admin.ConfigStatus, []fleet.Alarm) {
	status := *g.reloads.status.Load()
	if len(status.Problems) == 0 {
		return status, nil
	}
	message := "the file was not applied, and the last good config stays: " + status.Problems[0]
	if more := len(status.Problems) - 1; more > 0 {
		message += fmt.Sprintf(" (and %d more, in the status)", more)
	}
	return status, []fleet.Alarm{{Kind: "config_refused", Message: message}}
}
