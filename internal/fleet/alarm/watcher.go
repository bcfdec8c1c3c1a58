// Package alarm tells people when an alarm starts and ends: in the log, and at a webhook.
//
// It does not know what is wrong or how that was found, only what the status shows. Start with Watcher.Run.
package alarm

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	lookEvery = 500 * time.Millisecond
	// An alarm starts and ends only after so many looks in a row, so that a flicker wakes nobody.
	looksToStart, looksToEnd = 2, 4
	ledgerTimeout            = 2 * time.Second
)

// Parts are what a Watcher needs.
type Parts struct {
	// Alarms gives those in the status now, from memory.
	Alarms func() []fleet.Alarm
	// Gateway names this gateway to the reader of a message.
	Gateway string
	// Config is nil when there is no webhook.
	Config *config.Alarms
	// Board and Keeper are nil when there is no ledger.
	Board  Board
	Keeper Keeper
	Log    *zap.Logger
}

// Watcher follows one gateway's alarms.
type Watcher struct {
	Parts
	webhook *webhook
	known   map[string]*sighting
	// looksUp counts the looks in a row at which the ledger was up.
	looksUp int
}

type sighting struct {
	fleet.Alarm
	seen, missed int
}

func (s *sighting) started() bool { return s.seen >= looksToStart }

// NewWatcher returns a watcher that does nothing until Run.
func NewWatcher(parts Parts) *Watcher {
	w := &Watcher{Parts: parts, known: map[string]*sighting{}}
	if parts.Config != nil {
		w.webhook = newWebhook(parts.Config, parts.Log)
	}
	return w
}

// Inherit takes over from a watcher that has stopped, so that its alarms are not announced again.
func (w *Watcher) Inherit(previous *Watcher) { w.known, w.looksUp = previous.known, previous.looksUp }

// Run returns once ctx has ended and the last messages have had their chance.
func (w *Watcher) Run(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	if w.webhook != nil {
		sending.Go(func() { w.webhook.run(ctx) })
		defer close(w.webhook.queue)
	}
	sleep.Every(ctx, lookEvery, func() { w.look(ctx) })
}

func (w *Watcher) look(ctx context.Context) {
	shown := map[string]fleet.Alarm{}
	for _, a := range w.Alarms() {
		if twin, ok := shown[a.Key()]; ok {
			a.Message = twin.Message + "; " + a.Message
		}
		shown[a.Key()] = a
	}
	for key, a := range shown {
		if w.known[key] == nil {
			w.known[key] = &sighting{}
		}
		s := w.known[key]
		if s.Alarm, s.seen, s.missed = a, s.seen+1, 0; s.seen == looksToStart {
			w.announce(a, started)
		}
	}
	for key, s := range w.known {
		if _, ok := shown[key]; ok {
			continue
		}
		if s.missed++; !s.started() {
			delete(w.known, key)
		} else if s.missed == looksToEnd {
			delete(w.known, key)
			w.announce(s.Alarm, ended)
		}
	}
	w.serveFleet(ctx)
}

func (w *Watcher) announce(a fleet.Alarm, e event) {
	fields := []zap.Field{zap.String("kind", a.Kind)}
	if a.Sale != "" {
		fields = append(fields, zap.String("sale", a.Sale))
	}
	if a.SKU != "" {
		fields = append(fields, zap.String("sku", a.SKU))
	}
	if e == started {
		w.Log.Warn("an alarm started", append(fields, zap.String("problem", a.Message))...)
	} else {
		w.Log.Info("an alarm ended", fields...)
	}
	if w.webhook != nil && !fleetWide(a) {
		w.webhook.send(newMessage(a, e, w.Gateway, time.Now()))
	}
}
