package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/version"
)

const (
	presenceNotes = "gateway "
	presenceEvery = 5 * time.Second
	// presenceLasts is how long a gateway that died is still listed.
	presenceLasts = 3 * presenceEvery
	// presenceTimeout keeps a hung ledger from holding up the shutdown.
	presenceTimeout = time.Second
)

// Self tells this run of a gateway from the others in its fleet.
type Self struct {
	ID, Host string
	Started  time.Time
}

// NewSelf gives a gateway that starts now a random id.
func NewSelf() Self {
	host, _ := os.Hostname() // without a host name, the id is enough
	return Self{ID: strings.ToLower(rand.Text()[:8]), Host: host, Started: time.Now()}
}

// Mode says whether Redis is turning losers away before they reach the ledger.
type Mode string

// The modes.
const (
	RedisMode  Mode = "redis"
	DBLockMode Mode = "db_lock"
)

// Presence is what a gateway tells the fleet about itself.
type Presence struct {
	ID        string    `json:"id"`
	Host      string    `json:"host"`
	Version   string    `json:"version"`
	Mode      Mode      `json:"mode"`
	StartedAt time.Time `json:"started_at"`
	SeenAt    time.Time `json:"seen_at"`
	// This marks the gateway that answered.
	This bool `json:"this"`
}

// Roster lists the running gateways. Each gateway keeps a note about itself on the board.
type Roster struct {
	Self Self
	Mode func() Mode
	// Board and LedgerUp are nil on a gateway without a ledger, which lists only itself.
	Board    NoteBoard
	LedgerUp func() bool
	Log      *zap.Logger
}

// Announce keeps this gateway's note on the board, and removes it when ctx ends.
func (r Roster) Announce(ctx context.Context) {
	if r.Board == nil {
		return
	}
	for running := true; running; running = sleep.For(ctx, presenceEvery) {
		r.post(presenceLasts)
	}
	r.post(0)
}

func (r Roster) post(lasts time.Duration) {
	if !r.LedgerUp() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), presenceTimeout)
	defer cancel()
	value, _ := json.Marshal(r.presence())
	if err := r.Board.Post(ctx, Note{Name: presenceNotes + r.Self.ID, Value: string(value)}, lasts); err != nil {
		r.Log.Debug("could not announce this gateway to the fleet", zap.Error(err)) // an outage has its own alarm
	}
}

// List gives this gateway as it is now, and the others as they last announced themselves. The oldest comes first.
func (r Roster) List(ctx context.Context) ([]Presence, error) {
	this := r.presence()
	this.This = true
	all := []Presence{this}
	if r.Board == nil {
		return all, nil
	}
	others, err := ReadNotes[Presence](ctx, r.Board, presenceNotes)
	all = append(all, slices.DeleteFunc(others, func(p Presence) bool { return p.ID == this.ID })...)
	slices.SortStableFunc(all, func(a, b Presence) int { return a.StartedAt.Compare(b.StartedAt) })
	return all, err
}

func (r Roster) presence() Presence {
	return Presence{
		ID: r.Self.ID, Host: r.Self.Host, Version: version.String(), Mode: r.Mode(),
		StartedAt: r.Self.Started.UTC(), SeenAt: time.Now().UTC(),
	}
}
