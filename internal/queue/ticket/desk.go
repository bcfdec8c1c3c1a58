package ticket

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// A desk makes one read at a time, and starts one every readEvery at most.
	readEvery   = 50 * time.Millisecond
	maxBatch    = 500
	readTimeout = 2 * time.Second
	// maxBatches may wait: a second's work.
	maxBatches = 20
	// What was read answers further polls for freshFor, unless more than maxKept bytes come first.
	freshFor    = time.Second
	maxKept     = 16 << 20
	keptPerHold = 512
)

// Why a poll has no answer, besides the ledger's own errors.
var (
	ErrNoHold = errors.New("the ledger has no such hold")
	ErrBusy   = errors.New("too many tickets wait to be read")
)

// Ledger is where a desk reads.
type Ledger interface {
	// Progress returns those of the holds that exist, with at least what statusOf reads.
	Progress(ctx context.Context, ids []string) ([]rules.Hold, error)
}

// Desk answers any number of polls with a bounded number of reads. It runs nothing while nobody polls.
type Desk struct {
	ledger Ledger

	mu      sync.Mutex
	reading bool
	waiting []*batch
	// asked has the batch of each hold that waits or is being read.
	asked map[string]*batch
	// kept is dropped whole, which needs no order among its entries. A nil hold does not exist.
	kept      map[string]*rules.Hold
	keptBytes int
	keptUntil time.Time
}

// batch is one read. holds and err are set before done is closed.
type batch struct {
	ids   []string
	done  chan struct{}
	holds map[string]*rules.Hold
	err   error
}

// NewDesk does no I/O.
func NewDesk(ledger Ledger) *Desk { return &Desk{ledger: ledger, asked: map[string]*batch{}} }

// Status may be a second old. The id must come from a ticket that has been verified.
func (d *Desk) Status(id string) (Status, error) {
	hold, b, err := d.ask(id)
	if b != nil {
		select {
		case <-b.done:
			hold, err = b.holds[id], b.err
		case <-time.After(readTimeout):
			err = ErrBusy
		}
	}
	switch {
	case err != nil:
		return Status{}, err
	case hold == nil:
		return Status{}, ErrNoHold
	}
	return statusOf(hold), nil
}

// ask gives what is kept, or else the batch to wait for.
func (d *Desk) ask(id string) (*rules.Hold, *batch, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if hold, ok := d.kept[id]; ok && time.Now().Before(d.keptUntil) {
		return hold, nil, nil
	}
	if b := d.asked[id]; b != nil {
		return nil, b, nil
	}
	if n := len(d.waiting); n == 0 || len(d.waiting[n-1].ids) == maxBatch {
		if n == maxBatches {
			return nil, nil, ErrBusy
		}
		d.waiting = append(d.waiting, &batch{done: make(chan struct{})})
	}
	b := d.waiting[len(d.waiting)-1]
	b.ids, d.asked[id] = append(b.ids, id), b
	if !d.reading {
		d.reading = true
		go d.readAll()
	}
	return nil, b, nil
}

func (d *Desk) readAll() {
	for b := d.next(); b != nil; b = d.next() {
		began := time.Now()
		d.read(b)
		d.finish(b, began)
		time.Sleep(readEvery - time.Since(began))
	}
}

func (d *Desk) next() (b *batch) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reading = len(d.waiting) > 0; d.reading {
		b, d.waiting[0] = d.waiting[0], nil
		d.waiting = d.waiting[1:]
	}
	return b
}

func (d *Desk) read(b *batch) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	holds, err := d.ledger.Progress(ctx, b.ids)
	b.holds, b.err = make(map[string]*rules.Hold, len(holds)), err
	for _, h := range holds {
		b.holds[h.ID] = &h
	}
}

func (d *Desk) finish(b *batch, readAt time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range b.ids {
		delete(d.asked, id)
		if b.err == nil {
			d.keep(id, b.holds[id], readAt)
		}
	}
	close(b.done)
}

func (d *Desk) keep(id string, hold *rules.Hold, readAt time.Time) {
	size := keptPerHold
	if hold != nil {
		size += len(hold.Reply)
	}
	if d.keptBytes += size; d.keptBytes > maxKept || !time.Now().Before(d.keptUntil) {
		d.kept, d.keptBytes, d.keptUntil = map[string]*rules.Hold{}, size, readAt.Add(freshFor)
	}
	d.kept[id] = hold
}
