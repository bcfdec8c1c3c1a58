package redisconn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/rueidis"
	"github.com/sony/gobreaker/v2"

	"github.com/stockgate/stockgate/lua"
)

var (
	// errUnavailable means that nothing was sent, because the gateway is in DB-lock mode. That has been logged.
	errUnavailable = errors.New("redis is not in use: the gateway is in DB-lock mode")
	// errTimeout means that the script may have run, or may yet.
	errTimeout = errors.New("no reply from Redis within redis.timeout")
)

// Script is a file of the lua package, ready to run.
type Script struct {
	file string
	lua  *rueidis.Lua
}

// NewScript prepares a script by its file name.
func NewScript(file string) Script { return Script{file, rueidis.NewLuaScript(lua.Source(file))} }

// Run runs a script at most once, and returns within the timeout; in DB-lock mode, at once. A nil reply is no error.
// The keys must share a hash tag if Redis is Sharded. The call may outlive Run, so never reuse keys or args.
func (c *Conn) Run(ctx context.Context, script Script, keys, args []string) (rueidis.RedisResult, error) {
	if !c.Available() {
		return rueidis.RedisResult{}, errUnavailable
	}
	return c.throughBreaker(func() (rueidis.RedisResult, error) {
		reply, err := c.call(ctx, script, keys, args)
		if !errors.As(err, new(abandoned)) {
			c.scriptFailures.record(script.file, err, time.Now())
		}
		return reply, err
	})
}

// throughBreaker leaves it to Execute to report the outcome, so that no path can forget to.
func (c *Conn) throughBreaker(call func() (rueidis.RedisResult, error)) (rueidis.RedisResult, error) {
	reply, err := c.breaker.Execute(func() (rueidis.RedisResult, error) {
		reply, err := call()
		if err != nil && !errors.As(err, new(abandoned)) {
			c.lastFailure.Store(&err)
		}
		return reply, err
	})
	if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
		err = errUnavailable
	}
	return reply, err
}

// abandoned is the error of a call whose caller left early, which says nothing about Redis.
type abandoned struct{ error }

func (a abandoned) Unwrap() error { return a.error }

// call enforces the deadline itself, because the client ignores one while another caller dials. The client gets no
// deadline, so a call keeps its place in inFlight until it has really ended, and calls that timed out cannot pile up.
func (c *Conn) call(ctx context.Context, script Script, keys, args []string) (none rueidis.RedisResult, _ error) {
	if err := ctx.Err(); err != nil {
		return none, abandoned{err}
	}
	deadline := time.NewTimer(c.timeout)
	defer deadline.Stop()
	select {
	case c.inFlight <- struct{}{}:
	case <-deadline.C:
		return none, errTimeout
	case <-ctx.Done():
		return none, abandoned{ctx.Err()}
	}

	replied := make(chan rueidis.RedisResult, 1)
	go func() {
		replied <- c.exec(context.WithoutCancel(ctx), script, keys, args)
		<-c.inFlight
	}()
	select {
	case reply := <-replied:
		if err := reply.Error(); err != nil && !rueidis.IsRedisNil(err) {
			return none, c.redact(err)
		}
		return reply, nil
	case <-deadline.C:
		return none, errTimeout
	case <-ctx.Done():
		return none, abandoned{ctx.Err()}
	}
}

// exec recovers because the client panics at keys of different slots, and here no request's recovery would catch it.
func (c *Conn) exec(ctx context.Context, script Script, keys, args []string) (reply rueidis.RedisResult) {
	defer func() {
		if cause := recover(); cause != nil {
			reply = rueidis.NewErrorResult(fmt.Errorf("the Redis client refused the call: %v", cause))
		}
	}()
	return script.lua.Exec(ctx, *c.client.Load(), keys, args)
}
