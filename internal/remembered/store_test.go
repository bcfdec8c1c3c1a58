package remembered

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/redisconn"
)

// slowLedger takes a while for each commit. Package ledgertest tests the real ones.
type slowLedger struct {
	commit  time.Duration
	down    atomic.Bool
	commits atomic.Int32
	copies  sync.Map
}

func (l *slowLedger) Remember(ctx context.Context, keep, forget []Copy) error {
	select {
	case <-time.After(l.commit):
	case <-ctx.Done():
		return ctx.Err()
	}
	l.commits.Add(1)
	for _, c := range forget {
		l.copies.Delete(c.ID)
	}
	for _, c := range keep {
		if old, had := l.copies.LoadOrStore(c.ID, c.Text); had && old != c.Text {
			l.copies.Store(c.ID, "")
		}
	}
	return nil
}

func (l *slowLedger) Recall(_ context.Context, id ID) (string, bool, error) {
	stored, _ := l.copies.Load(id)
	text, found := stored.(string)
	return text, found, nil
}

func (l *slowLedger) size() (n int) {
	l.copies.Range(func(_, _ any) bool { n++; return true })
	return n
}

type gateway struct {
	*Store
	t *testing.T
}

func startGateway(t *testing.T, l *slowLedger, redis *redisconn.Conn) gateway {
	s := NewStore(l, func() bool { return !l.down.Load() }, redis, zap.NewNop())
	var running sync.WaitGroup
	running.Go(func() { s.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return gateway{s, t}
}

func (g gateway) hasRoomFor(entries int) { g.own.limit = entries * (entryCost + 20) }

func (g gateway) keeps(id ID, owner, text string, want error) {
	g.t.Helper()
	if err := g.Keep(id, owner, text, time.Minute); !errors.Is(err, want) {
		g.t.Fatalf("keeping %s gave %v, want %v", id, err, want)
	}
}

func (g gateway) gives(id ID, want string, wantErr error) {
	g.t.Helper()
	if got, err := g.Get(g.t.Context(), id); got != want || !errors.Is(err, wantErr) {
		g.t.Fatalf("%s is %q, %v; want %q, %v", id, got, err, want, wantErr)
	}
}

func inFleet(t *testing.T, name string, test func(t *testing.T, l *slowLedger, a, b gateway)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			l := &slowLedger{commit: 100 * time.Millisecond}
			test(t, l, startGateway(t, l, nil), startGateway(t, l, nil))
		})
	})
}

