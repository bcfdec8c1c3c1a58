package roster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/metrics"
)

// board is the ledger's board, on the test's clock.
type board struct {
	mu      sync.Mutex
	values  map[string]string
	expires map[string]time.Time
	down    atomic.Bool
}

func (b *board) Post(ctx context.Context, note fleet.Note, lasts time.Duration) error {
	return b.PostAll(ctx, []fleet.Note{note}, lasts)
}

func (b *board) PostAll(_ context.Context, notes []fleet.Note, lasts time.Duration) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, n := range notes {
		b.values[n.Name], b.expires[n.Name] = n.Value, time.Now().Add(lasts)
	}
	return nil
}

func (b *board) Notes(_ context.Context, prefix string) (notes []fleet.Note, _ error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, value := range b.values {
		if strings.HasPrefix(name, prefix) && b.expires[name].After(time.Now()) {
			notes = append(notes, fleet.Note{Name: name, Value: value})
		}
	}
	slices.SortFunc(notes, func(a, b fleet.Note) int { return strings.Compare(a.Name, b.Name) })
	return notes, nil
}

type gateway struct {
	*Roster
	t      *testing.T
	counts metrics.Counts
	// cutOff is from the ledger.
	cutOff, shopDown atomic.Bool
	stop             func()
}

// inFleet runs a test on a clock that jumps whenever all wait. Start takes a gateway's id and address.
func inFleet(t *testing.T, test func(b *board, start func(id, address string) *gateway)) {
	synctest.Test(t, func(t *testing.T) {
		b := &board{values: map[string]string{}, expires: map[string]time.Time{}}
		time.Sleep(time.Second / 2) // so that the test never acts at the moment of a sample
		test(b, func(id, address string) *gateway {
			g, started := &gateway{t: t}, time.Now()
			g.Roster = New(Parts{
				Describe: func() Member {
					return Member{
						ID: id, Address: address, StartedAt: started, Alarms: g.Alarms(),
						Upstreams: map[string]bool{"shop": !g.shopDown.Load()}, Traffic: Traffic{Report: g.counts.Report()},
					}
				},
				Now: time.Now, Board: b, LedgerUp: func() bool { return !b.down.Load() && !g.cutOff.Load() }, Log: zap.NewNop(),
			})
			ctx, cancel := context.WithCancel(t.Context())
			var running sync.WaitGroup
			running.Go(func() { g.Run(ctx) })
			g.stop = func() { cancel(); running.Wait() }
			t.Cleanup(g.stop)
			time.Sleep(time.Second)
			return g
		})
	})
}

func (g *gateway) dies() {
	g.cutOff.Store(true)
	g.stop()
}

// after waits, and then checks each member's health and the fleet's alarms.
func (g *gateway) after(wait time.Duration, want string) {
	g.t.Helper()
	time.Sleep(wait)
	var words []string
	for _, m := range g.Members() {
		words = append(words, m.ID+":"+string(m.Health))
	}
	for _, a := range AllAlarms(g.Alarms(), g.Members()) {
		words = append(words, a.Kind+"@"+a.Gateway)
	}
	if got := strings.Join(words, " "); got != want {
		g.t.Fatalf("got %q, want %q", got, want)
	}
}

const noticed = lostAfter + 3*time.Second

func TestAGatewayThatVanishesIsAnAlarm(t *testing.T) {
	t.Run("until it is back", func(t *testing.T) {
		inFleet(t, func(_ *board, start func(id, address string) *gateway) {
			a, b := start("a", ":1"), start("b", ":2")
			b.cutOff.Store(true)
			a.after(noticed, "a:ok b:lost gateway_lost@b")
			start("c", ":3").after(0, "a:ok b:lost c:ok gateway_lost@b")
			b.cutOff.Store(false)
			a.after(2*time.Second, "a:ok b:ok c:ok")
		})
	})
	t.Run("until another has its address, also if that stops again", func(t *testing.T) {
		inFleet(t, func(_ *board, start func(id, address string) *gateway) {
			a := start("a", ":1")
			start("b", ":2").dies()
			a.after(noticed, "a:ok b:lost gateway_lost@b")
			start("c", ":2").stop()
			a.after(noticed, "a:ok")
		})
	})
	t.Run("until it is forgotten", func(t *testing.T) {
		inFleet(t, func(_ *board, start func(id, address string) *gateway) {
			a, b, c := start("a", ":1"), start("b", ":2"), start("c", ":3")
			if err := a.Forget(context.Background(), "b"); !errors.Is(err, ErrRunning) {
				a.t.Fatalf("forgetting a running gateway gave %v", err)
			}
			b.dies()
			c.dies()
			a.after(noticed, "a:ok b:lost c:lost gateway_lost@b gateway_lost@c")
			if err := a.Forget(context.Background(), "b"); err != nil {
				a.t.Fatal(err)
			}
			a.after(0, "a:ok c:lost gateway_lost@c")
			a.after(noticed, "a:ok c:lost gateway_lost@c")
		})
	})
}

