package redisconn

import (
	"errors"

	"github.com/redis/rueidis"
	"github.com/sony/gobreaker/v2"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
)

const (
	modeStarting int32 = iota
	modeRedis
	modeDBLock
	modeClosed
)

func (c *Conn) newBreaker(b config.Breaker) *gobreaker.CircuitBreaker[rueidis.RedisResult] {
	return gobreaker.NewCircuitBreaker[rueidis.RedisResult](gobreaker.Settings{
		Timeout:     b.OpenFor,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return int(counts.ConsecutiveFailures) >= b.Failures },
		IsExcluded:  func(err error) bool { return errors.As(err, new(abandoned)) },
		// This runs under the breaker's mutex, so it must not call the breaker.
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if to == gobreaker.StateClosed {
				c.useRedis()
			} else {
				c.useDBLock()
			}
		},
	})
}

func (c *Conn) dial() error {
	if c.client.Load() != nil {
		return nil
	}
	client, err := Dial(c.options)
	if err != nil {
		return c.redact(err)
	}
	c.client.Store(&client)
	return nil
}

func (c *Conn) useRedis() {
	if c.switchTo(modeRedis) {
		c.log.Info("Redis answers: pre-deducting there", zap.String("mode", "redis"), zap.Strings("redis", c.options.InitAddress))
	}
}

// useDBLock also logs when an outage turns out to be a mistake, as when Redis comes back with another password.
func (c *Conn) useDBLock() {
	switched := c.switchTo(modeDBLock)
	failure := *c.lastFailure.Load()
	mend := mendFor(failure)
	if told := c.lastTold.Load(); !switched && (mend == "" || told == nil || *told == mend || c.mode.Load() != modeDBLock) {
		return
	}
	c.lastTold.Store(&mend)
	fields := []zap.Field{zap.String("mode", "db_lock"), zap.Strings("redis", c.options.InitAddress), zap.Error(failure)}
	if mend == "" {
		c.log.Warn("Redis fails: claims go straight to the ledger until it is back", fields...)
		return
	}
	c.log.Error("Redis cannot be used: claims go straight to the ledger until this is mended", append(fields, zap.String("mend", mend))...)
}

// switchTo reports whether the mode changed. Only Close can race with it, and wins.
func (c *Conn) switchTo(mode int32) bool {
	from := c.mode.Load()
	return from != mode && from != modeClosed && c.mode.CompareAndSwap(from, mode)
}
