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
	// maxQueued bounds one lane. When it is full, the local bucket decides alone.
	maxQueued = 16 * maxBatch
)

// Fleet reaches the buckets that all gateways share in Redis. It is safe for concurrent use,
// and needs no closing: a lane has a goroutine only while it has work.
type Fleet struct {
	conn   *redisconn.Conn
	script redisconn.Script
	lanes  [redisconn.BucketTags]lane
}

// lane has one call in flight. The requests that arrive meanwhile form the next batch, so no timer is needed.
type lane struct {
	mu      sync.Mutex
	queue   []spendRequest
	sending bool
}

type spendRequest struct {
	key, params string
	result      chan<- result // closed if Redis gave none
}

type result struct {
	taken bool
	left  float64
	// sent is when the call was sent. Redis counted the tokens at that time or later.
	sent time.Time
}

// NewFleet uses conn, which the caller closes.
func NewFleet(conn *redisconn.Conn) *Fleet {
	return &Fleet{conn: conn, script: redisconn.NewScript("limit.lua")}
}

// spend takes a token in Redis. It reports false if there is no answer within redis.timeout.
func (f *Fleet) spend(digest [sha256.Size]byte, t params, maxDelay time.Duration) (result, bool) {
	key, tag := redisconn.KeyOfBucket(digest)
	if !f.conn.Sharded() {
		tag = 0 // one server takes any keys together, so batches are larger
	}
	done := make(chan result, 1)
	q := spendRequest{key, fmt.Sprintf("%g %d %g", float64(t.limit), t.burst, maxDelay.Seconds()), done}
	if !f.enqueue(&f.lanes[tag], q) {
		return result{}, false
	}
	select {
	case a, ok := <-done:
		return a, ok
	case <-time.After(f.conn.Timeout()): // the call's own deadline does not count the time in the queue
		return result{}, false
	}
}

func (f *Fleet) enqueue(l *lane, q spendRequest) bool {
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
func (l *lane) next() []spendRequest {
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

func (f *Fleet) send(batch []spendRequest) {
	keys, args := make([]string, len(batch)), make([]string, len(batch))
	for i, q := range batch {
		keys[i], args[i] = q.key, q.params
	}
	sent := time.Now()
	var fields []string
	reply, err := f.conn.Run(context.Background(), f.script, keys, args) // the breaker counts and logs failures
	if err == nil {
		fields, err = reply.AsStrSlice()
	}
	for i, q := range batch {
		if err == nil && len(fields) == 2*len(batch) {
			if left, err := strconv.ParseFloat(fields[2*i+1], 64); err == nil {
				q.result <- result{taken: fields[2*i] == "taken", left: left, sent: sent}
			}
		}
		close(q.result)
	}
}
