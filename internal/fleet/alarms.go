package fleet

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

// alarmNotes starts the name of each note that holds an alarm.
const alarmNotes = "alarm "

// Alarm is something that an operator should look at.
type Alarm struct {
	Kind    string `json:"kind"`
	Sale    string `json:"sale,omitempty"`
	SKU     string `json:"sku,omitempty"`
	Message string `json:"message"`
	// Gateway is the id of the gateway that the alarm is about, where that is not plain.
	Gateway string `json:"gateway,omitempty"`
}

// Key is the same for as long as the same thing is wrong, whatever the message says.
func (a Alarm) Key() string { return a.Kind + " " + strconv.Quote(a.Sale) + " " + a.SKU + a.Gateway }

// Shared is true of an alarm that comes from the ledger, and so is the same on every gateway.
// The others are about one gateway's connections, orders or file.
func (a Alarm) Shared() bool {
	switch a.Kind {
	case "ledger_down", "db_lock", "ledger_not_durable", "other_ledger", "unguarded", "captcha_failing", "room_failing", "shop_failing", "redis_script_failing", "total_differs", "config_refused", "certificate",
		"orders_declined", "orders_failing":
		return false
	}
	return true
}

// Alarms is one gateway's copy of the alarms that any gateway has raised on the board.
type Alarms struct {
	board    NoteBoard
	readSoon func()
	raised   atomic.Pointer[[]Alarm]
}

// NewAlarms returns an empty copy. Its owner calls Read regularly, and also soon after each call of readSoon.
func NewAlarms(board NoteBoard, readSoon func()) *Alarms {
	a := &Alarms{board: board, readSoon: readSoon}
	a.raised.Store(&[]Alarm{})
	return a
}

// Raise shows an alarm on every gateway for a time. Raising it again renews it, and a time of 0 ends it.
func (a *Alarms) Raise(ctx context.Context, alarm Alarm, lasts time.Duration) error {
	value, _ := json.Marshal(alarm)
	defer a.readSoon()
	return a.board.Post(ctx, Note{Name: alarmNotes + alarm.Key(), Value: string(value)}, lasts)
}

// Raised returns the alarms that the last Read found. The caller must not change the slice.
func (a *Alarms) Raised() []Alarm { return *a.raised.Load() }

// IsRaised reports whether the last Read found an alarm with the same key.
func (a *Alarms) IsRaised(alarm Alarm) bool {
	return slices.ContainsFunc(a.Raised(), func(raised Alarm) bool { return raised.Key() == alarm.Key() })
}

// Read brings the copy up to date with the board.
func (a *Alarms) Read(ctx context.Context) error {
	alarms, err := ReadNotes[Alarm](ctx, a.board, alarmNotes)
	if err == nil {
		a.raised.Store(&alarms)
	}
	return err
}
