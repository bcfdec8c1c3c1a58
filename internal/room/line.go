// Package room keeps the line of a waiting room: who joined, the draw, who is called, and whom each pass serves.
//
// The ledger decides all of that, in a group commit of the room's own. A gateway keeps one row of it in memory, the
// Round, and answers everyone who is still waiting from that row and the visitor's signed Token.
//
// The package knows no HTTP or SQL. Start with Line, then read decide.go for the rules and writer.go for the commit.
package room

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	// followEvery is how often a gateway reads the round, and moves the line on if it can.
	followEvery = 250 * time.Millisecond
	// A room without a sale never starts a new round, so its rows are deleted once they are pruneAfter old.
	pruneAfter = 7 * 24 * time.Hour
	pruneEvery = time.Hour
)

// Line is one gateway's part in one room. It is safe for concurrent use, and outlives reloads.
type Line struct {
	stock   Stock
	writer  *writer
	outlook atomic.Pointer[Outlook]
}

// NewLine does no I/O.
func NewLine(name string, settings *config.Room, ledger Ledger, from Stock, log *zap.Logger) *Line {
	l := &Line{stock: from}
	l.writer = newWriter(name, ledger, from, &l.outlook, log)
	l.Configure(settings)
	return l
}

// Configure puts new settings in force.
func (l *Line) Configure(settings *config.Room) { l.outlook.Store(newOutlook(settings, l.stock)) }

// Run follows the ledger and moves the line on, until ctx ends.
func (l *Line) Run(ctx context.Context) {
	for running := true; running; running = sleep.For(ctx, followEvery) {
		l.Follow(ctx)
	}
}

// Prune keeps the ledger's tables from growing for ever under a room that has no sale. It returns when ctx ends.
func (l *Line) Prune(ctx context.Context) {
	w := l.writer
	for sleep.For(ctx, pruneEvery/10) {
		if l.outlook.Load().Sale != "" || !l.stock.Up() {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, pruneEvery)
		mine, err := w.ledger.Turn(limited, "prune room "+w.name, pruneEvery)
		if mine {
			err = w.ledger.PruneRoom(limited, w.name, l.stock.Now().Add(-pruneAfter))
		}
		cancel()
		if err != nil && ctx.Err() == nil {
			w.log.Warn("could not delete a waiting room's old places and passes; the next try is in an hour", zap.String("room", w.name), zap.Error(err))
		}
	}
}

// Follow is one step of Run.
func (l *Line) Follow(ctx context.Context) {
	old := l.outlook.Load()
	l.outlook.CompareAndSwap(old, newOutlook(old.Room, l.stock)) // it gives way to a Configure that runs at the same time
	l.writer.follow(ctx)
}

// Outside is the standing of a visitor who has no place. Its state is empty unless there is nothing to wait for.
func (l *Line) Outside() Standing {
	o, now := l.outlook.Load(), l.stock.Now()
	return Standing{State: o.Closed(now), Wait: max(o.Starts.Sub(now), 0), Outlook: o, view: l.writer.view.Load()}
}

// Ready fails while it is certain that nobody can join.
func (l *Line) Ready() error {
	if !l.stock.Up() {
		return errLedgerDown
	}
	return nil
}

// Join gives a visitor a place. Who is empty in a room without by. Otherwise the visitor gets the place that who
// already has, unless its pass has expired.
func (l *Line) Join(who string) (Standing, error) {
	s, err := l.join(who, 0)
	if err == nil && s.State == Expired {
		return l.join(who, s.Token.Number)
	}
	return s, err
}

func (l *Line) join(who string, replaces int64) (Standing, error) {
	j := &job{action: join, who: who, replaces: replaces}
	if err := l.writer.do(j); err != nil {
		return Standing{}, err
	}
	return l.Look(Token{Round: j.round, Number: j.number})
}

