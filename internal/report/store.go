package report

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stockgate/stockgate/internal/report/tally"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	// maxWriters bounds the gateways that a stored tally remembers.
	maxWriters = 256
	// collisionWait is the longest wait after another gateway has written first.
	collisionWait = 50 * time.Millisecond
)

// stored is a sale's tally for the whole fleet, as the ledger has it. Its Since is the sale's last reset.
type stored struct {
	tally.Tally
	// Writers has the last part that each gateway has added. If the reply to a write is lost, the retry then adds nothing twice.
	Writers map[string]written `json:"writers"`
}

type written struct {
	Part int64 `json:"part"`
	// At is in seconds.
	At int64 `json:"at"`
}

// part is what one gateway counted for one sale, usually in one second. Parts are numbered from 1.
type part struct {
	*tally.Tally
	number int64
}

func (s *stored) add(gateway string, parts []part, now time.Time) {
	for _, p := range parts {
		if p.number > s.Writers[gateway].Part && !p.Since.Before(s.Since) {
			s.Add(p.Tally)
			s.Writers[gateway] = written{p.number, now.Unix()}
		}
	}
	if len(s.Writers) > maxWriters {
		oldest := gateway
		for id, w := range s.Writers {
			if w.At < s.Writers[oldest].At || oldest == gateway {
				oldest = id
			}
		}
		delete(s.Writers, oldest)
	}
}

// load gives version 0 for a sale that has no tally yet.
func load(ctx context.Context, l Ledger, sale string) (s *stored, version int64, err error) {
	s = &stored{Tally: *tally.New(time.Time{}), Writers: map[string]written{}}
	text, version, err := l.Tally(ctx, sale)
	if err != nil || version == 0 {
		return s, 0, err
	}
	if err := json.Unmarshal([]byte(text), s); err != nil || s.Timeline.Step < 1 || s.Timeline.Points == nil || s.Items == nil || s.Refusals == nil || s.Writers == nil {
		return nil, 0, fmt.Errorf("the row of sale %q in stockgate_tallies is damaged; delete it to count again from now", sale)
	}
	return s, version, nil
}

// update changes a sale's tally by compare-and-swap. It holds no lock, so a gateway that freezes delays no other.
func update(ctx context.Context, l Ledger, sale string, change func(*stored)) error {
	for {
		s, version, err := load(ctx, l, sale)
		if err != nil {
			return err
		}
		change(s)
		text, _ := json.Marshal(s) // holds only text, numbers and times
		if swapped, err := l.SwapTally(ctx, sale, version, string(text)); swapped || err != nil {
			return err
		}
		if !sleep.For(ctx, rand.N(collisionWait)) {
			return ctx.Err()
		}
	}
}
