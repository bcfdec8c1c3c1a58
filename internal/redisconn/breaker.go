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
		c.log.Info("Redis is reachable, so stock is pre-deducted there", zap.String("mode", "redis"), zap.Strings("redis", c.options.InitAddress))
	}
}

// useDBLock logs the change of mode. It logs again if the cause changes to a wrong setting, such as a new password.
func (c *Conn) useDBLock() {
	switched := c.switchTo(modeDBLock)
	failure := *c.lastFailure.Load()
	fix := fixFor(failure)
	if logged := c.lastLoggedFix.Load(); !switched && (fix == "" || logged == nil || *logged == fix || c.mode.Load() != modeDBLock) {
		return
	}
	c.lastLoggedFix.Store(&fix)
	fields := []zap.Field{zap.String("mode", "db_lock"), zap.Strings("redis", c.options.InitAddress), zap.Error(failure)}
	if fix == "" {
		c.log.Warn("Redis is unreachable, so claims go straight to the ledger until it is back", fields...)
		return
	}
	c.log.Error("Redis cannot be used: claims go straight to the ledger until this is fixed", append(fields, zap.String("fix", fix))...)
}

// switchTo reports whether the mode changed. Only Close can race with it, and wins.
func (c *Conn) switchTo(mode int32) bool {
	from := c.mode.Load()
	return from != mode && from != modeClosed && c.mode.CompareAndSwap(from, mode)
}
