package stock

import (
	"context"
	"sync/atomic"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// unknownCount counts a sale's unknown holds: the ledger's at the last sync, and this gateway's since.
// A hold may be counted twice for a moment, but is never missed.
type unknownCount struct {
	// said counts this gateway's words of unknown, and recorded those that are committed.
	said, recorded atomic.Int64
	// base is the ledger's count, less those that were recorded before it was read.
	base atomic.Int64
}

func (d *unknownCount) holds() int { return int(d.base.Load() + d.said.Load()) }

// inDoubt reports whether the sale has so many unknown holds that nothing more may be sent.
func (s *ItemCache) inDoubt() bool {
	t := s.terms.Load()
	return t != nil && t.MaxUnknown > 0 && s.doubt.holds() >= t.MaxUnknown
}

// MaySend is asked just before a won order is written to the shop.
func (k *Service) MaySend(h *rules.Hold) bool {
	return !k.Cache(h.Lines[0].Item()).inDoubt() && !k.Suspended(h)
}

func (k *Service) readDoubts(ctx context.Context) error {
	recorded := map[string]int64{}
	k.mu.RLock()
	for sale, d := range k.saleDoubts {
		recorded[sale] = d.recorded.Load()
	}
	k.mu.RUnlock()
	doubts, err := k.ledger.UnknownCounts(ctx)
	if err != nil {
		return err
	}
	k.doubts.Store(&doubts)
	unknown := map[string]int64{}
	for _, d := range doubts {
		if d.State == rules.Unknown {
			unknown[d.Sale] = int64(d.Holds)
		}
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	for sale, d := range k.saleDoubts {
		d.base.Store(unknown[sale] - recorded[sale])
	}
	return nil
}
