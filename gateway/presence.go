package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/fleet"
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

// identity tells this run of a gateway from the others in its fleet.
type identity struct {
	id, host string
	started  time.Time
}

func newIdentity() identity {
	host, _ := os.Hostname() // the id alone will do
	return identity{id: strings.ToLower(rand.Text()[:8]), host: host, started: time.Now()}
}

func (g *Gateway) presence() admin.Presence {
	return admin.Presence{
		ID: g.self.id, Host: g.self.host, Version: version.String(), Mode: g.stores.mode(),
		StartedAt: g.self.started.UTC(), SeenAt: time.Now().UTC(),
	}
}

// announce keeps a note of this gateway in the ledger, until stop takes it down.
func (g *Gateway) announce() (stop func()) {
	if g.stores.keeper == nil {
		return func() {}
	}
	return background(context.Background(), func(ctx context.Context) {
		for staying := true; staying; staying = sleep.For(ctx, presenceEvery) {
			g.postPresence(presenceLasts)
		}
		g.postPresence(0)
	})
}

func (g *Gateway) postPresence(lasts time.Duration) {
	if !g.stores.keeper.Up() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), presenceTimeout)
	defer cancel()
	value, _ := json.Marshal(g.presence())
	if err := g.stores.ledger.Post(ctx, fleet.Note{Name: presenceNotes + g.self.id, Value: string(value)}, lasts); err != nil {
		g.log.Debug("could not tell the fleet of this gateway", zap.Error(err)) // an outage has its own alarm
	}
}

// Gateways lists this gateway as it is now, and the others as they last said, the oldest first.
func (v adminView) Gateways(ctx context.Context) ([]admin.Presence, error) {
	this := v.g.presence()
	this.This = true
	all := []admin.Presence{this}
	if v.g.stores.keeper == nil {
		return all, nil
	}
	notes, err := v.g.stores.ledger.Notes(ctx, presenceNotes)
	for _, note := range notes {
		var other admin.Presence
		if json.Unmarshal([]byte(note.Value), &other) == nil && other.ID != this.ID {
			all = append(all, other)
		}
	}
	slices.SortStableFunc(all, func(a, b admin.Presence) int { return a.StartedAt.Compare(b.StartedAt) })
	return all, err
}
