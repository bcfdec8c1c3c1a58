package gateway

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
)

// maxMemoryHistory is how many changes a gateway without a ledger remembers.
const maxMemoryHistory = 1000

// memoryOverrides stands in for the ledger. They bind one gateway, until it stops.
type memoryOverrides struct {
	mu               sync.Mutex
	seq              int64
	inForce, history []fleet.Override
}

func (m *memoryOverrides) Override(_ context.Context, changes ...fleet.Override) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, change := range changes {
		m.seq++
		change.Seq, change.At = m.seq, time.Now().UTC().Truncate(time.Millisecond)
		m.inForce = slices.DeleteFunc(m.inForce, func(o fleet.Override) bool { return o.Setting == change.Setting })
		if change.Value != nil {
			m.inForce = append(m.inForce, change)
		}
		m.history = append(m.history, change)
	}
	m.history = slices.Delete(m.history, 0, max(0, len(m.history)-maxMemoryHistory))
	return nil
}

func (m *memoryOverrides) Overrides() []fleet.Override {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.inForce)
}

func (m *memoryOverrides) OverrideHistory(_ context.Context, after int64, limit int) ([]fleet.Override, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	page := slices.DeleteFunc(slices.Clone(m.history), func(o fleet.Override) bool { return o.Seq <= after })
	return page[:min(limit, len(page))], nil
}
