package stock

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// maxBatch bounds how long one commit keeps the item locks.
	maxBatch = 512
	// maxBatchBytes keeps a batch under the packet limit of any MySQL server.
	maxBatchBytes = 1 << 20
	// maxOpen bounds the claims that are waiting or not yet settled. So there is always room for a claim's settlement.
	maxOpen = 20_000
	// reserved is room past maxOpen for what goes first: operators, payments and orders that are queued.
	reserved = 4096
	// usefulWait is the longest expected wait at which new claims are still let in.
	usefulWait = 2 * time.Second
	// minWaiting claims may always wait, so that batches fill and the pace is measured again.
	minWaiting = 2 * maxBatch
	// maxClaimWait is how long a claim may wait for its turn.
	maxClaimWait = 5 * time.Second
)

// job is one claim, move or change of total on its way through the writer.
type job struct {
	claim *rules.Claim
	move  *rules.Move
	total *rules.SetTotal
	asked time.Time
	// refused, if set, is called with a claim's refusal before the next commit can make it out of date.
	refused func(*rules.Outcome)

	// The writer sets these and then closes done.
	outcome    rules.Outcome
	sendBy     time.Time
	moveResult rules.MoveResult
	err        error
	done       chan struct{}
}

// settles reports whether the job is a sender's settlement, which is retried until it is committed.
func (j *job) settles() bool { return j.move != nil && j.move.BySender }

// size is about the most bytes that the job may write.
func (j *job) size() int {
	const perLine = 1500 // in the hold and in the journal, with every name at its longest
	switch {
	case j.claim != nil:
		return perLine*len(j.claim.Lines) + len(j.claim.Queued.Request)
	case j.move != nil:
		return perLine*len(j.move.Hold.Lines) + len(j.move.Reply) + len(j.move.Hold.Reply) + len(j.move.Hold.Request)
	}
	return perLine
}

// queue holds the jobs that wait for the writer. Everything else goes before claims.
type queue struct {
	mu     sync.Mutex
	first  []*job
	claims []*job
	// open counts jobs that are waiting or in a commit, and holds that are won and not settled.
	open   int
	closed bool
	wake   wakeup

	// pace is a moving mean of the time for one job of a full batch. fullAt and fullSize are of the last
	// batch taken, if that left jobs behind.
	pace     time.Duration
	fullAt   time.Time
	fullSize int
	// crowded is written under mu, so that a crowd can be shed without it.
	crowded atomic.Bool
}

// unlock releases mu after a change.
func (q *queue) unlock() {
	waiting := len(q.first) + len(q.claims)
	q.crowded.Store(q.open >= maxOpen || waiting >= minWaiting && time.Duration(waiting)*q.pace > usefulWait)
	q.mu.Unlock()
}

// measure is told of each batch as it is taken. If the batch before was full, the time since then is what it cost.
func (q *queue) measure(size int, now time.Time) {
	if q.fullSize > 0 {
		took := now.Sub(q.fullAt) / time.Duration(q.fullSize)
		q.pace += (took - q.pace) / 4
	}
	q.fullAt, q.fullSize = now, 0
	if len(q.first)+len(q.claims) > 0 {
		q.fullSize = size
	}
}

// add reports false if there is no room. A settlement uses the room of its claim.
func (q *queue) add(j *job) bool {
	j.asked, j.done = time.Now(), make(chan struct{})
	q.mu.Lock()
	defer q.unlock()
	if !j.settles() {
		room := maxOpen + reserved
		if j.claim != nil {
			room = maxOpen
		}
		if q.closed || q.open >= room {
			return false
		}
		q.open++
	}
	if j.claim != nil {
		q.claims = append(q.claims, j)
	} else {
		q.first = append(q.first, j)
	}
	q.wake.signal()
	return true
}

// requeue puts back a settlement that was taken.
func (q *queue) requeue(j *job) {
	q.mu.Lock()
	defer q.unlock()
	q.first = append(q.first, j)
}

// take removes up to a batch of jobs, and waits for none.
func (q *queue) take() []*job {
	q.mu.Lock()
	defer q.unlock()
	var n, m, size int
	for ; n < min(len(q.first), maxBatch) && size < maxBatchBytes; n++ {
		size += q.first[n].size()
	}
	for ; m < min(len(q.claims), maxBatch-n) && size < maxBatchBytes; m++ {
		size += q.claims[m].size()
	}
	jobs := slices.Concat(q.first[:n], q.claims[:m])
	q.first, q.claims = slices.Delete(q.first, 0, n), slices.Delete(q.claims, 0, m)
	q.measure(len(jobs), time.Now())
	return jobs
}

// takeAll removes every job.
func (q *queue) takeAll() []*job {
	q.mu.Lock()
	defer q.unlock()
	jobs := slices.Concat(q.first, q.claims)
	q.first, q.claims, q.fullSize = nil, nil, 0
	return jobs
}

// free gives back the room of n jobs.
func (q *queue) free(n int) {
	q.mu.Lock()
	defer q.unlock()
	q.open -= n
}

// close lets only settlements in from now on.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.wake.signal()
}

// state gives the room in use, and whether the queue is closed.
func (q *queue) state() (open int, closed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.open, q.closed
}

// wakeup wakes one goroutine. It has a capacity of 1, so signals that come while the goroutine works count as one.
type wakeup chan struct{}

// signal never blocks.
func (w wakeup) signal() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// simplify is for a settlement that the database rejected. It removes the reply, or else the order id, so that the next
// try may pass. If neither is left, it reports false: the settlement is dropped, and its hold becomes unknown.
func (j *job) simplify() bool {
	switch m := j.move; {
	case m.Reply != nil:
		m.Reply = nil
	case m.OrderID != "":
		m.OrderID, m.To, m.Cause = "", rules.Unknown, rules.NoClearAnswer
	default:
		return false
	}
	return true
}
