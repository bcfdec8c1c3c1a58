package tuning

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
)

// Patch turns the members of a merge patch into changes, for a name that the file has.
// An error is the caller's mistake, and says how to fix it.
func (s *Settings) Patch(scope, name string, members map[string]json.RawMessage) ([]fleet.Override, error) {
	var changes []fleet.Override
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(Keys(scope), key) {
			return nil, fmt.Errorf("%.64q is not a setting that can be changed here; use %s", key, strings.Join(Keys(scope), ", "))
		}
		setting := fleet.Setting{Scope: scope, Name: name, Key: key}
		value, err := s.read(setting, members[key])
		if err != nil {
			return nil, err
		}
		// After a reload the name may be another route's, and shadow would then switch off that route's filters.
		if scope == Route && value != nil && name == config.DefaultRouteName(RouteIndex(s.Config, name)) {
			return nil, fmt.Errorf("route %q is named only by its place, which a reload can give to another; give it a name in the file first", name)
		}
		cleared := s.Clearing(setting)
		if value != nil { // a whole list still takes the place of single bans
			cleared = slices.DeleteFunc(cleared, func(o fleet.Override) bool { return o.Setting == setting })
			cleared = append(cleared, fleet.Override{Setting: setting, Value: value})
		}
		changes = append(changes, cleared...)
	}
	if scope == Sale {
		return changes, s.after(changes).checkSale(name, members)
	}
	return changes, nil
}

// Clearing gives the changes that hand a setting back to the file: none if it is not overridden.
func (s *Settings) Clearing(setting fleet.Setting) []fleet.Override {
	var changes []fleet.Override
	for _, o := range s.Overrides {
		_, isBan := Banned(o.Setting)
		if o.Setting == setting || isBan && setting == denyList(o.Name) {
			changes = append(changes, fleet.Override{Setting: o.Setting})
		}
	}
	return changes
}

// read gives a value in the one spelling that is stored, or nil to clear it.
func (s *Settings) read(setting fleet.Setting, value json.RawMessage) (json.RawMessage, error) {
	switch text := string(value); {
	case text == "null", setting.Scope == Mode && text == "false": // db_lock: false only clears the override, as Redis cannot be forced to work
		return nil, nil
	case inFile(setting) && setting.Key != "shadow":
	case text == "true" || text == "false":
		return value, nil
	default:
		return nil, fmt.Errorf("%s is not true, false or null; send one of those, without quotes", setting.Key)
	}
	trial, key := place(Over(s.file, nil).own(setting.Scope, setting.Name), setting.Key)
	if trial == nil {
		return nil, fmt.Errorf("%s: route %q has no queue; give it order.queue in the file first", setting.Key, setting.Name)
	}
	if err := config.Set(trial, key, value); err != nil {
		return nil, err
	}
	value, err := config.Get(trial, key)
	if err == nil && (setting.Key == "exempt" || setting.Key == "deny") {
		err = checkClients(s.Limits[setting.Name], setting.Key, value)
	}
	return value, err
}

func (s *Settings) after(changes []fleet.Override) *Settings {
	overrides := slices.Clone(s.Overrides)
	for _, change := range changes {
		overrides = slices.DeleteFunc(overrides, func(o fleet.Override) bool { return o.Setting == change.Setting })
		if change.Value != nil {
			overrides = append(overrides, change)
		}
	}
	return Over(s.file, overrides)
}

// checkSale looks only at what was patched, so that a pause is never refused.
func (s *Settings) checkSale(name string, patched map[string]json.RawMessage) error {
	file := s.Sales[name]
	sale := fleet.SaleSettings{Starts: file.Starts, Ends: file.Ends, PerBuyer: file.PerBuyer}
	for _, o := range s.Overrides {
		if o.Scope == Sale && o.Name == name {
			_ = sale.Apply(o) // one that cannot be read is idle
		}
	}
	if (patched["starts"] != nil || patched["ends"] != nil) && !sale.Ends.IsZero() && !sale.Ends.After(sale.Starts) {
		return errors.New("ends would not be after starts; send both in one patch, and mind the offsets")
	}
	for _, r := range s.Routes {
		if patched["per_buyer"] != nil && sale.PerBuyer > 0 && len(r.Buyer) == 0 && r.Order != nil && slices.Contains(r.Order.Sale, name) {
			return fmt.Errorf("per_buyer: route %q cannot tell buyers apart; give it a buyer in the file first", r.Name)
		}
	}
	return nil
}
