package stock

import (
	"cmp"
	"sync/atomic"

	"go.uber.org/zap"
)

// health is whether the ledger can be read and written. While it cannot, claims are refused at once.
// The two are kept apart because a ledger that is locked or full still answers reads.
type health struct {
	log         *zap.Logger
	read, write atomic.Pointer[failure]
	// starting is set until the first sync is over. It counts as down, but is not logged as an outage.
	starting atomic.Pointer[failure]
	// identity is nil until the ledger has been prepared.
	identity atomic.Pointer[Identity]
}

// failure says why the ledger is down.
type failure struct {
	text string
	// cause is the text as a refusal logs it. It is made once, so that a refusal allocates nothing.
	cause string
}

func newFailure(text string) *failure { return &failure{text, "the ledger is down: " + text} }

// failure is nil while the ledger is up.
func (h *health) failure() *failure { return cmp.Or(h.outage(), h.starting.Load()) }

func (h *health) outage() *failure { return cmp.Or(h.read.Load(), h.write.Load()) }

func (h *health) down() bool { return h.failure() != nil }

func (h *health) reportRead(err error)  { h.report(&h.read, err) }
func (h *health) reportWrite(err error) { h.report(&h.write, err) }

func (h *health) report(side *atomic.Pointer[failure], err error) {
	if err == nil {
		if side.Load() != nil && side.Swap(nil) != nil && !h.down() {
			h.log.Info("the ledger is back; selling resumes")
		}
		return
	}
	if h.outage() == nil {
		h.log.Error("the ledger is down; orders are refused until it is back", zap.Error(err))
	}
	side.Store(newFailure(err.Error()))
}

// WhyUnavailable gives the log the cause of a refusal as Unavailable that memory has just made. It allocates nothing.
func (c *Claimer) WhyUnavailable(a Attempt) string {
	if failure := c.health.failure(); failure != nil {
		return failure.cause
	}
	for _, w := range a.Wants {
		switch {
		case w.Cache.otherLedger.Load():
			return "Redis says that another ledger sells this sale; see the alarm other_ledger"
		case w.Cache.row().Seq == 0:
			return "the item's total has not been read from the ledger, or its lookup has not given one yet"
		}
	}
	return "the ledger was down a moment ago, or has lost the item"
}

// commitFailure is the cause of a refusal that follows a failed commit. An error about one job may quote that job's
// request, so it is left to the writer's own line.
func commitFailure(err error) string {
	if isOneJobsFault(err) {
		return "the ledger will not take this change; the error is on a line of its own"
	}
	return "the ledger did not commit: " + err.Error()
}
