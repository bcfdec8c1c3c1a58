package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// bulkAtOnce is how many holds are settled together, which lets them share commits.
	bulkAtOnce = 32
	// bulkTimeout leaves time to answer within writeTimeout.
	bulkTimeout = 4 * ledgerTimeout
	bulkForms   = `{"ids": ["…"]}, which may have "from", or {"sale": "…", "state": "unknown"}`
)

// bulk selects holds by their ids, or by sale and state.
type bulk struct {
	IDs    []string    `json:"ids"`
	Sale   string      `json:"sale"`
	State  rules.State `json:"state"`
	Cursor string      `json:"cursor"`
	// From goes with IDs, and is the state that each hold must still be in.
	From *rules.State `json:"from"`
}

// bulkResult says what the call for that one hold would have answered.
type bulkResult struct {
	ID     string      `json:"id"`
	Status int         `json:"status"`
	State  rules.State `json:"state,omitempty"`
	Detail string      `json:"detail,omitempty"`
}

type bulkAnswer struct {
	Results []bulkResult `json:"results"`
	// Next is the cursor for the holds that did not fit in this call.
	Next string `json:"next"`
}

func (a *api) settleHolds(to rules.State) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		var b bulk
		if err := readSettleBody(w, r, &b, bulkForms); err != nil {
			return err
		}
		from, err := expectedState(b.From)
		if err != nil {
			return err
		}
		ids, next, err := a.selectBulk(r, &b)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(r.Context(), bulkTimeout)
		defer cancel()
		verdict := orders.Verdict{To: to, From: cmp.Or(from, b.State), Actor: actor(r)}
		results := make([]bulkResult, len(ids))
		var running errgroup.Group
		running.SetLimit(bulkAtOnce)
		for i, id := range ids {
			running.Go(func() error {
				results[i] = a.settleOneOfMany(ctx, id, verdict)
				return nil
			})
		}
		_ = running.Wait() // a failure is a result
		return writeJSON(w, bulkAnswer{results, next})
	}
}

func (a *api) selectBulk(r *http.Request, b *bulk) (ids []string, next string, err error) {
	switch {
	case len(b.IDs) > ledger.MaxPage:
		return nil, "", problemf(http.StatusBadRequest, "there are %d ids; send at most %d in one call", len(b.IDs), ledger.MaxPage)
	case len(b.IDs) > 0 && b.Sale == "" && b.State == "" && b.Cursor == "":
		return b.IDs, "", nil
	case b.IDs != nil || b.From != nil || b.Sale == "" || b.State == "" || !rules.Storable(b.Cursor):
		return nil, "", problemf(http.StatusBadRequest, "the body does not say which holds; send %s", bulkForms)
	case !slices.Contains(rules.States(), b.State):
		return nil, "", noState(b.State)
	case a.Sales == nil:
		return nil, "", noSale(b.Sale)
	}
	ctx, cancel := ledgerContext(r)
	defer cancel()
	if _, err := a.Sales.Report(ctx, b.Sale); errors.Is(err, stock.ErrNoSale) {
		return nil, "", noSale(b.Sale)
	}
	page, err := a.readHolds(r, ledger.HoldQuery{Sale: b.Sale, State: b.State, Cursor: b.Cursor, Limit: ledger.MaxPage})
	for i := range page.Holds {
		ids = append(ids, page.Holds[i].ID)
	}
	return ids, page.Next, err
}

func (a *api) settleOneOfMany(ctx context.Context, id string, v orders.Verdict) bulkResult {
	hold, err := a.settle(ctx, id, v)
	if p, ok := errors.AsType[*problem](err); ok {
		return bulkResult{id, p.Status, hold.State, p.Detail}
	} else if err != nil {
		return bulkResult{id, http.StatusServiceUnavailable, "", "the ledger did not confirm the change, which may or may not have been made (" + err.Error() + "); it is safe to try again"}
	}
	return bulkResult{id, http.StatusOK, hold.State, ""}
}
