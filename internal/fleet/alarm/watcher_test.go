package alarm

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
)

// board is a ledger's board on a clock that the test moves.
type board struct {
	now     time.Time
	down    bool
	notes   map[string]string
	expires map[string]time.Time
	tidied  int
}

func (b *board) Up() bool                                 { return !b.down }
func (b *board) Now() time.Time                           { return b.now }
func (b *board) DeleteExpiredNotes(context.Context) error { b.tidied++; return nil }

func (b *board) Turn(ctx context.Context, name string, every time.Duration) (bool, error) {
	if name = "turn " + name; b.expires[name].After(b.now) {
		return false, nil
	}
	return true, b.Post(ctx, fleet.Note{Name: name}, every)
}

func (b *board) Post(_ context.Context, n fleet.Note, lasts time.Duration) error {
	b.notes[n.Name], b.expires[n.Name] = n.Value, b.now.Add(lasts)
	return nil
}

func (b *board) Notes(_ context.Context, prefix string) (notes []fleet.Note, _ error) {
	for name, value := range b.notes {
		if strings.HasPrefix(name, prefix) && b.expires[name].After(b.now) {
			notes = append(notes, fleet.Note{Name: name, Value: value})
		}
	}
	return notes, nil
}

type testFleet struct {
	board
	t        *testing.T
	shown    []fleet.Alarm
	watchers []*Watcher
	logs     *observer.ObservedLogs
}

func newFleet(t *testing.T, gateways int) *testFleet {
	core, logs := observer.New(zap.InfoLevel)
	f := &testFleet{t: t, logs: logs, board: board{now: time.Now(), notes: map[string]string{}, expires: map[string]time.Time{}}}
	for n := range gateways {
		f.watchers = append(f.watchers, NewWatcher(Parts{
			Alarms: func() []fleet.Alarm { return f.shown }, Gateway: fmt.Sprint("g", n),
			Config: &config.Alarms{}, Board: f, Ledger: f, Log: zap.New(core),
		}))
	}
	return f
}

// shows lets every gateway see the alarms for a time, and checks what they send.
func (f *testFleet) shows(lasts time.Duration, want string, alarms ...fleet.Alarm) {
	f.t.Helper()
	f.shown = alarms
	var sent []string
	for range lasts / checkEvery {
		f.now = f.now.Add(checkEvery)
		for _, w := range f.watchers {
			for w.check(f.t.Context()); len(w.webhook.queue) > 0; {
				m := <-w.webhook.queue
				sent = append(sent, fmt.Sprint(m.Gateway, " ", m.Kind, " ", m.Event))
			}
		}
	}
	if got := strings.Join(sent, ", "); got != want {
		f.t.Errorf("sent %q, want %q", got, want)
	}
}

func TestAFleetsAlarmIsSentOnceEachTime(t *testing.T) {
	f, drift := newFleet(t, 3), fleet.Alarm{Kind: "drift", Sale: "launch"}
	f.shows(checkEvery, "", drift)
	f.shows(time.Minute, "")
	f.shows(5*time.Minute, "g0 drift started", drift)
	f.shows(checkEvery, "")
	f.shows(time.Minute, "", drift)
	f.watchers = f.watchers[1:]
	f.shows(5*time.Second, "g1 drift ended")
	if starts, ends := f.logs.FilterMessage("an alarm started").Len(), f.logs.FilterMessage("an alarm ended").Len(); starts != 3 || ends != 2 {
		t.Errorf("logged %d starts and %d ends, want one of each for each live gateway", starts, ends)
	}
	f.shows(5*time.Second, "g1 drift started", drift)
	f.shows(tidyEvery, "g1 drift ended")
	if f.tidied != 1 {
		t.Errorf("the board was tidied %d times, want once", f.tidied)
	}
}

func TestAGatewaysAlarmNeedsNoLedger(t *testing.T) {
	f := newFleet(t, 2)
	f.down = true
	f.shows(time.Minute, "g0 ledger_down started, g1 ledger_down started", fleet.Alarm{Kind: "ledger_down"})
	f.shows(time.Minute, "g0 ledger_down ended, g1 ledger_down ended")
}
