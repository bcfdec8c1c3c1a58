// Package roster lets any gateway speak for the whole fleet: which gateways run, how each is doing, and their traffic.
//
// Each gateway keeps notes about itself on the ledger's board, and reads those of the others, so gateways never call each
// other. Start with Roster. history.go has the traffic of the last minutes, and orders.go the alarms that come from it.
package roster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	memberNotes = "gateway "
	// heartbeat is how often a gateway writes its note while nothing changes.
	heartbeat = 3 * time.Second
	lostAfter = 10 * time.Second
	// notesLast is how long a lost gateway is remembered.
	notesLast = time.Hour
	// boardTimeout keeps a hung ledger from holding up the shutdown.
	boardTimeout = time.Second
)

// These say why Forget did nothing.
var (
	ErrNoMember = errors.New("no such gateway")
	ErrRunning  = errors.New("the gateway is running")
)

// Board is the part of the ledger that a roster uses.
type Board interface {
	fleet.NoteBoard
	// PostAll is Post for several notes in one commit.
	PostAll(ctx context.Context, notes []fleet.Note, lasts time.Duration) error
}

// Parts are what a Roster needs.
type Parts struct {
	// Describe gives this gateway as it is now, with all the alarms that it shows. The roster sets SeenAt and Health.
	Describe func() Member
	// Now is the ledger's clock.
	Now func() time.Time
	// Board and LedgerUp are nil on a gateway without a ledger, which knows only itself.
	Board    Board
	LedgerUp func() bool
	Log      *zap.Logger
}

// Roster is one gateway's view of the fleet.
type Roster struct {
	Parts
	history history
	orders  orderWatch
	// others is as last read from the board.
	others atomic.Pointer[[]Member]

	// Only Run uses the rest. posted is this gateway's last note, without its time.
	posted   string
	postedAt time.Time
	// steadySince and steadyUntil bound the time in which every exchange with the board has worked.
	steadySince, steadyUntil time.Time
}

// New returns a roster that touches nothing until Run.
func New(parts Parts) *Roster {
	r := &Roster{Parts: parts}
	r.history.began = parts.Now()
	r.others.Store(&[]Member{})
	return r
}

// Run keeps this gateway on the board, and takes it off when ctx ends.
func (r *Roster) Run(ctx context.Context) {
	sampled := make(chan struct{}, 1)
	sampled <- struct{}{}
	var sampling sync.WaitGroup
	sampling.Go(func() { // by itself, so that a slow ledger does not distort the history
		defer close(sampled)
		sleep.EachSecond(ctx, r.Now, func() {
			if r.sample(); len(sampled) == 0 {
				sampled <- struct{}{}
			}
		})
	})
	for range sampled {
		r.withBoard(r.exchange)
	}
	sampling.Wait()
	r.sample()
	r.withBoard(r.leave)
}

func (r *Roster) sample() {
	self, now := r.Describe(), r.Now()
	r.orders.note(r.history.sample(self.Traffic.Report, now), &self, now)
}

// withBoard never cancels a write at the shutdown, because that could still commit after the gateway has left.
func (r *Roster) withBoard(work func(context.Context) error) {
	if r.Board == nil {
		return
	}
	if !r.LedgerUp() {
		r.steadyUntil = time.Time{}
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), boardTimeout)
	defer cancel()
	if err := work(ctx); err != nil {
		r.steadyUntil = time.Time{}
		r.Log.Debug("could not exchange news with the fleet", zap.Error(err)) // an outage has its own alarm
	}
}

func (r *Roster) exchange(ctx context.Context) error {
	self := r.self()
	if err := r.post(ctx, self); err != nil {
		return err
	}
	others, err := r.read(ctx, self.ID)
	if err != nil {
		return err
	}
	now := r.Now()
	if now.Sub(r.steadyUntil).Abs() > lostAfter/2 {
		r.steadySince = now
	}
	r.steadyUntil = now
	defer func() { r.others.Store(&others) }()
	for i := len(others) - 1; i >= 0 && err == nil; i-- {
		switch m := &others[i]; {
		case self.replaces(m) && m.SeenAt.Before(now.Add(-time.Since(self.StartedAt))):
			err = r.Board.Post(ctx, noteOf(*m), 0)
			others = slices.Delete(others, i, i+1)
		// After an outage everybody has been silent, so each gets its time to speak again.
		case m.Health != Lost && m.isSilent(now) && now.Sub(r.steadySince) >= lostAfter:
			m.Health = Lost
			err = r.Board.Post(ctx, noteOf(*m), notesLast)
		}
	}
	return err
}

