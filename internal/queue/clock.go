package queue

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/stockgate/stockgate/internal/fleet"
)

const (
	// clockLasts is how long the ledger keeps a clock. If the note is lost, orders start to age afresh.
	clockLasts = 30 * 24 * time.Hour
	// seam is the longest hole between two spans that is taken for jitter, and filled.
	seam = 200 * time.Millisecond
	// maxSpans bounds the note. Beyond it, the shortest span is forgotten.
	maxSpans = 64
)

// clock is the time that counts towards max_age: the spans of the ledger's time, oldest first, for which some gateway
// has seen that the route's orders could leave. A gateway vouches only for time that has passed on its own monotonic
// clock. So an outage of the shop or of all gateways is in no span, and neither is a jump of the ledger's clock.
//
// The fleet keeps each route's clock in a note. If two gateways write it at once, a span can only be lost, so no order
// expires early.
type clock []span

// span is a start and an end in Unix milliseconds.
type span [2]int64

func (s span) length() int64 { return s[1] - s[0] }

// advance adds the time that ran until now, and keeps only what lies between the oldest order and now.
func (c clock) advance(oldest, now time.Time, ran time.Duration) clock {
	all := append(slices.Clone(c), span{now.Add(-ran).UnixMilli(), now.UnixMilli()})
	slices.SortFunc(all, func(a, b span) int { return slices.Compare(a[:], b[:]) })
	var next clock
	for _, s := range all {
		s = span{max(s[0], oldest.UnixMilli()), min(s[1], now.UnixMilli())}
		switch last := len(next) - 1; {
		case s.length() <= 0:
		case last >= 0 && s[0]-next[last][1] <= seam.Milliseconds():
			next[last][1] = max(next[last][1], s[1])
		default:
			next = append(next, s)
		}
	}
	if len(next) > maxSpans {
		closed := next[:len(next)-1] // the last may still grow
		shortest := slices.Index(closed, slices.MinFunc(closed, func(a, b span) int { return int(a.length() - b.length()) }))
		next = slices.Delete(next, shortest, shortest+1)
	}
	return next
}

// since is the age of an order that was queued at that time.
func (c clock) since(queued time.Time) time.Duration {
	var ms int64
	for _, s := range c {
		ms += max(0, s[1]-max(s[0], queued.UnixMilli()))
	}
	return time.Duration(ms) * time.Millisecond
}

// advanceClock reads a route's clock, advances it, and returns it with the ledger's time.
func advanceClock(ctx context.Context, l Ledger, route string, oldest time.Time, ran time.Duration) (clock, time.Time, error) {
	name := "queue clock " + strconv.Quote(route) // the quotes keep one route's name from being a prefix of another's
	stored, err := fleet.ReadNotes[clock](ctx, l, name)
	if err != nil {
		return nil, time.Time{}, err
	}
	_, now, err := l.Booked(ctx, route) // for the time itself, since a gateway's estimate of it follows a jump late
	if err != nil {
		return nil, time.Time{}, err
	}
	before := slices.Concat(stored...)
	c := before.advance(oldest, now, ran)
	if !slices.Equal(c, before) {
		value, _ := json.Marshal(c)
		err = l.Post(ctx, fleet.Note{Name: name, Value: string(value)}, clockLasts)
	}
	return c, now, err
}
