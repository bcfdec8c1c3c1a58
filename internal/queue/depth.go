package queue

import (
	"sync"
	"time"
)

// depth is the ledger's last count of a queue, and what this gateway has added since.
// An order of its own may be counted twice for a moment, but is never missed.
type depth struct {
	mu sync.Mutex
	// claiming are the orders that have a place and no answer from the ledger yet.
	claiming int
	// added only grows. base is the ledger's count, less what had been added before that was read.
	added, base int
	oldest      time.Time
}

// reserve takes a place for an order. If it reports true, resolve must follow.
func (d *depth) reserve(most int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.base+d.added+d.claiming >= most {
		return false
	}
	d.claiming++
	return true
}

func (d *depth) resolve(queued bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.claiming--
	if queued {
		d.added++
	}
}

// recount is called before the ledger is read, and what it returns after.
func (d *depth) recount() func(holds int, oldest time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.added
	return func(holds int, oldest time.Time) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.base, d.oldest = holds-before, oldest
	}
}

func (d *depth) read() (holds int, oldest time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.base + d.added, d.oldest
}