// Look says where a token stands. For a visitor who has been called, it collects the pass from the ledger.
// It returns ErrNoPlace for a token of another round, and any other error if it cannot tell.
func (l *Line) Look(t Token) (Standing, error) {
	s, isCalled, err := l.peek(t)
	if errors.Is(err, errUnread) {
		if err = l.writer.do(&job{action: refresh}); err == nil {
			s, isCalled, err = l.peek(t)
		} else if t.Expires > l.stock.Now().UnixMilli() { // a pass stays good while the ledger is down
			s, _ = stand(nil, l.outlook.Load(), t, l.stock.Now())
			return s, nil
		}
	}
	if err != nil || !isCalled {
		return s, err
	}
	switch err := l.writer.do(&job{action: come, round: t.Round, number: t.Number, position: s.Position}); {
	case errors.Is(err, ErrNoPlace):
		return Standing{}, err
	case err != nil && !errors.Is(err, ErrExpired): // the place stays good, and the next poll tries again
		return s, nil
	}
	s, _, err = l.peek(t)
	return s, err
}

// errUnread means that a token may be newer than what this gateway has read.
var errUnread = errors.New("this gateway has not read the room from the ledger yet")

func (l *Line) peek(t Token) (s Standing, isCalled bool, err error) {
	v := l.writer.view.Load()
	switch {
	case v == nil, t.Round > v.Opened && t.Round > v.readAt-commitTimeout.Milliseconds(), t.Round == v.Opened && t.Expires > 0 && !v.Drawn:
		return s, false, errUnread
	case t.Round != v.Opened:
		return s, false, ErrNoPlace
	}
	s, isCalled = stand(v, l.outlook.Load(), t, l.stock.Now())
	return s, isCalled, nil
}

// MayEnter reports whether the token is a pass, or has been called. It does no I/O and changes nothing.
func (l *Line) MayEnter(t Token) bool {
	s, isCalled, err := l.peek(t)
	if errors.Is(err, errUnread) {
		return t.Expires > l.stock.Now().UnixMilli()
	}
	return s.HasPass || isCalled && t.Expires == 0
}

// Reserve gives a pass to a buyer in the ledger, before the buyer's order may take a hold. So two buyers can never both
// win with one pass. If the order then takes no hold, the caller calls giveBack once, and another buyer may have the pass.
// If that call or the gateway fails, the pass stays with this buyer.
func (l *Line) Reserve(s *Standing, buyer string) (giveBack func(), err error) {
	if s.Position == 0 {
		return nil, errUnread
	}
	switch p := s.view.known.get(s.Position); {
	case p.State == Used && p.Buyer == buyer:
		return func() {}, nil
	case p.Uses > 0 && p.Buyer != buyer && (p.State == Used || l.stock.Now().UnixMilli() < p.readAt+recheckAfter):
		return nil, ErrOtherBuyer
	}
	round, position := s.Token.Round, s.Position
	err = l.writer.do(&job{action: reserve, round: round, position: position, buyer: buyer})
	return func() { _ = l.writer.do(&job{action: release, round: round, position: position}) }, err
}

// Status has a room's figures. They are the whole fleet's, in the current round.
type Status struct {
	// Round is 0 until this gateway has read the ledger.
	Round int64 `json:"round"`
	// State is early, open, paused, sold_out or ended.
	State  string `json:"state"`
	Joined int64  `json:"joined"`
	// Waiting counts those who have not been called, including any who have left.
	Waiting int64 `json:"waiting"`
	LetIn   int64 `json:"let_in"`
	// Alive counts the passes that count against Limit: those in use, and those that wait for their visitor.
	Alive  int64 `json:"alive"`
	Limit  int64 `json:"limit"`
	Bought int64 `json:"bought"`
	// SeedHash is public from the start of a round, and Seed from its draw.
	SeedHash string `json:"seed_hash,omitempty"`
	Seed     string `json:"seed,omitempty"`
}

// Status answers from memory.
func (l *Line) Status() Status {
	s, now := l.Outside(), l.stock.Now()
	o, proof := s.Outlook, s.Proof()
	status := Status{State: "open", Limit: o.limit(o.available, now), SeedHash: proof.SeedHash, Seed: proof.Seed}
	switch {
	case s.State != "":
		status.State = string(s.State)
	case o.Delay == Paused:
		status.State = string(Paused)
	case o.early(now):
		status.State = string(Early)
	}
	if v := s.view; v != nil {
		status.Round, status.Joined, status.Waiting = v.Number, v.Joined, v.Waiting()
		status.LetIn, status.Alive, status.Bought = v.LetIn, v.alive, v.Bought
	}
	return status
}

// Problem is why the ledger has refused the room's work lately, or nil.
func (l *Line) Problem() error { return l.writer.problem() }
