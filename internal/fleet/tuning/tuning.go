// Package tuning lays the operators' overrides over a config, and checks the changes that they ask for.
//
// It does no I/O, and does not know where overrides are kept or who uses the result. Start with Over.
package tuning

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
)

// The scopes. They are stored, so they never change their spelling.
const (
	Sale     = fleet.SaleScope
	Limit    = "limit"
	Upstream = "upstream"
	Route    = "route"
	Room     = "room"
	Mode     = "mode"
)

// Fleet is the one name in the scope Mode.
const Fleet = "fleet"

// Keys lists what can be overridden in a scope.
func Keys(scope string) []string {
	switch scope {
	case Sale:
		return fleet.SaleKeys()
	case Limit:
		return []string{"rate", "burst", "shadow", "exempt", "deny"}
	case Upstream:
		return []string{"max_in_flight"}
	case Route:
		return []string{"shadow", queueRate}
	case Room:
		return []string{"paused", "rate", "max_active", "per_unit", "min_active", "claim_within", "pass_for", "join_rate"}
	case Mode:
		return []string{"db_lock"}
	}
	return nil
}

// Settings are a file with the overrides applied. They are never changed.
type Settings struct {
	// Config is what is in force, and shares with the file whatever no override touches. Its sales are always
	// the file's: ask stock.Service for a sale in force.
	*config.Config
	// DBLock means that an operator has switched the pre-deduction off.
	DBLock bool
	// Overrides are oldest first.
	Overrides []fleet.Override
	// Idle has the overrides that change nothing: the file has no such name, or this version cannot read them.
	Idle map[fleet.Setting]bool

	file *config.Config
}

// Over takes the overrides in force, oldest first.
func Over(file *config.Config, overrides []fleet.Override) *Settings {
	c := *file
	c.Sales, c.Limits, c.Upstreams, c.Routes = maps.Clone(c.Sales), maps.Clone(c.Limits), maps.Clone(c.Upstreams), slices.Clone(c.Routes)
	c.Rooms = maps.Clone(c.Rooms)
	s := &Settings{Config: &c, Overrides: overrides, Idle: map[fleet.Setting]bool{}, file: file}
	bans := map[string][]fleet.Override{}
	for _, o := range overrides {
		if _, isBan := Banned(o.Setting); isBan && s.Has(Limit, o.Name) {
			bans[o.Name] = append(bans[o.Name], o)
		} else if !s.set(o) {
			s.Idle[o.Setting] = true
		}
	}
	for name, ofLimit := range bans {
		s.applyBans(name, ofLimit)
	}
	return s
}

func (s *Settings) set(o fleet.Override) bool {
	switch {
	case !s.Has(o.Scope, o.Name) || !slices.Contains(Keys(o.Scope), o.Key):
		return false
	case o.Scope == Mode:
		return json.Unmarshal(o.Value, &s.DBLock) == nil
	case o.Scope == Room && o.Key == "paused":
		s.own(Room, o.Name)
		return json.Unmarshal(o.Value, &s.Rooms[o.Name].Paused) == nil
	case o.Scope == Sale: // package stock applies it, so it is only checked here
		return new(fleet.SaleSettings).Apply(o) == nil
	}
	part, key := place(s.own(o.Scope, o.Name), o.Key)
	return part != nil && config.Set(part, key, o.Value) == nil
}

// inFile is false for the switches that only an operator has.
func inFile(setting fleet.Setting) bool { return setting.Scope != Mode && setting.Key != "paused" }

// Has reports whether the file has the name in that scope.
func (s *Settings) Has(scope, name string) bool { return section(s.file, scope, name) != nil }

// Overridden lists the keys that have an override.
func (s *Settings) Overridden(scope, name string) []string {
	return slices.DeleteFunc(Keys(scope), func(key string) bool { return len(s.Clearing(fleet.Setting{Scope: scope, Name: name, Key: key})) == 0 })
}

// FileValue is the value that an override hides, or nil if there is none.
func (s *Settings) FileValue(setting fleet.Setting) json.RawMessage {
	if s.Idle[setting] || !s.Has(setting.Scope, setting.Name) || !inFile(setting) {
		return nil
	}
	if client, isBan := Banned(setting); isBan {
		return boolean(slices.Contains(s.file.Limits[setting.Name].Deny.Values, client))
	}
	part, key := place(section(s.file, setting.Scope, setting.Name), setting.Key)
	if part == nil {
		return nil
	}
	value, _ := config.Get(part, key) // nil if it cannot be shown
	return value
}

func boolean(b bool) json.RawMessage {
	value, _ := json.Marshal(b)
	return value
}
