package admin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
)

// clearAtOnce keeps one change within the parameters that a statement may have.
const clearAtOnce = 2000

type overrideAnswer struct {
	fleet.Override
	// File is the value that the override hides.
	File json.RawMessage `json:"file"`
	// Idle means that it matches nothing in this gateway's file.
	Idle bool `json:"idle,omitzero"`
}

type overridesAnswer struct {
	Overrides []overrideAnswer `json:"overrides"`
	// Totals are kept with their items, and cleared one by one.
	Totals []stock.Restocked `json:"totals"`
	KeptIn KeptIn            `json:"kept_in"`
}

type historyAnswer struct {
	Changes []fleet.Override `json:"changes"`
	Next    string           `json:"next"`
}

func (a *api) overrides(w http.ResponseWriter, _ *http.Request) error {
	s, answer := a.Tuning.Settings(), overridesAnswer{[]overrideAnswer{}, []stock.Restocked{}, a.Tuning.KeptIn()}
	if a.Totals != nil {
		answer.Totals = a.Totals.Restocked()
	}
	for _, o := range s.Overrides {
		answer.Overrides = append(answer.Overrides, overrideAnswer{o, s.FileValue(o.Setting), s.Idle[o.Setting]})
	}
	return writeJSON(w, answer)
}

func (a *api) overrideHistory(w http.ResponseWriter, r *http.Request) error {
	params, err := parameters(r, "cursor", "limit")
	if err != nil {
		return err
	}
	limit, err := pageLimit(params)
	if err != nil {
		return err
	}
	limit = cmp.Or(limit, ledger.DefaultPage)
	after, err := strconv.ParseInt(cmp.Or(params.Get("cursor"), "0"), 10, 64)
	if err != nil || after < 0 {
		return problemf(http.StatusBadRequest, "there is no cursor %q; use the next of the page before", params.Get("cursor"))
	}
	ctx, cancel := ledgerContext(r)
	defer cancel()
	changes, err := a.Tuning.History(ctx, after, limit+1)
	if err != nil {
		return err
	}
	answer := historyAnswer{Changes: append([]fleet.Override{}, changes[:min(limit, len(changes))]...)}
	if len(changes) > limit {
		answer.Next = strconv.FormatInt(changes[limit-1].Seq, 10)
	}
	return writeJSON(w, answer)
}

func (a *api) clearOverride(w http.ResponseWriter, r *http.Request) error {
	setting := fleet.Setting{Scope: r.PathValue("scope"), Name: r.PathValue("name"), Key: r.PathValue("setting")}
	_, err := a.change(r, func(s *tuning.Settings) ([]fleet.Override, error) {
		if changes := s.Clearing(setting); len(changes) > 0 {
			return changes, nil
		}
		return nil, problemf(http.StatusNotFound, "there is no override of %q for %s %q; /api/v1/overrides lists them", setting.Key, setting.Scope, setting.Name)
	})
	if err != nil {
		return err
	}
	return a.overrides(w, r)
}

func (a *api) clearOverrides(w http.ResponseWriter, r *http.Request) error {
	if _, err := parameters(r); err != nil { // what looks like a filter must not clear everything
		return problemf(http.StatusBadRequest, "this call clears every override, and takes no parameters; for one, use /api/v1/overrides/{scope}/{name}/{setting}")
	}
	for more := true; more; {
		_, err := a.change(r, func(s *tuning.Settings) (changes []fleet.Override, _ error) {
			more = len(s.Overrides) > clearAtOnce
			for _, o := range s.Overrides[:min(len(s.Overrides), clearAtOnce)] {
				changes = append(changes, fleet.Override{Setting: o.Setting})
			}
			return changes, nil
		})
		if err != nil {
			return err
		}
	}
	return a.overrides(w, r)
}
