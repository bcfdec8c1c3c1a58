package room

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/room"
)

// doors has one for each room, by name.
type doors map[string]*door

// NewSpec describes the filter room, with its endpoint.
func NewSpec(parts *chain.Parts) (chain.Spec, error) {
	all := doors{}
	spec := chain.Spec{
		Kinds: []config.FilterKind{config.RoomFilter},
		Build: func(f config.Filter, route *config.Route) chain.Step {
			return chain.Step{Filter: newFilter(all[f.Name], route, parts)}
		},
		Link: all.link, Tune: all.tune, Status: all.status, Alarms: all.alarms,
	}
	for name := range parts.Config.Rooms {
		all[name] = newDoor(name, parts)
		spec.Workers = append(spec.Workers, all[name].line.Run, all[name].line.Prune)
	}
	if len(all) > 0 {
		spec.NeedsSecret = true
		spec.Endpoints = map[string]chain.Endpoint{section: all.serve}
	}
	return spec, nil
}

func (all doors) serve(r *request.Request, name string) refusal.Refusal {
	if d := all[name]; d != nil {
		return d.serve(r)
	}
	return refusal.New(refusal.NoRoute, "There is no waiting room of this name.")
}

func (all doors) link(specs []chain.Spec) {
	for name, d := range all {
		if captcha := d.config.Captcha; captcha != "" {
			d.captcha = chain.NewGuard(&config.Route{Name: "(room " + name + ")", Filters: []config.Filter{{Kind: config.CaptchaFilter, Name: captcha}}}, specs)
		}
	}
}

func (all doors) tune(s *tuning.Settings) {
	for name, d := range all {
		settings := s.Rooms[name]
		d.line.Configure(settings)
		d.joins.Tune(settings.JoinRate.PerSecond(), burstOf(settings.JoinRate))
	}
}

func (all doors) status(s *admin.Status) {
	s.Rooms = make(map[string]room.Status, len(all))
	for name, d := range all {
		s.Rooms[name] = d.line.Status()
	}
}

// alarms gives one alarm for all the rooms whose commits keep failing.
func (all doors) alarms() []fleet.Alarm {
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := all[name].line.Problem(); err != nil {
			problems = append(problems, fmt.Sprintf("Nobody can join or is called in the room %s, because the ledger keeps failing: %v.", name, err))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return []fleet.Alarm{{Kind: "room_failing", Message: strings.Join(problems, " ")}}
}
