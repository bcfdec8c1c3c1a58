package bucket

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/redisconn"
)

const (
	// maxBatch bounds how long one script keeps Redis from other work.
	maxBatch = 256
	// maxQueued bounds one lane. Past it the local bucket serves.
	maxQueued = 16 * maxBatch
)

// Fleet reaches the buckets that all gateways share in Redis. It is safe for concurrent use,
// and needs no closing: a lane has a goroutine only while it has work.
type Fleet struct {
	conn   *redisconn.Conn
	script redisconn.Script
	lanes  [redisconn.BucketTags]lane
}

// lane has one call in flight. What arrives meanwhile is the next batch, so there is no timer.
type lane struct {
	mu      sync.Mutex
	queue   []question
	sending bool
}

type question struct {
	key, terms string
	answer     chan<- answer // closed if Redis gave none
}

type answer struct {
	taken bool
	left  float64
	// sent is a moment on this gateway's clock no later than the one at which Redis counted.
	sent time.Time
}

// NewFleet uses conn, which the caller closes.
func NewFleet(conn *redisconn.Conn) *Fleet {
	return &Fleet{conn: conn, script: redisconn.NewScript("limit.lua")}
}

// ask spends a token in Redis. It reports false if there is no answer within redis.timeout.
func (f *Fleet) ask(digest [sha256.Size]byte, t terms, maxDelay time.Duration) (answer, bool) {
	key, tag := redisconn.KeyOfBucket(digest)
	if !f.conn.Sharded() {
		tag = 0 // one server takes any keys together, so batches are larger
	}
	answered := make(chan answer, 1)
	q := question{key, fmt.Sprintf("%g %d %g", float64(t.limit), t.burst, maxDelay.Seconds()), answered}
	if !f.enqueue(&f.lanes[tag], q) {
		return answer{}, false
	}
	select {
	case a, ok := <-answered:
		return a, ok
	case <-time.After(f.conn.Timeout()): // the call's own deadline does not count the time in the queue
		return answer{}, false
	}
}

func (f *Fleet) enqueue(l *lane, q question) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == maxQueued {
		return false
	}
	l.queue = append(l.queue, q)
	if !l.sending {
		l.sending = true
		go func() {
			for batch := l.next(); len(batch) > 0; batch = l.next() {
				f.send(batch)
			}
		}()
	}
	return true
}

// next takes a batch off the queue. After an empty one the sender must end.
func (l *lane) next() []question {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := min(len(l.queue), maxBatch)
	batch := l.queue[:n]
	l.queue = l.queue[n:]
	if n == 0 {
		l.queue, l.sending = nil, false
	}
	return batch
}

func (f *Fleet) send(batch []question) {
	keys, args := make([]string, len(batch)), make([]string, len(batch))
	for i, q := range batch {
		keys[i], args[i] = q.key, q.terms
	}
	sent := time.Now()
	var words []string
	reply, err := f.conn.Run(context.Background(), f.script, keys, args) // the breaker counts and logs failures
	if err == nil {
		words, err = reply.AsStrSlice()
	}
	for i, q := range batch {
		if err == nil && len(words) == 2*len(batch) {
			if left, err := strconv.ParseFloat(words[2*i+1], 64); err == nil {
				q.answer <- answer{taken: words[2*i] == "taken", left: left, sent: sent}
			}
		}
		close(q.answer)
	}
}
