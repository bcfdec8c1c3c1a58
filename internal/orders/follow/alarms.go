package follow

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
)

// The kinds of alarm that following raises.
const (
	unlistedStatus = "unlisted_status"
	lookupFailing  = "lookup_failing"
	cancelFailing  = "cancel_failing"
	overdue        = "overdue"
)

// alarmSlack keeps an alarm raised from one check to the next, even if the next is late.
const alarmSlack = 5 * time.Second

// report raises a turn's alarms. Each ends by itself when no check renews it.
func (s *saleFollower) report(ctx context.Context, checks []*check) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	var failure error
	worst := map[string]*check{}
	for _, c := range checks {
		if kind := c.alarm.Kind; kind != "" && (worst[kind] == nil || c.retry > worst[kind].retry) {
			worst[kind] = c
		}
		if c.err != nil {
			failure = c.err
		}
	}
	for _, c := range worst {
		failure = errors.Join(failure, s.raise(ctx, c.alarm, c.retry+alarmSlack))
	}
	return failure
}

// raise raises the alarm for a failure only after it has lasted two periods. The time when it began is stored in the
// ledger, because the next turn may be another gateway's.
func (s *saleFollower) raise(ctx context.Context, a fleet.Alarm, lasts time.Duration) error {
	if a.Kind == unlistedStatus {
		return s.stock.Alarms.Raise(ctx, a, lasts)
	}
	now := s.stock.Now()
	note := fleet.Note{Name: "since " + a.Key(), Value: strconv.FormatInt(now.UnixMilli(), 10)}
	notes, err := s.ledger.Notes(ctx, note.Name)
	if err != nil {
		return err
	}
	if len(notes) > 0 {
		note = notes[0]
	}
	since, _ := strconv.ParseInt(note.Value, 10, 64)
	if err := s.ledger.Post(ctx, note, lasts); err != nil || now.Sub(time.UnixMilli(since)) < 2*s.Every {
		return err
	}
	return s.stock.Alarms.Raise(ctx, a, lasts)
}

// reportOverdue counts the orders that are unpaid after pay_within.
func (s *saleFollower) reportOverdue(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	every := min(s.Every, alarmSlack)
	if mine, err := s.ledger.Turn(ctx, "overdue "+s.sale, every); !mine {
		return err
	}
	allowed := s.PayWithin
	if s.OnExpiry != config.WaitOnExpiry {
		allowed += 2*s.Every + alarmSlack // the time that ending an order takes when all is well
	}
	n, err := s.ledger.UnpaidSince(ctx, s.sale, s.stock.Now().Add(-allowed))
	a := fleet.Alarm{Kind: overdue, Sale: s.sale, Message: fmt.Sprintf(
		"orders that are still unpaid after %v: %d; their units stay held until the shop closes them or an operator releases them", s.PayWithin, n)}
	switch {
	case err != nil:
		return err
	case n > 0:
		return s.stock.Alarms.Raise(ctx, a, every+alarmSlack)
	case s.stock.Alarms.IsRaised(a):
		return s.stock.Alarms.Raise(ctx, a, 0)
	}
	return nil
}
