package lookup

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
)

func TestAnOrdersLookupGoesBeforeThoseOfPages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTurns(1)
		var served []string
		var calls sync.WaitGroup
		for _, name := range []string{"page1", "page2", "order1", "page3", "order2"} {
			calls.Go(func() {
				q.do(t.Context(), time.Minute, strings.HasPrefix(name, "order"), func() {
					served = append(served, name)
					time.Sleep(time.Second)
				})
			})
			synctest.Wait()
		}
		calls.Wait()
		if got := strings.Join(served, " "); got != "page1 order1 order2 page2 page3" {
			t.Errorf("they ran in the order %s", got)
		}
	})
}

func TestLookupsStillSucceedAtTenTimesTheirCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const timeout, work = 2 * time.Second, 100 * time.Millisecond
		q := newTurns(1)
		var succeeded int
		var calls sync.WaitGroup
		for range 2000 {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				q.do(ctx, timeout, true, func() {
					select {
					case <-time.After(work):
						succeeded++
					case <-ctx.Done():
					}
				})
			})
			time.Sleep(work / 10)
		}
		calls.Wait()
		if succeeded < 170 {
			t.Errorf("%d succeeded in the time for 200", succeeded)
		}
	})
}

func TestALateLookupBlamesTheQueueThatTookItsTime(t *testing.T) {
	l := newLookup("q", &config.Lookup{Timeout: 2 * time.Second, MaxInFlight: 1}, &config.Config{}, zap.NewNop())
	late := l.explainDelay(context.DeadlineExceeded, 1900*time.Millisecond, 2*time.Second)
	if !errors.Is(late, errBusy) || !strings.Contains(late.Error(), "1.9s of its 2s behind other calls of this lookup") {
		t.Errorf("after a long wait: %v", late)
	}
	if slow := l.explainDelay(context.DeadlineExceeded, time.Millisecond, 2*time.Second); errors.Is(slow, errBusy) {
		t.Errorf("after a short wait: %v", slow)
	}
}
