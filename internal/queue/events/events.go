// Package events publishes the journal to a broker: every entry at least once, and each item's in order.
// It knows no kind of broker. Start at Stream.Run.
package events

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// pollEvery is the delay when there is nothing to do. retryAfter is the whole fleet's delay after a failure.
	pollEvery     = 250 * time.Millisecond
	retryAfter    = time.Second
	ledgerTimeout = 2 * time.Second
	// pollShare stretches the delay with the time of a look, which reads a row for every item.
	pollShare = 20
	// A batch is shared evenly by the items that have waited longest.
	maxItems   = 50
	maxEntries = 1000
)

// Ledger is the part of the ledger that a Stream uses.
type Ledger interface {
	Lags(ctx context.Context, reader string, sales []string, limit int) ([]ledger.Lag, error)
	Journal(ctx context.Context, item rules.ItemID, after int64, limit int) ([]rules.Entry, error)
	SaveCursors(ctx context.Context, reader string, cursors []ledger.Cursor) error
	Turn(ctx context.Context, name string, every time.Duration) (bool, error)
	KeepTurn(ctx context.Context, name string, lasts time.Duration) error
}

// Stream is one gateway's part in publishing. Gateways take turns at a batch, so none is a leader.
// Turns only avoid duplicates, and safety does not depend on them: every batch starts at the ledger's cursor, which
// never passes an entry that the broker lacks.
type Stream struct {
	Config    *config.Events
	Publisher broker.Publisher
	// Timeout is the publisher's.
	Timeout time.Duration
	Ledger  Ledger
	Alarms  Alarms
	Log     *zap.Logger

	// failure is that of this gateway's last batch.
	failure error
	alarmed time.Time
	// idleLook is how long the last look took, if it found nothing.
	idleLook time.Duration
}

// Run publishes until ctx ends.
func (s *Stream) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if full := s.step(ctx); !full {
			sleep.For(ctx, max(pollEvery, min(pollShare*s.idleLook, ledgerTimeout)))
		}
	}
}

// step reports whether more is waiting. While the ledger is down it logs nothing, because that has its own alarm.
func (s *Stream) step(ctx context.Context) (more bool) {
	readCtx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	began := time.Now()
	oldest, err := s.Ledger.Lags(readCtx, s.Config.Broker, s.Config.Sales, 1)
	s.idleLook = 0
	if err != nil {
		return false
	}
	s.watchLag(readCtx, oldest)
	if len(oldest) == 0 {
		s.idleLook = time.Since(began)
		return false
	}
	turn := "events " + s.Config.Broker
	if mine, err := s.Ledger.Turn(readCtx, turn, s.turnLength()); err != nil || !mine {
		return false
	}
	more, err = s.publishBatch(ctx)
	var rest time.Duration
	if ctx.Err() == nil {
		s.noteResult(err)
		if err != nil {
			rest = retryAfter
		}
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), ledgerTimeout)
	defer cancel()
	_ = s.Ledger.KeepTurn(ending, turn, rest) // otherwise it runs out
	return more && err == nil
}

// turnLength covers reading a batch, publishing it and saving the cursors.
func (s *Stream) turnLength() time.Duration { return s.Timeout + 2*ledgerTimeout }

func (s *Stream) noteResult(err error) {
	if err != nil && s.failure == nil {
		s.Log.Warn("events could not be published; they wait in the ledger", zap.Error(err))
	}
	s.failure = err
}

func (s *Stream) publishBatch(ctx context.Context) (more bool, err error) {
	entries, more, err := s.read(ctx)
	if err != nil {
		return false, err
	}
	messages := make([]broker.Message, len(entries))
	for i := range entries {
		messages[i] = messageOf(&entries[i])
	}
	results := s.Publisher.Publish(ctx, messages)
	// Saved even at shutdown, or the next start would repeat them.
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), ledgerTimeout)
	defer cancel()
	return more, cmp.Or(s.Ledger.SaveCursors(saving, s.Config.Broker, reached(entries, results)), cmp.Or(results...))
}

// read reads the cursors again, because another gateway may have moved them before this turn began.
func (s *Stream) read(ctx context.Context) (entries []rules.Entry, more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	lags, err := s.Ledger.Lags(ctx, s.Config.Broker, s.Config.Sales, maxItems)
	more = len(lags) == maxItems
	for _, b := range lags {
		share := maxEntries / len(lags)
		some, err := s.Ledger.Journal(ctx, b.Item, b.Seq, share)
		if err != nil && len(entries) == 0 {
			return nil, false, err
		} else if err != nil {
			return entries, true, nil // a slow ledger makes for small batches, not for none
		}
		entries, more = append(entries, some...), more || len(some) == share
	}
	return entries, more, err
}

// reached stops each item's cursor before its first failure, whatever became of the entries after that.
func reached(entries []rules.Entry, results []error) (cursors []ledger.Cursor) {
	stopped := map[rules.ItemID]bool{}
	for i := range entries {
		item, seq := entries[i].Item(), entries[i].Seq
		switch last := len(cursors) - 1; {
		case results[i] != nil || stopped[item]:
			stopped[item] = true
		case last >= 0 && cursors[last].Item == item:
			cursors[last].Seq = seq
		default:
			cursors = append(cursors, ledger.Cursor{Item: item, Seq: seq})
		}
	}
	return cursors
}
