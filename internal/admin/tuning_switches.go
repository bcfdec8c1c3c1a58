package admin

import (
	"net/http"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
)

type upstreamAnswer struct {
	Name        string `json:"name"`
	MaxInFlight int    `json:"max_in_flight"`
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
	return writeJSON(w, upstreamAnswer{name, s.Upstreams[name].MaxInFlight, a.tuned(s, tuning.Upstream, name)})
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
