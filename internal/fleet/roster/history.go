package roster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/metrics"
)

const (
	// HistorySeconds is how far back the history goes.
	HistorySeconds = 300
	// A gateway's history is on the board in pages of pageSeconds, so that it writes only the last. The names of the pages
	// repeat, so that they take a fixed room.
	pageSeconds = 20
	pageNames   = HistorySeconds/pageSeconds + 2
	// historyLag is how many seconds ago the last second began that every gateway has had time to write.
	historyLag = 2
)

// Point is the traffic of one second.
type Point struct {
	At       time.Time         `json:"at"`
	Requests map[string]uint64 `json:"requests,omitempty"`
	Orders   metrics.Orders    `json:"orders"`
	// Refused and Forwarded are as in metrics.Latency.
	Refused   []uint64 `json:"refused,omitempty"`
	Forwarded []uint64 `json:"forwarded,omitempty"`
}

func (p *Point) add(q Point) {
	if len(q.Requests) > 0 {
		p.Requests = metrics.AddCounts(p.Requests, q.Requests)
	}
	p.Orders = p.Orders.Plus(q.Orders)
	p.Refused, p.Forwarded = metrics.AddBuckets(p.Refused, q.Refused), metrics.AddBuckets(p.Forwarded, q.Forwarded)
}

// History is the fleet's traffic, second by second.
type History struct {
	Now time.Time `json:"now"`
	// Partial means that the ledger cannot be read, so only this gateway is counted.
	Partial  bool      `json:"partial"`
	BoundsMS []float64 `json:"bounds_ms"`
	Points   []Point   `json:"points"`
}

// page is a note on the board.
type page struct {
	Gateway string  `json:"gateway"`
	Points  []Point `json:"points"`
}

func pageOf(at time.Time) int64 { return at.Unix() / pageSeconds }

func pageNotes(number int64) string { return fmt.Sprint("traffic ", number%pageNames, " ") }

// history has this gateway's recent seconds that had any traffic.
type history struct {
	mu sync.Mutex
	// began is when the counts were last.
	began  time.Time
	last   metrics.Report
	points []Point
	// added counts all points that there have been, and saved those that are on the board.
	added, saved int
}

// sample records and returns what was counted since the last call.
func (h *history) sample(counts metrics.Report, now time.Time) Point {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := Point{
		At: h.began.Truncate(time.Second).UTC(), Requests: map[string]uint64{}, Orders: counts.Orders.Minus(h.last.Orders),
		Refused: bucketsSince(h.last.Latency.Refused, counts.Latency.Refused), Forwarded: bucketsSince(h.last.Latency.Forwarded, counts.Latency.Forwarded),
	}
	for outcome, n := range counts.Requests {
		if before := h.last.Requests[outcome]; n > before {
			p.Requests[outcome] = n - before
		}
	}
	h.began, h.last = now, counts
	if len(p.Requests) > 0 || p.Orders != (metrics.Orders{}) {
		h.points = append(h.points, p)
		h.added++
	}
	h.points = slices.DeleteFunc(h.points, func(p Point) bool { return now.Sub(p.At).Abs() > (HistorySeconds+historyLag)*time.Second })
	return p
}

// bucketsSince returns nil if nothing is new.
func bucketsSince(before, now []uint64) []uint64 {
	change := slices.Clone(now)
	for i := range before {
		change[i] -= before[i]
	}
	if !slices.ContainsFunc(change, func(n uint64) bool { return n > 0 }) {
		return nil
	}
	return change
}

// unsaved returns the pages that have changed. Call saved once they are on the board.
func (h *history) unsaved(gateway string) (notes []fleet.Note, saved func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	added := h.added
	for _, changed := range h.points[max(0, len(h.points)-(added-h.saved)):] {
		name := pageNotes(pageOf(changed.At)) + gateway
		if !slices.ContainsFunc(notes, func(n fleet.Note) bool { return n.Name == name }) {
			points := slices.DeleteFunc(slices.Clone(h.points), func(p Point) bool { return pageOf(p.At) != pageOf(changed.At) })
			value, _ := json.Marshal(page{gateway, points}) // holds only text, numbers and times
			notes = append(notes, fleet.Note{Name: name, Value: string(value)})
		}
	}
	return notes, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.saved = added
	}
}

// History returns the fleet's last seconds, oldest first. It includes the gateways that have stopped meanwhile.
func (r *Roster) History(ctx context.Context, seconds int) History {
	self, now := r.Describe(), r.Now().UTC()
	h := History{Now: now, BoundsMS: self.Traffic.Latency.BoundsMS, Points: make([]Point, seconds)}
	first := now.Unix() - historyLag - int64(seconds) + 1
	for i := range h.Points {
		h.Points[i].At = time.Unix(first+int64(i), 0).UTC()
	}
	var points []Point
	if r.Board != nil {
		var ok bool
		points, ok = r.readHistory(ctx, self.ID, pageOf(h.Points[0].At), pageOf(h.Points[seconds-1].At))
		h.Partial = !ok
	}
	r.history.mu.Lock()
	points = append(points, r.history.points...)
	r.history.mu.Unlock()
	for _, p := range points {
		if i := p.At.Unix() - first; i >= 0 && i < int64(seconds) {
			h.Points[i].add(p)
		}
	}
	return h
}

// readHistory returns the points of the other gateways, which may include older ones.
func (r *Roster) readHistory(ctx context.Context, except string, firstPage, lastPage int64) (points []Point, ok bool) {
	if !r.LedgerUp() {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*boardTimeout)
	defer cancel()
	for number := firstPage; number <= lastPage; number++ {
		pages, err := fleet.ReadNotes[page](ctx, r.Board, pageNotes(number))
		if err != nil {
			return nil, false
		}
		for _, p := range pages {
			if p.Gateway != except {
				points = append(points, p.Points...)
			}
		}
	}
	return points, true
}
