package admin

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
)

// limitAnswer is a limit as it is in force.
type limitAnswer struct {
	Name   string   `json:"name"`
	By     string   `json:"by"`
	Rate   string   `json:"rate"`
	Burst  int      `json:"burst"`
	Shadow bool     `json:"shadow"`
	Shared bool     `json:"shared"`
	Exempt []string `json:"exempt"`
	Deny   []string `json:"deny"`
	// EnforcedOn has the routes on which the limit and its bans refuse. On those of ShadowedOn they only count.
	EnforcedOn []string `json:"enforced_on"`
	ShadowedOn []string `json:"shadowed_on"`
	tuned
}

func (a *api) limits(w http.ResponseWriter, _ *http.Request) error {
	s, limits := a.Tuning.Settings(), []limitAnswer{}
	for _, name := range slices.Sorted(maps.Keys(s.Limits)) {
		limits = append(limits, a.describeLimit(s, name))
	}
	return writeJSON(w, map[string][]limitAnswer{"limits": limits})
}

func (a *api) limit(w http.ResponseWriter, r *http.Request) error {
	s, name := a.Tuning.Settings(), r.PathValue("name")
	if s.Limits[name] == nil {
		return notInFile(tuning.Limit, name)
	}
	return writeJSON(w, a.describeLimit(s, name))
}

func (a *api) patchLimit(w http.ResponseWriter, r *http.Request) error {
	if _, err := a.patch(w, r, tuning.Limit, r.PathValue("name")); err != nil {
		return err
	}
	return a.limit(w, r)
}

func (a *api) ban(w http.ResponseWriter, r *http.Request) error {
	members, err := readMembers(w, r, "client")
	if err != nil {
		return err
	}
	var client string
	if len(members) != 1 || json.Unmarshal(members["client"], &client) != nil || client == "" {
		return problemf(http.StatusBadRequest, `the body does not name one client, as text; send one like {"client": "203.0.113.7"}`)
	}
	return a.setBan(w, r, client, true)
}

func (a *api) unban(w http.ResponseWriter, r *http.Request) error {
	return a.setBan(w, r, r.PathValue("client"), false)
}

func (a *api) setBan(w http.ResponseWriter, r *http.Request, client string, banned bool) error {
	name := r.PathValue("name")
	_, err := a.change(r, func(s *tuning.Settings) ([]fleet.Override, error) {
		switch {
		case s.Limits[name] == nil:
			return nil, notInFile(tuning.Limit, name)
		case !banned && !slices.Contains(s.Limits[name].Deny.Values, client):
			return nil, problemf(http.StatusNotFound, "%.255q is not on the deny list of limit %q; name an entry as the list has it", client, name)
		}
		return orBadRequest(s.Ban(name, client, banned))
	})
	if err != nil {
		return err
	}
	return a.limit(w, r)
}

func (a *api) describeLimit(s *tuning.Settings, name string) limitAnswer {
	l := s.Limits[name]
	enforced, shadowed := s.RoutesOf(name)
	return limitAnswer{
		Name: name, By: describeBy(l.By), Rate: l.Rate.String(), Burst: l.Burst, Shadow: l.Shadow, Shared: l.Shared,
		Exempt: append([]string{}, l.Exempt.Values...), Deny: append([]string{}, l.Deny.Values...), tuned: a.tuned(s, tuning.Limit, name),
		EnforcedOn: enforced, ShadowedOn: shadowed,
	}
}

func describeBy(by config.By) string {
	if by.All {
		return "all"
	}
	var sources []string
	for _, source := range by.Sources {
		sources = append(sources, source.From.String())
	}
	return strings.Join(sources, ", ")
}
