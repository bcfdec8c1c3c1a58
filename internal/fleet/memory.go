package fleet

import (
	"context"
	"slices"
	"sync"
	"time"
)

// maxMemoryHistory is how many changes a gateway without a ledger remembers.
const maxMemoryHistory = 1000

// MemoryOverrides stands in for Overrides on a gateway that has no ledger. They apply to that gateway only, until it stops.
type MemoryOverrides struct {
	mu               sync.Mutex
	seq              int64
	inForce, history []Override
}

// Set records changes.
func (m *MemoryOverrides) Set(_ context.Context, changes ...Override) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, change := range changes {
		m.seq++
		change.Seq, change.At = m.seq, time.Now().UTC().Truncate(time.Millisecond)
		m.inForce = slices.DeleteFunc(m.inForce, func(o Override) bool { return o.Setting == change.Setting })
		if change.Value != nil {
			m.inForce = append(m.inForce, change)
		}
		m.history = append(m.history, change)
	}
	m.history = slices.Delete(m.history, 0, max(0, len(m.history)-maxMemoryHistory))
	return nil
}

// InForce lists the overrides in force, oldest first.
func (m *MemoryOverrides) InForce() []Override {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.inForce)
}

// History returns the changes after a sequence number, in order.
func (m *MemoryOverrides) History(_ context.Context, after int64, limit int) ([]Override, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	page := slices.DeleteFunc(slices.Clone(m.history), func(o Override) bool { return o.Seq <= after })
	return page[:min(limit, len(page))], nil
}

// Loaded is always true, as there is nothing to read.
func (m *MemoryOverrides) Loaded() bool { return true }
