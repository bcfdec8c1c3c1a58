package alarm

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
)

const (
	toldNotes = "told "
	// remindEvery is when an alarm that still stands is sent again.
	remindEvery = 24 * time.Hour
	// claimLasts is how soon another gateway tells what one claimed and then died with.
	claimLasts = time.Minute
	// newsSpreads is how long a gateway may be behind the one that told.
	newsSpreads = 3 * time.Second
	// maxTold keeps the notes well inside one reading of the board. Later alarms wait for room.
	maxTold   = 500
	tidyEvery = 10 * time.Minute
)

// Board is the part of the ledger where gateways leave each other notes.
type Board interface {
	Turn(ctx context.Context, name string, every time.Duration) (bool, error)
	Post(ctx context.Context, note fleet.Note, lasts time.Duration) error
	Notes(ctx context.Context, prefix string) ([]fleet.Note, error)
	DeleteExpiredNotes(ctx context.Context) error
}

// Keeper says whether the ledger can be used, and what its clock shows.
type Keeper interface {
	Up() bool
	Now() time.Time
}

// fleetWide tells what is read from the ledger, and so is the same everywhere, from what rests on one
// gateway's connections or file.
func fleetWide(a fleet.Alarm) bool {
	switch a.Kind {
	case "ledger_down", "db_lock", "ledger_not_durable", "other_ledger", "unguarded", "captcha_failing", "redis_script_failing", "total_differs", "config_refused", "certificate":
		return false
	}
	return true
}

// told is the fleet's last word on an alarm.
type told struct {
	Alarm fleet.Alarm `json:"alarm"`
	Event event       `json:"event"`
	// Number counts the words, so that gateways which read the same one compete for the same next one.
	Number int       `json:"number"`
	At     time.Time `json:"at"`
}

func (w *Watcher) serveFleet(ctx context.Context) {
	if w.Keeper == nil || !w.Keeper.Up() {
		w.looksUp = 0
		return
	}
	w.looksUp++
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	var err error
	if w.looksUp%int(tidyEvery/lookEvery) == 0 {
		err = w.tidy(ctx)
	} else if w.webhook != nil {
		err = w.tellNews(ctx)
	}
	if err != nil {
		w.Log.Debug("the fleet's alarms wait for the ledger", zap.Error(err)) // an outage has its own alarm
	}
}

func (w *Watcher) tidy(ctx context.Context) error {
	if mine, err := w.Board.Turn(ctx, "tidy", tidyEvery); !mine {
		return err
	}
	return w.Board.DeleteExpiredNotes(ctx)
}

// tellNews compares what this gateway sees with what the fleet has told, so an alarm's end is sent
// also when the gateway that sent its start is gone.
func (w *Watcher) tellNews(ctx context.Context) error {
	notes, err := w.Board.Notes(ctx, toldNotes)
	if err != nil {
		return err
	}
	last := map[string]told{}
	for _, note := range notes {
		var t told
		if json.Unmarshal([]byte(note.Value), &t) == nil {
			last[t.Alarm.Key()] = t
		}
	}
	var news []told
	now := w.Keeper.Now()
	for key, t := range last {
		if t.Event == started && w.known[key] == nil && w.looksUp >= looksToEnd && now.Sub(t.At) >= newsSpreads {
			news = append(news, told{t.Alarm, ended, t.Number + 1, now})
		}
	}
	for key, s := range w.known {
		t := last[key]
		if fleetWide(s.Alarm) && s.started() && s.missed == 0 && t.Event != started && now.Sub(t.At) >= newsSpreads && len(last)+len(news) < maxTold {
			news = append(news, told{s.Alarm, started, t.Number + 1, now})
		}
	}
	for _, t := range news {
		if err := w.tell(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) tell(ctx context.Context, t told) error {
	if mine, err := w.Board.Turn(ctx, fmt.Sprint("tell ", t.Number, " ", t.Alarm.Key()), claimLasts); !mine {
		return err
	}
	w.webhook.send(newMessage(t.Alarm, t.Event, w.Gateway, t.At))
	lasts := remindEvery
	if t.Event == ended {
		lasts = claimLasts // by then the numbers are free again
	}
	value, _ := json.Marshal(t)
	return w.Board.Post(ctx, fleet.Note{Name: toldNotes + t.Alarm.Key(), Value: string(value)}, lasts)
}
