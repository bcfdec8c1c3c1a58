package lease

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/redisconn"
)

const long = time.Minute

func ana() Key { return KeyOf("cart", []byte("ana")) }

func gateway(t *testing.T, redis *testenv.Redis) *Table {
	t.Helper()
	conn, err := redisconn.Open(&config.Redis{URL: redis.URL(), Timeout: 10 * time.Second, Breaker: config.Breaker{Failures: 1, OpenFor: long}}, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	testenv.Eventually(t, "Redis is in use", conn.Available)
	return NewTable(conn)
}

func takes(t *testing.T, table *Table, key Key, wait, lifetime time.Duration) Lease {
	t.Helper()
	l, err := table.Take(key, wait, lifetime)
	if err != nil {
		t.Fatal("the turn did not come")
	}
	return l
}

func isTaken(t *testing.T, key Key, tables ...*Table) {
	t.Helper()
	for i, table := range tables {
		if _, err := table.Take(key, 10*time.Millisecond, long); err == nil {
			t.Fatalf("gateway %d got a turn that another request has", i)
		}
	}
}

func TestTurnsAcrossGateways(t *testing.T) {
	redis := testenv.StartRedis(t)
	a, b := gateway(t, redis), gateway(t, redis)

	t.Run("turns never overlap, and leave nothing behind", func(t *testing.T) {
		var inside atomic.Int32
		var crowd sync.WaitGroup
		for i := range 40 {
			crowd.Go(func() {
				l, err := []*Table{a, b}[i%2].Take(ana(), long, long)
				if err != nil {
					t.Error("the turn did not come")
					return
				}
				if inside.Add(1) != 1 {
					t.Error("two requests have the turn")
				}
				time.Sleep(time.Millisecond)
				inside.Add(-1)
				l.Leave(0)
			})
		}
		crowd.Wait()
		if n := len(a.locks.byKey) + len(b.locks.byKey); n != 0 {
			t.Errorf("%d locks are left", n)
		}
	})
	t.Run("a lease expires, and its late owner cannot end the next one", func(t *testing.T) {
		late := takes(t, a, ana(), 0, time.Millisecond)
		next := takes(t, b, ana(), long, long)
		late.Leave(0)
		isTaken(t, ana(), a)
		next.Leave(0)
	})
	t.Run("a gateway takes over its own lease whose end was lost", func(t *testing.T) {
		takes(t, a, ana(), 0, long)
		a.locks.unlock(ana())
		takes(t, a, ana(), 0, long).Leave(0)
	})
	t.Run("a turn lingers for as long as it is told", func(t *testing.T) {
		takes(t, a, ana(), 0, time.Hour).Leave(20 * time.Millisecond)
		takes(t, b, ana(), long, long).Leave(0)
		takes(t, a, ana(), long, long).Leave(time.Hour)
		isTaken(t, ana(), a, b)
		takes(t, b, KeyOf("other", []byte("ana")), 0, long).Leave(0)
	})
	t.Run("the lock serves alone while Redis is unreachable", func(t *testing.T) {
		redis.Kill()
		bo := KeyOf("cart", []byte("bo"))
		l := takes(t, a, bo, 0, long)
		isTaken(t, bo, a)
		l.Leave(0)
		takes(t, a, bo, 0, long).Leave(0)
	})
}

func TestWaitersAreBounded(t *testing.T) {
	table := NewTable(nil)
	first := takes(t, table, ana(), 0, long)
	var crowd sync.WaitGroup
	for i := range maxWaitingForOne {
		crowd.Go(func() {
			if l, err := table.Take(ana(), time.Hour, long); err == nil {
				l.Leave(0)
			} else {
				t.Error("waiter " + strconv.Itoa(i) + " was refused")
			}
		})
	}
	testenv.Eventually(t, "a full queue", func() bool { return table.locks.waiting.Load() == maxWaitingForOne })
	if _, err := table.Take(ana(), time.Hour, long); !errors.Is(err, errManyAlike) {
		t.Errorf("one waiter too many got %v", err)
	}
	first.Leave(0)
	crowd.Wait()
}