// post writes this gateway's note if it has changed or is due, with the history that is new.
func (r *Roster) post(ctx context.Context, self Member) error {
	note := noteOf(self)
	self.SeenAt = time.Time{}
	content := noteOf(self).Value
	notes, saved := r.history.unsaved(self.ID)
	if content == r.posted && len(notes) == 0 && time.Since(r.postedAt) < heartbeat-time.Second/2 {
		return nil
	}
	if err := r.Board.PostAll(ctx, append(notes, note), notesLast); err != nil {
		return err
	}
	saved()
	r.posted, r.postedAt = content, time.Now()
	return nil
}

func (r *Roster) leave(ctx context.Context) error {
	self := r.self()
	if err := r.Board.Post(ctx, noteOf(self), 0); err != nil {
		return err
	}
	if notes, _ := r.history.unsaved(self.ID); len(notes) > 0 {
		return r.Board.PostAll(ctx, notes, notesLast)
	}
	return nil
}

func noteOf(m Member) fleet.Note {
	m.This = false
	value, _ := json.Marshal(m) // holds only text, numbers and times
	return fleet.Note{Name: memberNotes + m.ID, Value: string(value)}
}

func (r *Roster) self() Member {
	m := r.Describe()
	m.This, m.SeenAt = true, r.Now().UTC()
	m.summarize()
	return m
}

func (r *Roster) read(ctx context.Context, except string) ([]Member, error) {
	if r.Board == nil {
		return nil, nil
	}
	members, err := fleet.ReadNotes[Member](ctx, r.Board, memberNotes)
	return slices.DeleteFunc(members, func(m Member) bool { return m.ID == except }), err
}

// Members answers from memory, and includes the gateways that are lost. The oldest comes first.
func (r *Roster) Members() []Member { return list(r.self(), *r.others.Load()) }

// Running reads the board, and leaves out the gateways that are silent.
func (r *Roster) Running(ctx context.Context) ([]Member, error) {
	self := r.self()
	others, err := r.read(ctx, self.ID)
	return list(self, slices.DeleteFunc(others, func(m Member) bool { return m.isSilent(self.SeenAt) })), err
}

func list(self Member, others []Member) []Member {
	all := append([]Member{self}, others...)
	for i := range others {
		m := &all[i+1]
		if m.Health == "" || m.Health != Lost && m.isSilent(self.SeenAt) {
			m.Health = Unknown
		}
		if m.Health == Lost || m.Health == Unknown { // what it last said may no longer be true
			m.Alarms, m.Upstreams, m.Traffic.Busiest = []fleet.Alarm{}, nil, []metrics.Client{}
		}
		if m.Address == "" {
			m.Traffic.Add(metrics.Report{}) // scripts loop over its parts, so never null
		}
	}
	slices.SortStableFunc(all, func(a, b Member) int { return a.StartedAt.Compare(b.StartedAt) })
	return all
}

// Forget takes a silent gateway off the board, which ends its alarm. If it runs after all, it lists itself again.
func (r *Roster) Forget(ctx context.Context, id string) error {
	self := r.self()
	others, err := r.read(ctx, self.ID)
	i := slices.IndexFunc(others, func(m Member) bool { return m.ID == id })
	switch {
	case err != nil:
		return err
	case id == self.ID, i >= 0 && !others[i].isSilent(self.SeenAt):
		return ErrRunning
	case i < 0:
		return ErrNoMember
	}
	if err := r.Board.Post(ctx, noteOf(others[i]), 0); err != nil {
		return err
	}
	others = slices.Delete(others, i, i+1)
	r.others.Store(&others)
	return nil
}

// Alarms answers from memory. It has the lost gateways, and what is wrong with this gateway's orders.
func (r *Roster) Alarms() []fleet.Alarm {
	alarms := r.orders.alarms()
	for _, m := range *r.others.Load() {
		if m.Health == Lost {
			alarms = append(alarms, m.lostAlarm())
		}
	}
	return alarms
}