func TestAnOutageOfTheLedgerLosesNoGatewayAndNoHistory(t *testing.T) {
	inFleet(t, func(ledger *board, start func(id, address string) *gateway) {
		a, b := start("a", ":1"), start("b", ":2")
		time.Sleep(time.Minute)
		ledger.down.Store(true)
		b.counts.Route("order").Count(metrics.Won, time.Millisecond)
		a.after(time.Minute, "a:ok b:unknown")
		a.hasHistory("partial")
		b.cutOff.Store(true) // it finds the ledger a little later
		ledger.down.Store(false)
		a.after(lostAfter/2, "a:ok b:unknown")
		b.cutOff.Store(false)
		a.after(2*time.Second, "a:ok b:ok")
		a.hasHistory("67s:1")
	})
}

// hasHistory takes the age and the winners of each second that has any.
func (g *gateway) hasHistory(want string) {
	g.t.Helper()
	h := g.History(context.Background(), HistorySeconds)
	var words []string
	if h.Partial {
		words = append(words, "partial")
	}
	for _, p := range h.Points {
		if won := p.Requests["won"]; won > 0 {
			words = append(words, fmt.Sprintf("%ds:%d", h.Now.Sub(p.At)/time.Second, won))
		}
	}
	if got := strings.Join(words, " "); got != want {
		g.t.Fatalf("the history is %q, want %q", got, want)
	}
}

func TestANewGatewayHasTheHistoryOfThoseThatHaveLeft(t *testing.T) {
	inFleet(t, func(_ *board, start func(id, address string) *gateway) {
		a, b := start("a", ":1"), start("b", ":2")
		for range 6 {
			time.Sleep(2 * time.Minute)
			a.counts.Route("order").Count(metrics.Won, time.Millisecond)
			b.counts.Route("order").Count(metrics.Won, time.Millisecond)
		}
		b.stop()
		time.Sleep(time.Second)
		c := start("c", ":3")
		a.hasHistory("242s:2 122s:2 2s:2")
		c.hasHistory("242s:2 122s:2 2s:2")
	})
}

func TestNearlyAllOrdersDeclinedIsAnAlarmOnEveryGateway(t *testing.T) {
	inFleet(t, func(_ *board, start func(id, address string) *gateway) {
		a, b := start("a", ":1"), start("b", ":2")
		orders := &b.counts.Orders
		orders.Declined.Add(fewestOrders - 1)
		a.after(2*time.Second, "a:ok b:ok")
		orders.Placed.Add(5000)
		orders.Declined.Add(5000)
		a.after(2*time.Second, "a:ok b:ok")
		orders.Placed.Add(1)
		orders.Declined.Add(19)
		a.after(2*time.Second, "a:ok b:failing orders_declined@b")
		orders.Placed.Add(3)
		a.after(2*time.Second, "a:ok b:ok")
		orders.Declined.Add(20)
		a.after(2*time.Second, "a:ok b:failing orders_declined@b")
		a.after(recentFor+2*time.Second, "a:ok b:ok")
	})
}

func TestOrdersThatAllFailAreAnAlarm(t *testing.T) {
	inFleet(t, func(_ *board, start func(id, address string) *gateway) {
		a, b := start("a", ":1"), start("b", ":2")
		orders := &b.counts.Orders
		b.shopDown.Store(true)
		orders.Failed.Add(fewestOrders)
		a.after(2*time.Second, "a:ok b:failing orders_failing@b")
		b.shopDown.Store(false)
		a.after(2*time.Second, "a:ok b:ok")
		orders.Placed.Add(1)
		time.Sleep(time.Second)
		orders.Failed.Add(1000)
		a.after(2*stalledAfter, "a:ok b:ok")
		orders.Failed.Add(1)
		a.after(2*time.Second, "a:ok b:failing orders_failing@b")
		a.after(recentFor+2*time.Second, "a:ok b:ok")
	})
}

func TestAnOlderVersionIsListedAndNeverLost(t *testing.T) {
	inFleet(t, func(ledger *board, start func(id, address string) *gateway) {
		_ = ledger.Post(context.Background(), fleet.Note{Name: "gateway old", Value: `{"id":"old","seen_at":"1999-01-01T00:00:00Z"}`}, 15*time.Second)
		a := start("a", ":1")
		a.after(noticed, "old:unknown a:ok")
		a.after(noticed, "a:ok")
	})
}
