package stock

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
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
}

// Key is the same for as long as the same thing is wrong, whatever the message says.
func (a Alarm) Key() string { return a.Kind + " " + strconv.Quote(a.Sale) + " " + a.SKU }

// Raise shows an alarm on every gateway for a time. Raising it again renews it; a time of 0 ends it.
func (k *Service) Raise(ctx context.Context, a Alarm, lasts time.Duration) error {
	value, _ := json.Marshal(a)
	defer k.syncSoon()
	return k.ledger.Post(ctx, Note{Name: alarmNotes + a.Key(), Value: string(value)}, lasts)
}

// Shows reports, from memory, whether an alarm with a's key stands.
func (k *Service) Shows(a Alarm) bool {
	return slices.ContainsFunc(k.Status().Alarms, func(shown Alarm) bool { return shown.Key() == a.Key() })
}

func (k *Service) readAlarms(ctx context.Context) error {
	notes, err := k.ledger.Notes(ctx, alarmNotes)
	if err != nil {
		return err
	}
	var alarms []Alarm
	for _, note := range notes {
		var a Alarm
		if json.Unmarshal([]byte(note.Value), &a) == nil {
			alarms = append(alarms, a)
		}
	}
	k.raised.Store(&alarms)
	return nil
}
