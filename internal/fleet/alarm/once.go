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
	sentNotes = "told "
	// remindEvery is when an alarm that is still active is sent again.
	remindEvery = 24 * time.Hour
	// turnLasts is how soon another gateway sends a message if the one that took the turn for it died.
	turnLasts = time.Minute
	// maxLag is how long a gateway's view may lag behind that of the gateway that sent the last message.
	maxLag = 3 * time.Second
	// maxSentNotes keeps the notes well inside one read of the board. Later alarms wait for room.
	maxSentNotes = 500
	tidyEvery    = 10 * time.Minute
)

// Ledger says whether the ledger can be used, and what its clock shows.
type Ledger interface {
	Up() bool
	Now() time.Time
}

// sentMessage is the last message that any gateway sent about an alarm. It is kept on the board.
type sentMessage struct {
	Alarm fleet.Alarm `json:"alarm"`
	Event event       `json:"event"`
	// Number counts the messages, so that gateways which read the same one compete for the same turn.
	Number int       `json:"number"`
	At     time.Time `json:"at"`
}

func (w *Watcher) checkFleet(ctx context.Context) {
	if w.Ledger == nil || !w.Ledger.Up() {
		w.checksUp = 0
		return
	}
	w.checksUp++
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	var err error
	if w.checksUp%int(tidyEvery/checkEvery) == 0 {
		err = w.tidy(ctx)
	} else if w.webhook != nil {
		err = w.sendFleetAlarms(ctx)
	}
	if err != nil {
		w.Log.Debug("the fleet's alarms cannot be sent until the ledger answers", zap.Error(err)) // an outage has its own alarm
	}
}

func (w *Watcher) tidy(ctx context.Context) error {
	if mine, err := w.Board.Turn(ctx, "tidy", tidyEvery); !mine {
		return err
	}
	return w.Board.DeleteExpiredNotes(ctx)
}

// sendFleetAlarms compares what this gateway sees with what the fleet has sent. So an alarm's end is sent
// even when the gateway that sent its start is gone.
func (w *Watcher) sendFleetAlarms(ctx context.Context) error {
	notes, err := fleet.ReadNotes[sentMessage](ctx, w.Board, sentNotes)
	if err != nil {
		return err
	}
	last := map[string]sentMessage{}
	for _, t := range notes {
		last[t.Alarm.Key()] = t
	}
	var due []sentMessage
	now := w.Ledger.Now()
	for key, t := range last {
		if t.Event == started && w.known[key] == nil && w.checksUp >= checksToEnd && now.Sub(t.At) >= maxLag {
			due = append(due, sentMessage{t.Alarm, ended, t.Number + 1, now})
		}
	}
	for key, s := range w.known {
		t := last[key]
		if s.Shared() && s.started() && s.missed == 0 && t.Event != started && now.Sub(t.At) >= maxLag && len(last)+len(due) < maxSentNotes {
			due = append(due, sentMessage{s.Alarm, started, t.Number + 1, now})
		}
	}
	for _, t := range due {
		if err := w.sendOnce(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) sendOnce(ctx context.Context, t sentMessage) error {
	if mine, err := w.Board.Turn(ctx, fmt.Sprint("tell ", t.Number, " ", t.Alarm.Key()), turnLasts); !mine {
		return err
	}
	w.webhook.send(newMessage(t.Alarm, t.Event, w.Gateway, t.At))
	lasts := remindEvery
	if t.Event == ended {
		lasts = turnLasts // by then the numbers are free again
	}
	value, _ := json.Marshal(t)
	return w.Board.Post(ctx, fleet.Note{Name: sentNotes + t.Alarm.Key(), Value: string(value)}, lasts)
}
