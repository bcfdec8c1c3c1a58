package tuning

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// Each ban is an override of its own, so that two operators who ban at once lose neither.
	// True adds its client to the deny list, and false takes it off.
	banPrefix = "deny:"
	// maxBans keeps the change that clears them all within one statement.
	maxBans    = 2000
	maxClients = 10_000
)

// Banned gives the client of a setting that bans or unbans one.
func Banned(setting fleet.Setting) (client string, ok bool) {
	client, ok = strings.CutPrefix(setting.Key, banPrefix)
	return client, ok && setting.Scope == Limit
}

func denyList(limit string) fleet.Setting {
	return fleet.Setting{Scope: Limit, Name: limit, Key: "deny"}
}

// Ban gives the change that puts a client on the deny list of one of the file's limits, or takes it off.
// There is none if the list already says so. An error is the caller's mistake.
func (s *Settings) Ban(limit, client string, banned bool) ([]fleet.Override, error) {
	if slices.Contains(s.Limits[limit].Deny.Values, client) == banned {
		return nil, nil
	}
	change := fleet.Override{Setting: fleet.Setting{Scope: Limit, Name: limit, Key: banPrefix + client}}
	if len(s.Clearing(change.Setting)) > 0 && slices.Contains(s.after([]fleet.Override{change}).Limits[limit].Deny.Values, client) == banned {
		return []fleet.Override{change}, nil // clearing the client's override is enough
	}
	if len(s.Clearing(denyList(limit))) >= maxBans {
		return nil, fmt.Errorf("the limit has %d single bans; PATCH deny with the whole list, or move them to the file", maxBans)
	}
	change.Value = boolean(banned)
	list, _ := json.Marshal([]string{client})
	if !banned && rules.Storable(client) { // it may be one that the limit can no longer match
		return []fleet.Override{change}, nil
	}
	return []fleet.Override{change}, checkClients(s.Limits[limit], "deny", list)
}

func (s *Settings) applyBans(limit string, bans []fleet.Override) {
	named := map[string]bool{}
	added := []string{}
	for _, o := range bans {
		client, _ := Banned(o.Setting)
		named[client] = true
		if string(o.Value) == "true" {
			added = append(added, client)
		}
	}
	kept := slices.DeleteFunc(append([]string{}, s.Limits[limit].Deny.Values...), func(client string) bool { return named[client] })
	list, _ := json.Marshal(append(kept, added...))
	if config.Set(s.own(Limit, limit), "deny", list) != nil {
		for _, o := range bans {
			s.Idle[o.Setting] = true
		}
	}
}

func checkClients(limit *config.Limit, key string, list json.RawMessage) error {
	var clients []string
	if err := json.Unmarshal(list, &clients); err != nil {
		return err
	}
	if len(clients) > maxClients {
		return fmt.Errorf("%s has %d entries; keep to %d, with networks in place of addresses", key, len(clients), maxClients)
	}
	if i := slices.IndexFunc(clients, func(client string) bool { return !rules.Storable(client) }); i >= 0 {
		return fmt.Errorf("%s: %.64q cannot be kept; use at most %d bytes of UTF-8 with no control characters", key, clients[i], rules.MaxText)
	}
	return limit.CheckClients(key, list)
}

// RoutesOf names the routes that have the limit: those on which it refuses, and those on which it only counts, because
// the limit or the route is in shadow.
func (s *Settings) RoutesOf(limit string) (enforced, shadowed []string) {
	enforced, shadowed = []string{}, []string{}
	for _, route := range s.Routes {
		switch {
		case !slices.ContainsFunc(route.Filters, func(f config.Filter) bool { return f.Kind == config.LimitFilter && f.Name == limit }):
		case route.Shadow || s.Limits[limit].Shadow:
			shadowed = append(shadowed, route.Name)
		default:
			enforced = append(enforced, route.Name)
		}
	}
	return enforced, shadowed
}
