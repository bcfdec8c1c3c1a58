// Package lease lets one request at a time have the turn for a value. It takes a lock in this gateway, and then a lease
// in Redis. While Redis is unreachable, only the lock is used.
//
// It knows nothing of HTTP or of what a value means. Start at Table.Take.
package lease

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/redisconn"
)

// The delay between tries for a lease that another gateway has. It doubles from the first to the second.
const (
	firstRetryDelay = 5 * time.Millisecond
	maxRetryDelay   = 100 * time.Millisecond
)

// Why a turn did not come.
var (
	// ErrFull is the only one that is not about the key.
	ErrFull      = errors.New("too many requests on this gateway are waiting for their turns")
	errTaken     = errors.New("an earlier request on this gateway is still at the shop, or got no answer from it")
	errElsewhere = errors.New("a request on another gateway has the turn, or that gateway stopped while it had it")
	errManyAlike = errors.New("too many requests are waiting for this one turn")
)

// Key is a digest, so that no client's text is kept or reaches Redis.
type Key [sha256.Size]byte

// KeyOf is the key of a value under a name, which has no zero byte.
func KeyOf(name string, value []byte) Key {
	return sha256.Sum256(append(append([]byte(name), 0), value...))
}

// Table is a gateway's turns under every name. It holds no config, so it can outlive a reload.
// It is safe for concurrent use, and needs no closing.
type Table struct {
	locks  locks
	redis  *redisconn.Conn
	script redisconn.Script
	id     string
	turns  atomic.Uint64
}

// NewTable uses redis, which may be nil, and which the caller closes.
func NewTable(redis *redisconn.Conn) *Table {
	return &Table{locks: locks{byKey: map[Key]*lock{}}, redis: redis, script: redisconn.NewScript("lease.lua"), id: rand.Text()}
}

// Lease is one turn. Leave must be called exactly once.
type Lease struct {
	table *Table
	key   Key
	turn  uint64
}

// Take waits up to wait for the turn. Should this gateway die, the others get the turn after lifetime.
func (t *Table) Take(key Key, wait, lifetime time.Duration) (Lease, error) {
	deadline := time.Now().Add(wait)
	if err := t.locks.lock(key, wait); err != nil {
		return Lease{}, err
	}
	l := Lease{table: t, key: key, turn: t.turns.Add(1)}
	for delay := firstRetryDelay; l.isRefused("take", lifetime); delay = min(2*delay, maxRetryDelay) {
		err := errElsewhere
		if left := time.Until(deadline); left > 0 {
			err = t.locks.sleep(min(delay, left))
		}
		if err != nil {
			t.locks.unlock(key)
			return Lease{}, err
		}
	}
	return l, nil
}

// Leave gives up the turn once linger has passed, and does not wait for that.
func (l Lease) Leave(linger time.Duration) {
	l.isRefused("leave", linger) // also after a take that timed out, which may have run
	if linger == 0 {
		l.table.locks.unlock(l.key)
		return
	}
	time.AfterFunc(linger, func() { l.table.locks.unlock(l.key) })
}

// isRefused runs the script. If Redis does not answer, that is not a refusal; the breaker counts and logs it.
func (l Lease) isRefused(verb string, lifetime time.Duration) bool {
	t := l.table
	if t.redis == nil || !t.redis.Available() {
		return false
	}
	args := []string{t.id, strconv.FormatUint(l.turn, 10), verb, strconv.FormatInt(lifetime.Milliseconds(), 10)}
	reply, err := t.redis.Run(context.Background(), t.script, []string{redisconn.KeyOfLease(l.key)}, args)
	if err != nil {
		return false
	}
	result, _ := reply.ToString()
	return result == "owned"
}
