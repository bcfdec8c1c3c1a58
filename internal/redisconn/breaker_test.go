package redisconn

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/sony/gobreaker/v2"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestStartsInDBLockModeAndKeepsDialling(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	redis.Kill()
	conn := open(t, redis.URL(), patient, 2)
	if err := conn.write(t.Context(), "a"); conn.Available() || !errors.Is(err, errUnavailable) {
		t.Fatalf("with Redis down: available %v, error %v", conn.Available(), err)
	}
	redis.Start()
	conn.reachesRedisMode()
	if err := conn.write(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	conn.loggedModes("db_lock", "redis")
}

func TestOpenDoesNotWaitForAFrozenRedis(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	redis.Freeze()
	conn := open(t, redis.URL()+neverGiveUp, brief, 2)
	if conn.Available() {
		t.Error("a frozen Redis is in use")
	}
	redis.Thaw()
	conn.reachesRedisMode()
}

func TestAnIdleGatewaySwitchesBothWays(t *testing.T) {
	t.Parallel()
	t.Run("killed", func(t *testing.T) {
		t.Parallel()
		redis := testenv.StartRedis(t)
		conn := open(t, redis.URL(), patient, 2)
		redis.Kill()
		conn.reachesDBLockMode()
		for range 2 { // failed trials are no change of mode
			last := conn.lastFailure.Load()
			testenv.Eventually(t, "a failed trial", func() bool { return conn.lastFailure.Load() != last })
		}
		redis.Start()
		conn.reachesRedisMode()
		conn.loggedModes("redis", "db_lock", "redis")
	})
	t.Run("frozen", func(t *testing.T) {
		t.Parallel()
		redis := testenv.StartRedis(t)
		conn := open(t, redis.URL(), brief, 2)
		conn.reachesRedisMode()
		redis.Freeze()
		conn.reachesDBLockMode()
		redis.Thaw()
		conn.reachesRedisMode()
	})
	t.Run("out of memory, though it answers PING", func(t *testing.T) {
		t.Parallel()
		redis := testenv.StartRedis(t)
		conn := open(t, redis.URL(), patient, 2)
		redis.Do("CONFIG", "SET", "maxmemory", "1")
		conn.reachesDBLockMode()
		redis.Do("CONFIG", "SET", "maxmemory", "0")
		conn.reachesRedisMode()
	})
}

func TestTheBreakerOpensAfterTheConfiguredFailures(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	conn := open(t, redis.URL(), patient, 3)
	conn.stop() // no probe adds to the count
	conn.watcher.Wait()
	redis.Kill()
	for failures := 1; failures <= 3; failures++ {
		if err := conn.write(t.Context(), "a"); err == nil || errors.Is(err, errUnavailable) {
			t.Fatalf("call %d: %v, want a network error", failures, err)
		}
	}
	redis.Start()
	if err := conn.write(t.Context(), "a"); !errors.Is(err, errUnavailable) || redis.CallsOf("evalsha") != 0 {
		t.Errorf("a call in DB-lock mode went to Redis: %v", err)
	}
}

func TestATrialThatEndsEarlyDoesNotWedgeTheBreaker(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	conn := open(t, redis.URL(), patient, 1)
	conn.stop() // the test makes the trial itself
	conn.watcher.Wait()
	redis.Kill()
	_ = conn.write(t.Context(), "a")
	testenv.Eventually(t, "half-open", func() bool { return conn.breaker.State() == gobreaker.StateHalfOpen })
	redis.Start()
	redis.Freeze()

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	probe, keys := NewScript("probe.lua"), []string{probeKey}
	if _, err := conn.throughBreaker(func() (rueidis.RedisResult, error) { return conn.call(ctx, probe, keys, nil) }); !errors.Is(err, context.DeadlineExceeded) || conn.Available() {
		t.Fatalf("the trial ended with %v; available: %v", err, conn.Available())
	}
	redis.Thaw()
	if _, err := conn.throughBreaker(func() (rueidis.RedisResult, error) { return conn.call(t.Context(), probe, keys, nil) }); err != nil || !conn.Available() {
		t.Errorf("the next trial ended with %v; available: %v", err, conn.Available())
	}
}

func TestACallerWhoLeavesIsNoFailure(t *testing.T) {
	t.Parallel()
	conn := open(t, testenv.StartRedis(t).URL(), patient, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := conn.write(ctx, "a"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	conn.loggedModes("redis")
}

func TestAFlushedScriptIsSentAgainAndIsNoFailure(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	conn := open(t, redis.URL(), patient, 1)
	for range 3 {
		redis.Do("SCRIPT", "FLUSH")
		if err := conn.write(t.Context(), "a"); err != nil {
			t.Fatal(err)
		}
	}
	if runs := redis.CallsOf("get"); runs != 3 {
		t.Errorf("the script ran %d times, want 3", runs)
	}
	conn.loggedModes("redis")
}
