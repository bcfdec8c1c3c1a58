package admin

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/room"
)

// Rooms starts new rounds in the ledger.
type Rooms interface {
	// ResetRooms starts a new round in each room of the sale.
	ResetRooms(ctx context.Context, sale string) error
}

// RoomAnswer is a waiting room's figures, and its settings in force.
type RoomAnswer struct {
	Name string `json:"name"`
	// Sale is empty for a room that has none.
	Sale string `json:"sale,omitempty"`
	room.Status
	Paused      bool   `json:"paused"`
	Rate        string `json:"rate"`
	MaxActive   int    `json:"max_active"`
	PerUnit     int    `json:"per_unit"`
	MinActive   int    `json:"min_active"`
	ClaimWithin string `json:"claim_within"`
	PassFor     string `json:"pass_for"`
	JoinRate    string `json:"join_rate"`
	tuned
}

func (a *api) describeRoom(s *tuning.Settings, status *Status, name string) RoomAnswer {
	r := s.Rooms[name]
	return RoomAnswer{
		Name: name, Sale: r.Sale, Status: status.Rooms[name], Paused: r.Paused, Rate: r.Rate.String(),
		MaxActive: r.MaxActive, PerUnit: r.PerUnit, MinActive: r.MinActive, ClaimWithin: r.ClaimWithin.String(), PassFor: r.PassFor.String(),
		JoinRate: r.JoinRate.String(), tuned: a.tuned(s, tuning.Room, name),
	}
}

// rooms answers from memory, so also while the ledger is down.
func (a *api) rooms(w http.ResponseWriter, _ *http.Request) error {
	s, status, rooms := a.Tuning.Settings(), a.Gateway.Status(), []RoomAnswer{}
	for _, name := range slices.Sorted(maps.Keys(s.Rooms)) {
		rooms = append(rooms, a.describeRoom(s, &status, name))
	}
	return writeJSON(w, map[string][]RoomAnswer{"rooms": rooms})
}

func (a *api) room(w http.ResponseWriter, r *http.Request) error {
	return a.writeRoom(w, a.Tuning.Settings(), r.PathValue("name"))
}

func (a *api) patchRoom(w http.ResponseWriter, r *http.Request) error {
	s, err := a.patch(w, r, tuning.Room, r.PathValue("name"))
	if err != nil {
		return err
	}
	return a.writeRoom(w, s, r.PathValue("name"))
}

func (a *api) writeRoom(w http.ResponseWriter, s *tuning.Settings, name string) error {
	if !s.Has(tuning.Room, name) {
		return notInFile(tuning.Room, name)
	}
	return writeJSON(w, a.describeRoom(s, new(a.Gateway.Status()), name))
}

func exposeRooms(s metrics.Scrape, status *Status) {
	const shared = " Every gateway reports the whole fleet's."
	waiting := s.Gauge("room_waiting", "Visitors who have not been called, including any who have left."+shared, "room")
	letIn := s.Gauge("room_let_in", "Passes that visitors have collected in this round."+shared, "room")
	alive := s.Gauge("room_alive", "Passes that are in use, or that wait for their visitor."+shared, "room")
	bought := s.Gauge("room_bought", "Passes with which an order was placed in this round."+shared, "room")
	for name, r := range status.Rooms {
		waiting(float64(r.Waiting), name)
		letIn(float64(r.LetIn), name)
		alive(float64(r.Alive), name)
		bought(float64(r.Bought), name)
	}
}
