package events

import (
	"context"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/ledger"
)

const renewAlarmEvery = time.Second

// Alarms shows an alarm on every gateway.
type Alarms interface {
	Raise(ctx context.Context, a fleet.Alarm, lasts time.Duration) error
}

// watchLag uses the ledger's cursors, so it also notices a gateway that died during its turn.
func (s *Stream) watchLag(ctx context.Context, oldest []ledger.Lag) {
	alarm := fleet.Alarm{Kind: "events_behind"}
	if len(oldest) == 0 || oldest[0].Age <= s.Config.MaxLag {
		if !s.alarmed.IsZero() && s.Alarms.Raise(ctx, alarm, 0) == nil {
			s.alarmed = time.Time{}
		}
		return
	}
	if time.Since(s.alarmed) < renewAlarmEvery {
		return
	}
	alarm.Message = fmt.Sprintf("events for broker %q are %v behind, and wait in the ledger", s.Config.Broker, oldest[0].Age.Round(time.Second))
	if s.failure != nil {
		alarm.Message += fmt.Sprintf(": %.300s", s.failure.Error())
	}
	// It must last through a turn in which this gateway waits for the broker.
	if s.Alarms.Raise(ctx, alarm, s.turnLength()+ledgerTimeout) == nil {
		s.alarmed = time.Now()
	}
}
