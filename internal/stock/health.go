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
	read, write atomic.Pointer[string]
	// identity is nil until the ledger has been prepared.
	identity atomic.Pointer[Identity]
}

// failure is nil while the ledger is up.
func (h *health) failure() *string { return cmp.Or(h.read.Load(), h.write.Load()) }

func (h *health) down() bool { return h.failure() != nil }

func (h *health) reportRead(err error)  { h.report(&h.read, err) }
func (h *health) reportWrite(err error) { h.report(&h.write, err) }

func (h *health) report(side *atomic.Pointer[string], err error) {
	if err == nil {
		if side.Load() != nil && side.Swap(nil) != nil && !h.down() {
			h.log.Info("the ledger is back; selling resumes")
		}
		return
	}
	if !h.down() {
		h.log.Error("the ledger is down; orders are refused until it is back", zap.Error(err))
	}
	side.Store(new(err.Error()))
}
