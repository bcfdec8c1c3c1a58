package main

import (
	"context"
	_ "embed"
	"errors"
	"strconv"
	"time"

	"github.com/redis/rueidis"
)

const (
	unitsKey, winnersKey, lockKey = "{1001}:units", "{1001}:winners", "{1001}:lock"
	unlockScript                  = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 0"
)

//go:embed files/guard.lua
var guardScript string

type buyFunc = func(context.Context, string) (bool, error)

// redisWays use a Redis that keeps nothing on disk. Calls on the shared connection are pipelined by the client.
func redisWays(addr string) []way {
	return []way{
		redisWay("Redis: `DECR`", addr, func(c rueidis.Client) buyFunc {
			return func(ctx context.Context, buyer string) (bool, error) { return byDecr(ctx, c, buyer) }
		}),
		redisWay("Redis: `WATCH`, `MULTI`", addr, func(c rueidis.Client) buyFunc {
			return pooled(make([]struct{}, guardConnections), func(ctx context.Context, _ struct{}, buyer string) (bool, error) {
				own, release := c.Dedicate()
				defer release()
				return byWatch(ctx, own, buyer)
			})
		}),
		redisWay("Redis: a lock", addr, func(c rueidis.Client) buyFunc {
			unlock := rueidis.NewLuaScript(unlockScript)
			return pooled(make([]struct{}, guardConnections), func(ctx context.Context, _ struct{}, buyer string) (bool, error) {
				return byLock(ctx, c, unlock, buyer)
			})
		}),
		redisWay("Redis: a Lua call for each request", addr, func(c rueidis.Client) buyFunc {
			script := rueidis.NewLuaScript(guardScript)
			return func(ctx context.Context, buyer string) (bool, error) {
				return script.Exec(ctx, c, []string{unitsKey, winnersKey}, []string{buyer}).AsBool()
			}
		}),
	}
}

// byDecr gives the unit back if there was none, or if the buyer has one. A crash between its calls loses a unit.
func byDecr(ctx context.Context, c rueidis.Client, buyer string) (bool, error) {
	left, err := c.Do(ctx, c.B().Decr().Key(unitsKey).Build()).AsInt64()
	if err != nil {
		return false, err
	}
	if left >= 0 {
		if first, err := c.Do(ctx, c.B().Sadd().Key(winnersKey).Member(buyer).Build()).AsBool(); first || err != nil {
			return first, err
		}
	}
	return false, c.Do(ctx, c.B().Incr().Key(unitsKey).Build()).Error()
}

// mayBuy reads the units and the buyer in one round trip, after another command if there is one.
func mayBuy(ctx context.Context, c rueidis.CoreClient, buyer string, first ...rueidis.Completed) (bool, error) {
	got := c.DoMulti(ctx, append(first, c.B().Get().Key(unitsKey).Build(), c.B().Sismember().Key(winnersKey).Member(buyer).Build())...)
	units, unitsErr := got[len(first)].AsInt64()
	has, hasErr := got[len(first)+1].AsBool()
	return units > 0 && !has, errors.Join(got[0].Error(), unitsErr, hasErr)
}

// takeUnit deducts and records in one transaction. It reports false if a watched key has changed.
func takeUnit(ctx context.Context, c rueidis.CoreClient, buyer string) (bool, error) {
	err := c.DoMulti(ctx, c.B().Multi().Build(), c.B().Decr().Key(unitsKey).Build(),
		c.B().Sadd().Key(winnersKey).Member(buyer).Build(), c.B().Exec().Build())[3].Error()
	if rueidis.IsRedisNil(err) {
		return false, nil
	}
	return err == nil, err
}

func byWatch(ctx context.Context, c rueidis.CoreClient, buyer string) (bool, error) {
	for {
		// A watch that a loser leaves behind can only cost the next buyer one more try.
		if may, err := mayBuy(ctx, c, buyer, c.B().Watch().Key(unitsKey).Build()); !may || err != nil {
			return false, err
		}
		if won, err := takeUnit(ctx, c, buyer); won || err != nil {
			return won, err
		}
	}
}

// byLock oversells only if a holder stalls for longer than its lease, which nothing here does.
func byLock(ctx context.Context, c rueidis.Client, unlock *rueidis.Lua, buyer string) (won bool, err error) {
	for {
		err := c.Do(ctx, c.B().Set().Key(lockKey).Value(buyer).Nx().Px(10*time.Second).Build()).Error()
		if err == nil {
			break
		}
		if !rueidis.IsRedisNil(err) {
			return false, err
		}
		time.Sleep(time.Millisecond)
	}
	if won, err = mayBuy(ctx, c, buyer); won && err == nil {
		won, err = takeUnit(ctx, c, buyer)
	}
	return won, errors.Join(err, unlock.Exec(ctx, c, []string{lockKey}, []string{buyer}).Error())
}

func redisWay(name, addr string, buyWith func(rueidis.Client) buyFunc) way {
	return way{name: name, open: func(ctx context.Context, units int) (*stockStore, error) {
		c, err := emptyRedis(ctx, addr)
		if err != nil {
			return nil, err
		}
		if err := c.Do(ctx, c.B().Set().Key(unitsKey).Value(strconv.Itoa(units)).Build()).Error(); err != nil {
			c.Close()
			return nil, err
		}
		return &stockStore{buy: buyWith(c), close: c.Close, recorded: func(ctx context.Context) (int, error) {
			n, err := c.Do(ctx, c.B().Scard().Key(winnersKey).Build()).AsInt64()
			return int(n), err
		}}, nil
	}}
}

// emptyRedis connects to the benchmark's own Redis, and empties it.
func emptyRedis(ctx context.Context, addr string) (rueidis.Client, error) {
	c, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{addr}, DisableCache: true, ForceSingleClient: true, PipelineMultiplex: -1})
	if err != nil {
		return nil, err
	}
	if err := c.Do(ctx, c.B().Flushall().Build()).Error(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}
