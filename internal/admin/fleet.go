package admin

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/stockgate/stockgate/internal/fleet/roster"
)

// Fleet is what this gateway knows of all gateways.
type Fleet interface {
	Running(ctx context.Context) ([]roster.Member, error)
	Forget(ctx context.Context, id string) error
	History(ctx context.Context, seconds int) roster.History
}

func (a *api) gateways(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := ledgerContext(r)
	defer cancel()
	gateways, err := a.Fleet.Running(ctx)
	if err != nil {
		return err
	}
	return writeJSON(w, map[string][]roster.Member{"gateways": gateways})
}

func (a *api) forgetGateway(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := ledgerContext(r)
	defer cancel()
	id := r.PathValue("id")
	switch err := a.Fleet.Forget(ctx, id); {
	case errors.Is(err, roster.ErrNoMember):
		return problemf(http.StatusNotFound, "there is no gateway %.64q; the status lists their ids", id)
	case errors.Is(err, roster.ErrRunning):
		return problemf(http.StatusConflict, "gateway %q was heard from just now; only a lost gateway can be forgotten", id)
	case err != nil:
		return err
	}
	return a.gateways(w, r)
}

func (a *api) traffic(w http.ResponseWriter, r *http.Request) error {
	params, err := parameters(r, "seconds")
	if err != nil {
		return err
	}
	seconds := roster.HistorySeconds
	if params.Has("seconds") {
		if seconds, err = strconv.Atoi(params.Get("seconds")); err != nil || seconds < 1 || seconds > roster.HistorySeconds {
			return problemf(http.StatusBadRequest, "seconds is %q; use a whole number from 1 to %d", params.Get("seconds"), roster.HistorySeconds)
		}
	}
	return writeJSON(w, a.Fleet.History(r.Context(), seconds))
}
