package ticket

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// A Reader makes one read at a time, and starts one every readEvery at most.
	readEvery   = 50 * time.Millisecond
	maxBatch    = 500
	readTimeout = 2 * time.Second
	// maxBatches is how many batches may wait, which is about a second's work.
	maxBatches = 20
	// A result is cached for freshFor, or until the cache has maxKept bytes.
	freshFor    = time.Second
	maxKept     = 16 << 20
	keptPerHold = 512
)

// These say why a poll has no answer. The ledger's own errors are passed on too.
var (
	ErrNoHold = errors.New("the ledger has no such hold")
	ErrBusy   = errors.New("too many tickets wait to be read")
)

// Ledger is where a Reader reads.
type Ledger interface {
	// Progress returns those of the holds that exist, with at least what statusOf reads.
	Progress(ctx context.Context, ids []string) ([]rules.Hold, error)
}

// Reader answers any number of polls with a bounded number of reads. It runs nothing while nobody polls.
type Reader struct {
	ledger Ledger

	mu      sync.Mutex
	reading bool
	waiting []*batch
	// asked has the batch of each hold that waits or is being read.
	asked map[string]*batch
	// kept is the cache. It is dropped all at once, so it needs no eviction order. A nil entry is a hold that does not
	// exist.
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

// NewReader does no I/O.
func NewReader(ledger Ledger) *Reader { return &Reader{ledger: ledger, asked: map[string]*batch{}} }

// Status may be a second old. The id must come from a ticket that has been verified.
func (r *Reader) Status(id string) (Status, error) {
	hold, err := r.hold(id, true)
	if err != nil {
		return Status{}, err
	}
	return statusOf(hold), nil
}

// AwaitSender reads a hold until it has left the state sending, or until wait has passed.
func (r *Reader) AwaitSender(id string, wait time.Duration) (*rules.Hold, error) {
	for giveUp := time.Now().Add(wait); ; time.Sleep(readEvery) {
		hold, err := r.hold(id, false)
		if err == nil && hold.State != rules.Sending || errors.Is(err, ErrNoHold) || time.Now().After(giveUp) {
			return hold, err
		}
	}
}

func (r *Reader) hold(id string, cached bool) (*rules.Hold, error) {
	hold, b, err := r.ask(id, cached)
	if b != nil {
		select {
		case <-b.done:
			hold, err = b.holds[id], b.err
		case <-time.After(readTimeout):
			err = ErrBusy
		}
	}
	if err == nil && hold == nil {
		return nil, ErrNoHold
	}
	return hold, err
}

// ask returns the cached hold if it may, or else the batch to wait for.
func (r *Reader) ask(id string, cached bool) (*rules.Hold, *batch, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if hold, ok := r.kept[id]; ok && cached && time.Now().Before(r.keptUntil) {
		return hold, nil, nil
	}
	if b := r.asked[id]; b != nil {
		return nil, b, nil
	}
	if n := len(r.waiting); n == 0 || len(r.waiting[n-1].ids) == maxBatch {
		if n == maxBatches {
			return nil, nil, ErrBusy
		}
		r.waiting = append(r.waiting, &batch{done: make(chan struct{})})
	}
	b := r.waiting[len(r.waiting)-1]
	b.ids, r.asked[id] = append(b.ids, id), b
	if !r.reading {
		r.reading = true
		go r.readAll()
	}
	return nil, b, nil
}

func (r *Reader) readAll() {
	for b := r.next(); b != nil; b = r.next() {
		began := time.Now()
		r.read(b)
		r.finish(b, began)
		time.Sleep(readEvery - time.Since(began))
	}
}

func (r *Reader) next() (b *batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading = len(r.waiting) > 0; r.reading {
		b, r.waiting[0] = r.waiting[0], nil
		r.waiting = r.waiting[1:]
	}
	return b
}

func (r *Reader) read(b *batch) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	holds, err := r.ledger.Progress(ctx, b.ids)
	b.holds, b.err = make(map[string]*rules.Hold, len(holds)), err
	for _, h := range holds {
		b.holds[h.ID] = &h
	}
}

func (r *Reader) finish(b *batch, readAt time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range b.ids {
		delete(r.asked, id)
		if b.err == nil {
			r.keep(id, b.holds[id], readAt)
		}
	}
	close(b.done)
}

func (r *Reader) keep(id string, hold *rules.Hold, readAt time.Time) {
	size := keptPerHold
	if hold != nil {
		size += len(hold.Reply)
	}
	if r.keptBytes += size; r.keptBytes > maxKept || !time.Now().Before(r.keptUntil) {
		r.kept, r.keptBytes, r.keptUntil = map[string]*rules.Hold{}, size, readAt.Add(freshFor)
	}
	r.kept[id] = hold
}
