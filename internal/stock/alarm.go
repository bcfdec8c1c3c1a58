package stock

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
)

// alarmNotes starts the name of each note that holds an alarm.
const alarmNotes = "alarm "

// Raise shows an alarm on every gateway for a time. Raising it again renews it; a time of 0 ends it.
func (k *Service) Raise(ctx context.Context, a fleet.Alarm, lasts time.Duration) error {
	value, _ := json.Marshal(a)
	defer k.syncSoon()
	return k.ledger.Post(ctx, fleet.Note{Name: alarmNotes + a.Key(), Value: string(value)}, lasts)
}

// Shows reports, from memory, whether an alarm with a's key stands.
func (k *Service) Shows(a fleet.Alarm) bool {
	return slices.ContainsFunc(k.Status().Alarms, func(shown fleet.Alarm) bool { return shown.Key() == a.Key() })
}

func (k *Service) readAlarms(ctx context.Context) error {
	notes, err := k.ledger.Notes(ctx, alarmNotes)
	if err != nil {
		return err
	}
	var alarms []fleet.Alarm
	for _, note := range notes {
		var a fleet.Alarm
		if json.Unmarshal([]byte(note.Value), &a) == nil {
			alarms = append(alarms, a)
		}
	}
	k.raised.Store(&alarms)
	return nil
}
