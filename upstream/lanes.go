package upstream

import (
	"container/list"
	"sync/atomic"
	"time"
)

// lane is a first-come queue for slots.
type lane uint8

// Orders and priority requests go before ordinary ones. Those two lanes alternate, since orders may never stop coming.
const (
	ordinaryLane lane = iota
	orderLane
	priorityLane
	lanes
)

const (
	// While ordinary requests wait, the other lanes get at most urgentShare times their time at the shop. That leaves a
	// quarter of the shop for pages, which a winner needs in order to pay.
	urgentShare = 3
	// The other lanes may get ahead by the time of headStart ordinary requests, so a short burst of orders goes first.
	headStart = 4
	// The mean duration of a request is used after minSamples replies, and covers about the last meanWindow.
	minSamples = 8
	meanWindow = 32
)

// line is the requests that wait for a slot. Its owner locks it. The atomics let shed.go read without the lock.
type line struct {
	queues  [lanes]list.List // of chan struct{}, closed to hand a slot over
	waiting [lanes]atomic.Int64
	// lastServed is orderLane or priorityLane, whichever got a slot more recently.
	lastServed lane
	// owed is the time at the shop that went to other lanes while ordinary requests waited, and is not yet made up for.
	owed time.Duration
	// overtaken is the time that has gone to other lanes since an ordinary request was served, and usualOvertaken its mean.
	overtaken      time.Duration
	usualOvertaken movingMean
	// durations is how long a slot is kept in each lane, and anyDuration in all of them.
	durations   [lanes]movingMean
	anyDuration movingMean
}

func (q *line) join(l lane, granted chan struct{}) *list.Element {
	q.waiting[l].Add(1)
	return q.queues[l].PushBack(granted)
}

func (q *line) leave(l lane, place *list.Element) chan struct{} {
	q.waiting[l].Add(-1)
	granted, _ := q.queues[l].Remove(place).(chan struct{})
	return granted
}

// next removes the request whose turn it is. It returns nil if none waits.
func (q *line) next() chan struct{} {
	l := q.nextLane()
	if q.queues[l].Len() == 0 {
		return nil
	}
	switch cost := q.cost(l); {
	case l == ordinaryLane:
		q.usualOvertaken.add(q.overtaken)
		q.owed, q.overtaken = max(0, q.owed-urgentShare*cost), 0
	case q.queues[ordinaryLane].Len() > 0:
		q.owed, q.overtaken = q.owed+cost, q.overtaken+cost
	}
	return q.leave(l, q.queues[l].Front())
}

func (q *line) nextLane() lane {
	orders, priority := q.queues[orderLane].Len() > 0, q.queues[priorityLane].Len() > 0
	switch {
	case q.queues[ordinaryLane].Len() > 0 && q.owed > headStart*q.cost(ordinaryLane):
		return ordinaryLane
	case orders && (!priority || q.lastServed != orderLane):
		q.lastServed = orderLane
	case priority:
		q.lastServed = priorityLane
	default:
		return ordinaryLane
	}
	return q.lastServed
}

func (q *line) recordDuration(l lane, held time.Duration) {
	q.durations[l].add(held)
	q.anyDuration.add(held)
}

// cost is how long a request of the lane is likely to keep its slot. While nothing is known, all cost next to nothing.
func (q *line) cost(l lane) time.Duration {
	if usual := q.durations[l].load(); usual > 0 {
		return usual
	}
	return max(1, q.anyDuration.load())
}

// workAhead estimates the time at the shop that others would get before a new request in the ordinary or the order lane.
func (q *line) workAhead(l lane, moreOrders int64) time.Duration {
	orders, priority := q.waiting[orderLane].Load()+moreOrders, q.waiting[priorityLane].Load()
	if l == orderLane {
		priority = min(priority, orders)
	}
	urgent := time.Duration(orders)*q.cost(orderLane) + time.Duration(priority)*q.cost(priorityLane)
	pages := time.Duration(q.waiting[ordinaryLane].Load())
	ordinary := pages * q.cost(ordinaryLane)
	if l == orderLane {
		return urgent + min(ordinary, urgent/urgentShare)
	}
	// Orders that have not come yet will overtake too.
	return ordinary + min(urgentShare*ordinary, max(urgent, pages*q.usualOvertaken.load()))
}

// movingMean has one writer at a time, and any number of readers.
type movingMean struct {
	samples   int64
	mean      time.Duration
	published atomic.Int64
}

func (m *movingMean) add(d time.Duration) {
	m.samples = min(m.samples+1, meanWindow)
	m.mean += (d - m.mean) / time.Duration(m.samples)
	if m.samples >= minSamples {
		m.published.Store(int64(m.mean))
	}
}

// load returns 0 while the mean is not known.
func (m *movingMean) load() time.Duration { return time.Duration(m.published.Load()) }
