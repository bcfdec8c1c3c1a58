// Package alarm tells people when an alarm starts and ends: in the log, and at a webhook.
//
// It is given the list of active alarms, and does not know how they were found. Start with Watcher.Run.
// once.go has how the gateways agree on which of them sends an alarm that they all see.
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
	checkEvery = 500 * time.Millisecond
	// An alarm starts and ends only after so many checks in a row, so that a brief fault wakes nobody.
	checksToStart, checksToEnd = 2, 4
	ledgerTimeout              = 2 * time.Second
)

// Parts are what a Watcher needs.
type Parts struct {
	// Alarms gives the active alarms, from memory.
	Alarms func() []fleet.Alarm
	// Gateway names this gateway to the reader of a message.
	Gateway string
	// Config is nil when there is no webhook.
	Config *config.Alarms
	// Board and Ledger are nil when there is no ledger.
	Board  fleet.Board
	Ledger Ledger
	Log    *zap.Logger
}

// Watcher follows one gateway's alarms.
type Watcher struct {
	Parts
	webhook *webhook
	known   map[string]*observation
	// checksUp counts the checks in a row at which the ledger was up.
	checksUp int
}

// observation is an alarm, with how many checks have found it and how many in a row have not.
type observation struct {
	fleet.Alarm
	seen, missed int
}

func (s *observation) started() bool { return s.seen >= checksToStart }

// NewWatcher returns a watcher that does nothing until Run.
func NewWatcher(parts Parts) *Watcher {
	w := &Watcher{Parts: parts, known: map[string]*observation{}}
	if parts.Config != nil {
		w.webhook = newWebhook(parts.Config, parts.Log)
	}
	return w
}

// Run returns once ctx has ended and the waiting messages have been sent or given up.
func (w *Watcher) Run(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	if w.webhook != nil {
		sending.Go(func() { w.webhook.run(ctx) })
		defer close(w.webhook.queue)
	}
	sleep.Every(ctx, checkEvery, func() { w.check(ctx) })
}

func (w *Watcher) check(ctx context.Context) {
	shown := map[string]fleet.Alarm{}
	for _, a := range w.Alarms() {
		if same, ok := shown[a.Key()]; ok {
			a.Message = same.Message + "; " + a.Message
		}
		shown[a.Key()] = a
	}
	for key, a := range shown {
		if w.known[key] == nil {
			w.known[key] = &observation{}
		}
		s := w.known[key]
		s.Alarm, s.seen, s.missed = a, s.seen+1, 0
		if s.seen == checksToStart {
			w.announce(a, started)
		}
	}
	for key, s := range w.known {
		if _, ok := shown[key]; ok {
			continue
		}
		s.missed++
		if !s.started() {
			delete(w.known, key)
		} else if s.missed == checksToEnd {
			delete(w.known, key)
			w.announce(s.Alarm, ended)
		}
	}
	w.checkFleet(ctx)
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
	if w.webhook != nil && !a.Shared() {
		w.webhook.send(newMessage(a, e, w.Gateway, time.Now()))
	}
}
