package ticket

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

type ledgerFunc func(ctx context.Context, ids []string) ([]rules.Hold, error)

func (f ledgerFunc) Progress(ctx context.Context, ids []string) ([]rules.Hold, error) {
	return f(ctx, ids)
}

// onFakeClock lets the Reader's goroutine end before the test does.
func onFakeClock(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Hour)
		test(t)
	})
}

// namedStates has each hold in the state that its id starts with.
func namedStates(ids []string) (holds []rules.Hold) {
	for _, id := range ids {
		if state, _, ok := strings.Cut(id, "-"); ok {
			holds = append(holds, rules.Hold{ID: id, State: rules.State(state)})
		}
	}
	return holds
}

func TestACrowdOfPollersCostsFewReadsAndEachGetsItsOwnHold(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var reads, rows int
		d := NewReader(ledgerFunc(func(_ context.Context, ids []string) ([]rules.Hold, error) {
			reads, rows = reads+1, rows+len(ids)
			return namedStates(ids), nil
		}))
		const pollers = 3000
		began := time.Now()
		var crowd sync.WaitGroup
		for n := range pollers {
			want := rules.States()[n%len(rules.States())]
			crowd.Go(func() {
				time.Sleep(time.Duration(n) * 100 * time.Microsecond)
				for range 10 {
					if s, err := d.Status(fmt.Sprint(want, "-", n)); err != nil || s.State != want {
						t.Errorf("got %v, %v; want %s", s, err, want)
					}
					time.Sleep(10 * time.Millisecond)
				}
			})
		}
		crowd.Wait()
		if most := int(time.Since(began)/readEvery) + 1; reads > most || rows != pollers {
			t.Errorf("%d reads of %d rows; want at most %d of %d", reads, rows, most, pollers)
		}
		if _, err := d.Status("missing"); !errors.Is(err, ErrNoHold) {
			t.Errorf("a hold that is missing: %v", err)
		}
	})
}

func TestAnAnswerIsKeptForASecondAndAFailureIsNot(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		state, failure := rules.Queued, errors.New("the ledger is down")
		d := NewReader(ledgerFunc(func(context.Context, []string) ([]rules.Hold, error) {
			return []rules.Hold{{ID: "a", State: state}}, failure
		}))
		gets := func(want rules.State) {
			t.Helper()
			if s, err := d.Status("a"); s.State != want || !errors.Is(err, failure) {
				t.Errorf("got %q, %v; want %q, %v", s.State, err, want, failure)
			}
		}
		gets("")
		failure = nil
		gets(rules.Queued)
		state = rules.Sold
		gets(rules.Queued)
		time.Sleep(freshFor)
		gets(rules.Sold)
	})
}

func TestALedgerThatHangsKeepsFewPollsWaitingAndNoneForLong(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		d := NewReader(ledgerFunc(func(ctx context.Context, _ []string) ([]rules.Hold, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}))
		refused := 0
		go func() { _, _ = d.Status("first") }()
		synctest.Wait()
		for n := range maxBatch*maxBatches + 7 {
			if _, _, err := d.ask(fmt.Sprint(n), true); errors.Is(err, ErrBusy) {
				refused++
			}
		}
		began := time.Now()
		_, err := d.Status(fmt.Sprint(maxBatch * 5))
		if refused != 7 || !errors.Is(err, ErrBusy) || time.Since(began) > readTimeout {
			t.Errorf("%d refused at once, and one that waited got %v after %v", refused, err, time.Since(began))
		}
	})
}

func TestKeptRepliesAreBounded(t *testing.T) {
	d, reply := NewReader(nil), make([]byte, 64<<10)
	for n := range 1000 {
		d.keep(fmt.Sprint(n), &rules.Hold{Reply: reply}, time.Now())
		if len(d.kept)*len(reply) > maxKept {
			t.Fatalf("%d replies are kept", len(d.kept))
		}
	}
}