func TestAFleetWithoutRedis(t *testing.T) {
	inFleet(t, "another gateway has the text as soon as Keep returns, and until it expires", func(t *testing.T, l *slowLedger, a, b gateway) {
		b.gives("k", "", ErrNotFound)
		a.keeps("k", "ana", "rows", nil)
		b.gives("k", "rows", nil)
		time.Sleep(time.Minute + 2*sweepEvery)
		a.gives("k", "", ErrNotFound)
		if a.own.size != 0 || len(a.own.owners)+len(a.own.dropped)+l.size() != 0 {
			t.Errorf("something is left: %+v, and %d copies", a.own, l.size())
		}
	})
	inFleet(t, "a crowd shares commits", func(t *testing.T, l *slowLedger, a, _ gateway) {
		var crowd sync.WaitGroup
		for i := range 500 {
			crowd.Go(func() { _ = a.Keep(ID(strconv.Itoa(i)), "ana", "rows", time.Minute) })
		}
		crowd.Wait()
		if l.size() != 500 || l.commits.Load() > 3 {
			t.Errorf("%d commits wrote %d copies", l.commits.Load(), l.size())
		}
	})
	inFleet(t, "an id with two texts has none, on every gateway", func(_ *testing.T, _ *slowLedger, a, b gateway) {
		a.keeps("k", "ana", "ordinary", nil)
		b.keeps("k", "ana", "ordinary", nil)
		a.gives("k", "ordinary", nil)
		b.keeps("k", "ana", "sale", ErrConflict)
		a.gives("k", "", ErrConflict)
		b.gives("k", "", ErrConflict)
	})
	inFleet(t, "while the ledger is down, a gateway has its own, and it catches up afterwards", func(t *testing.T, l *slowLedger, a, b gateway) {
		l.down.Store(true)
		began := time.Now()
		a.keeps("k", "ana", "rows", nil)
		a.gives("k", "rows", nil)
		if time.Since(began) != 0 {
			t.Error("the buyer waited for a ledger that is down")
		}
		b.gives("k", "", errDown)
		l.down.Store(false)
		time.Sleep(time.Second)
		b.gives("k", "rows", nil)
	})
	inFleet(t, "a long outage does not pile up copies to delete", func(t *testing.T, l *slowLedger, a, _ gateway) {
		a.hasRoomFor(10)
		l.down.Store(true)
		for i := range 200 {
			a.keeps(ID(strconv.Itoa(i)), "ana", "rows", nil)
			time.Sleep(retryEvery)
		}
		a.own.mu.Lock()
		defer a.own.mu.Unlock()
		if n := len(a.own.dropped); n > 20 {
			t.Errorf("%d deletions wait for the ledger", n)
		}
	})
	inFleet(t, "a ledger that hangs delays a reply by a second", func(t *testing.T, l *slowLedger, a, _ gateway) {
		l.commit = time.Hour
		began := time.Now()
		a.keeps("k", "ana", "rows", nil)
		if took := time.Since(began); took != LedgerWait {
			t.Errorf("it took %s", took)
		}
	})
	inFleet(t, "a flood pushes out only its own, also from the ledger", func(t *testing.T, l *slowLedger, a, b gateway) {
		a.hasRoomFor(100)
		a.keeps("a1", "ana", "rows", nil)
		a.keeps("a2", "ana", "rows", nil)
		for i := range 500 {
			a.keeps(ID(strconv.Itoa(i)), fmt.Sprint("bot", i%3), "junk", nil)
		}
		a.keeps("b", "bo", "rows", nil)
		for _, id := range []ID{"a1", "a2", "b"} {
			b.gives(id, "rows", nil)
		}
		b.gives("0", "", ErrNotFound)
		if l.size() > 105 {
			t.Errorf("the ledger has %d copies", l.size())
		}
	})
	inFleet(t, "a flood of new owners takes nobody's last entry", func(t *testing.T, _ *slowLedger, a, _ gateway) {
		a.hasRoomFor(10)
		a.keeps("a1", "ana", "rows", nil)
		var last error
		for i := range 50 {
			last = a.Keep(ID(strconv.Itoa(i)), fmt.Sprint("bot", i), "junk", time.Minute)
		}
		if !errors.Is(last, ErrFull) {
			t.Errorf("the last got %v", last)
		}
		a.gives("a1", "rows", nil)
		a.keeps("a2", "ana", "rows", nil)
		a.gives("a2", "rows", nil)
	})
}

func TestRedisStandsInForTheLedger(t *testing.T) {
	redis := testenv.StartRedis(t)
	conn, err := redisconn.Open(&config.Redis{URL: redis.URL(), Timeout: 10 * time.Second, Breaker: config.Breaker{Failures: 1, OpenFor: time.Minute}}, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	testenv.Eventually(t, "Redis is in use", conn.Available)
	l := &slowLedger{}
	l.down.Store(true)
	a, b := startGateway(t, l, conn), startGateway(t, l, conn)
	a.hasRoomFor(2)

	a.keeps("old", "ana", "rows", nil)
	b.gives("old", "rows", nil)
	a.keeps("twice", "ana", "ordinary", nil)
	b.keeps("twice", "ana", "sale", nil)
	a.gives("twice", "", ErrConflict)
	a.keeps("new", "ana", "rows", nil)
	b.gives("old", "", errDown)

	redis.Kill()
	a.gives("new", "rows", nil)
	l.down.Store(false)
	testenv.Eventually(t, "the ledger has it", func() bool { _, err := b.Get(t.Context(), "new"); return err == nil })
}
