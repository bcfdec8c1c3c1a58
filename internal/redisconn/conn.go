// Package redisconn is the gateway's one Redis client, and the breaker that decides between Redis and DB-lock mode.
// It runs scripts and names their keys, and must not know what they decide. Start at Conn.Run.
package redisconn

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
	"github.com/sony/gobreaker/v2"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
)

// maxInFlight stays well under the 1,024 calls that the client queues: a full queue blocks whatever the deadline.
const maxInFlight = 256

// Conn is safe for concurrent use.
type Conn struct {
	options rueidis.ClientOption
	timeout time.Duration
	log     *zap.Logger
	breaker *gobreaker.CircuitBreaker[rueidis.RedisResult]

	// client is nil until the first dial succeeds. From then on it dials again by itself.
	client         atomic.Pointer[rueidis.Client]
	mode           atomic.Int32
	forced         atomic.Bool
	sharded        atomic.Bool
	lastFailure    atomic.Pointer[error]
	lastLoggedFix  atomic.Pointer[string] // the fix that was last logged
	inFlight       chan struct{}
	scriptFailures scriptFailures

	stop    context.CancelFunc
	watcher sync.WaitGroup
	closing sync.Once
}

// Open fails only for a bad URL or TLS file. It waits for Redis no longer than the timeout, then goes on dialling in DB-lock mode.
func Open(c *config.Redis, log *zap.Logger) (*Conn, error) {
	options, err := ClientOptions(c)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	conn := &Conn{options: options, timeout: c.Timeout, log: log, inFlight: make(chan struct{}, maxInFlight), stop: stop}
	conn.breaker = conn.newBreaker(c.Breaker)

	tried := make(chan struct{})
	conn.watcher.Go(func() { conn.watch(ctx, c.Breaker.Failures, sync.OnceFunc(func() { close(tried) })) })
	select {
	case <-tried:
	case <-time.After(c.Timeout):
	}
	return conn, nil
}

// Available is false while Redis is unreachable.
func (c *Conn) Available() bool { return c.mode.Load() == modeRedis }

// ForceDBLock switches the pre-deduction off, or back on. Everything else goes on using Redis.
func (c *Conn) ForceDBLock(on bool) { c.forced.Store(on) }

// Prededucts is false in DB-lock mode, whether that is forced or Redis is unreachable.
func (c *Conn) Prededucts() bool { return c.Available() && !c.forced.Load() }

// Timeout is the longest that a request may wait for Redis.
func (c *Conn) Timeout() time.Duration { return c.timeout }

// Sharded reports whether the keys of one call must share a hash tag: in a cluster, or behind a proxy to several servers.
func (c *Conn) Sharded() bool { return c.sharded.Load() }

// Close ends the calls in flight and waits for them, which takes a second or two if Redis hangs.
func (c *Conn) Close() {
	c.closing.Do(func() {
		c.mode.Store(modeClosed)
		c.stop()
		c.watcher.Wait()
		client := c.client.Load()
		if client == nil {
			return
		}
		(*client).Close()
		for range maxInFlight {
			c.inFlight <- struct{}{}
		}
		(*client).Close() // a call that was dialling has left a new connection
	})
}
