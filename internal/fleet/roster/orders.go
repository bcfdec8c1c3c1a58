package roster

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/metrics"
)

const (
	// recentFor is how long an order counts toward an alarm.
	recentFor = time.Minute
	// No alarm starts on fewer than fewestOrders. With enoughOrders, older seconds are left out, so that an alarm starts
	// and ends soon in a rush.
	fewestOrders, enoughOrders = 5, 20
	// stalledAfter is how long failures must go on while every upstream is healthy. A moment's fault is no alarm.
	stalledAfter = 5 * time.Second
)

// orderWatch raises the alarms about a gateway that looks healthy and sells nothing. Only alarms may be called concurrently.
type orderWatch struct {
	// answered has the recent seconds in which the shop answered orders.
	answered []Point
	// failed counts the orders that failed in a row, from failedFrom to failedAt.
	// explained is whether another alarm gave the reason a second ago.
	failed               uint64
	failedFrom, failedAt time.Time
	explained            bool
	raised               atomic.Pointer[[]fleet.Alarm]
}

// note takes each second's traffic, and the gateway as it is then.
func (w *orderWatch) note(p Point, self *Member, now time.Time) {
	raised := slices.Concat(w.checkDeclined(p, now), w.checkFailed(p, self, now))
	w.raised.Store(&raised)
}

func answers(o metrics.Orders) uint64 { return o.Placed + o.Declined + o.Unknown }

func (w *orderWatch) checkDeclined(p Point, now time.Time) []fleet.Alarm {
	if answers(p.Orders) > 0 {
		w.answered = append(w.answered, p)
	}
	w.answered = slices.DeleteFunc(w.answered, func(p Point) bool { return now.Sub(p.At).Abs() > recentFor })
	var recent metrics.Orders
	for i := len(w.answered) - 1; i >= 0 && answers(recent) < enoughOrders; i-- {
		recent = recent.Plus(w.answered[i].Orders)
	}
	if recent.Declined < fewestOrders || recent.Declined*10 < answers(recent)*9 {
		return nil
	}
	return []fleet.Alarm{{Kind: "orders_declined", Message: fmt.Sprintf(
		"the shop declined %d of the last %d orders, and their units went back on sale; place an order yourself to read its answer, and check the route's outcome",
		recent.Declined, answers(recent))}}
}

func (w *orderWatch) checkFailed(p Point, self *Member, now time.Time) []fleet.Alarm {
	explained := slices.ContainsFunc(self.Alarms, func(a fleet.Alarm) bool {
		return slices.Contains([]string{"ledger_down", "other_ledger", "unguarded", "shop_failing", "max_unknown", "queue_stuck", "total_unread"}, a.Kind)
	})
	switch {
	case explained, w.explained, answers(p.Orders) > 0, p.Requests[metrics.Queued.String()] > 0:
		w.failed = 0
	case p.Orders.Failed > 0:
		if w.failed == 0 {
			w.failedFrom = now
		}
		w.failed, w.failedAt = w.failed+p.Orders.Failed, now
	case now.Sub(w.failedAt) > recentFor:
		w.failed = 0
	}
	w.explained = explained
	if w.failed < fewestOrders || w.failedAt.Sub(w.failedFrom) < stalledAfter && !self.lacksUpstream() {
		return nil
	}
	return []fleet.Alarm{{Kind: "orders_failing", Message: fmt.Sprintf(
		"the last %d orders failed before they reached the shop; check that this gateway can reach the shop and its lookups, and see the causes in its log", w.failed)}}
}

func (w *orderWatch) alarms() []fleet.Alarm {
	if raised := w.raised.Load(); raised != nil {
		return slices.Clone(*raised)
	}
	return nil
}
