package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
)

// maxPatchSize has room for the longest deny list of addresses.
const maxPatchSize = 512 << 10

// Tuning reads and changes overrides.
type Tuning interface {
	// Settings answers from memory, so also while the ledger is down.
	Settings() *tuning.Settings
	// Override records changes, all or none, and returns once they and all earlier ones are in force on this gateway.
	Override(ctx context.Context, changes ...fleet.Override) error
	// History returns the changes after a sequence number, in order.
	History(ctx context.Context, after int64, limit int) ([]fleet.Override, error)
	KeptIn() KeptIn
}

// KeptIn says how far an override reaches, and how long it lasts.
type KeptIn string

const (
	// InLedger overrides apply to the fleet until they are cleared.
	InLedger KeptIn = "ledger"
	// InMemory overrides apply to one gateway until it stops.
	InMemory KeptIn = "memory"
)

// tuned is the last part of the answer about anything that can be overridden.
type tuned struct {
	Overridden []string `json:"overridden"`
	KeptIn     KeptIn   `json:"kept_in"`
}

func (a *api) tuned(s *tuning.Settings, scope, name string) tuned {
	return tuned{s.Overridden(scope, name), a.Tuning.KeptIn()}
}

// change records what decide asks for, and returns the settings that follow.
func (a *api) change(r *http.Request, decide func(*tuning.Settings) ([]fleet.Override, error)) (*tuning.Settings, error) {
	ctx, cancel := ledgerContext(r)
	defer cancel()
	// The operator's last call may have gone to another gateway, a moment ago.
	if err := a.Tuning.Override(ctx); err != nil {
		return nil, err
	}
	s := a.Tuning.Settings()
	changes, err := decide(s)
	if err != nil || len(changes) == 0 {
		return s, err
	}
	for i := range changes {
		changes[i].Actor = actor(r)
	}
	err = a.Tuning.Override(ctx, changes...)
	return a.Tuning.Settings(), err
}

// patch applies the body, a merge patch in which null gives a setting back to the file.
func (a *api) patch(w http.ResponseWriter, r *http.Request, scope, name string) (*tuning.Settings, error) {
	members, err := readMembers(w, r, tuning.Keys(scope)[0])
	if err != nil {
		return nil, err
	}
	return a.change(r, func(s *tuning.Settings) ([]fleet.Override, error) {
		if !s.Has(scope, name) {
			return nil, notInFile(scope, name)
		}
		return orBadRequest(s.Patch(scope, name, members))
	})
}

func readMembers(w http.ResponseWriter, r *http.Request, example string) (map[string]json.RawMessage, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPatchSize))
	var members map[string]json.RawMessage
	if err != nil || json.Unmarshal(body, &members) != nil || len(members) == 0 {
		return nil, problemf(http.StatusBadRequest, "the body is not a JSON object of at most %dKB with a member in it; send one like {%q: …}", maxPatchSize>>10, example)
	}
	return members, nil
}

func orBadRequest(changes []fleet.Override, err error) ([]fleet.Override, error) {
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "%v", err)
	}
	return changes, nil
}

func notInFile(scope, name string) error {
	p := problemf(http.StatusNotFound, "there is no %s %q; use a name from the config's %[1]ss", scope, name)
	p.lacks = fmt.Sprintf("%s %q", scope, name)
	return p
}

type upstreamAnswer struct {
	Name        string `json:"name"`
	MaxInFlight int    `json:"max_in_flight"`
	Adaptive    bool   `json:"adaptive"`
	tuned
}

type routeAnswer struct {
	Name     string   `json:"name"`
	Upstream string   `json:"upstream"`
	Filters  []string `json:"filters"`
	Shadow   bool     `json:"shadow"`
	// QueueRate is empty on a route that does not queue.
	QueueRate string `json:"queue_rate,omitempty"`
	tuned
}

type modeAnswer struct {
	Mode fleet.Mode `json:"mode"`
	// DBLock is true while an operator forces it.
	DBLock bool `json:"db_lock"`
	tuned
}

func (a *api) patchUpstream(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	s, err := a.patch(w, r, tuning.Upstream, name)
	if err != nil {
		return err
	}
	if s.Upstreams[name] == nil { // a reload came between
		return notInFile(tuning.Upstream, name)
	}
	limit := s.Upstreams[name].MaxInFlight
	adaptive := limit == 0
	if adaptive {
		limit = a.Gateway.Status().Upstreams[name].MaxInFlight
	}
	return writeJSON(w, upstreamAnswer{name, limit, adaptive, a.tuned(s, tuning.Upstream, name)})
}

func (a *api) routes(w http.ResponseWriter, _ *http.Request) error {
	s, routes := a.Tuning.Settings(), []routeAnswer{}
	for _, route := range s.Routes {
		routes = append(routes, a.describeRoute(s, route))
	}
	return writeJSON(w, map[string][]routeAnswer{"routes": routes})
}

func (a *api) patchRoute(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	s, err := a.patch(w, r, tuning.Route, name)
	if err != nil {
		return err
	}
	i := tuning.RouteIndex(s.Config, name)
	if i < 0 { // a reload came between
		return notInFile(tuning.Route, name)
	}
	return writeJSON(w, a.describeRoute(s, s.Routes[i]))
}

func (a *api) describeRoute(s *tuning.Settings, route *config.Route) routeAnswer {
	filters := []string{}
	for _, f := range route.Filters {
		filters = append(filters, strings.TrimSpace(string(f.Kind)+" "+f.Name))
	}
	var rate string
	if queue := tuning.QueueOf(route); queue != nil {
		rate = queue.Rate.String()
	}
	return routeAnswer{route.Name, route.Upstream, filters, route.Shadow, rate, a.tuned(s, tuning.Route, route.Name)}
}

func (a *api) patchMode(w http.ResponseWriter, r *http.Request) error {
	s, err := a.patch(w, r, tuning.Mode, tuning.Fleet)
	if err != nil {
		return err
	}
	return writeJSON(w, modeAnswer{a.Gateway.Status().Mode, s.DBLock, a.tuned(s, tuning.Mode, tuning.Fleet)})
}
