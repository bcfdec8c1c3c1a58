package queue

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock"
)

const (
	// reportWithin is how long a consumer may take to report, unless max_age is less.
	reportWithin = 5 * time.Minute
	// watchEvery is the delay between counts. A count reads every unpaid hold, so the delay grows to watchShare times
	// what a count takes.
	watchEvery = 2 * time.Second
	watchShare = 100
)

// ReportWatch raises the alarm about published orders that no consumer reports: nothing else would free their units.
// Every gateway with a ledger runs one, since their route may be gone.
type ReportWatch struct {
	stock  *stock.Service
	ledger Ledger
	queues map[string]*Queue
	log    *zap.Logger
	raised bool
}

// NewReportWatch touches nothing until Run.
func NewReportWatch(service *stock.Service, l Ledger, queues map[string]*Queue, log *zap.Logger) *ReportWatch {
	return &ReportWatch{stock: service, ledger: l, queues: queues, log: log}
}

// Run works until ctx ends.
func (w *ReportWatch) Run(ctx context.Context) {
	for delay := watchEvery; sleep.For(ctx, delay); {
		if !w.stock.Up() {
			continue
		}
		var err error
		if delay, err = w.check(ctx); err != nil && ctx.Err() == nil {
			w.log.Warn("could not look for published orders with no report; trying again", zap.Error(err))
		}
	}
}

func (w *ReportWatch) check(ctx context.Context) (delay time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	began := time.Now()
	backlogs, err := w.ledger.Unreported(ctx)
	delay = min(max(watchEvery, watchShare*time.Since(began)), alarmLasts-ledgerTimeout)
	if err != nil {
		return delay, err
	}
	var problems []string
	for _, b := range backlogs {
		allowed := reportWithin
		if q := w.queues[b.Route]; q != nil {
			allowed = min(allowed, q.settings.MaxAge)
		}
		if age := w.stock.Now().Sub(b.Oldest); age > allowed {
			problems = append(problems, fmt.Sprintf("route %q has %d, the oldest for %v", b.Route, b.Holds, age.Round(time.Second)))
		}
	}
	a := fleet.Alarm{Kind: "unreported", Message: "published orders have no report, so their units stay held; look at the consumer: " + strings.Join(problems, "; ")}
	switch {
	case len(problems) > 0:
		w.raised = true
		return delay, w.stock.Alarms.Raise(ctx, a, alarmLasts)
	case w.raised:
		w.raised = false
		return delay, w.stock.Alarms.Raise(ctx, a, 0)
	}
	return delay, nil
}
