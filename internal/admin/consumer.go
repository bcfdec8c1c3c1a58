package admin

import (
	"errors"
	"net/http"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// reportHold takes the word of whoever read the hold's order from a broker.
func (a *api) reportHold(kind orders.Kind) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		word, err := readWord(w, r, kind)
		if err != nil {
			return err
		}
		ctx, cancel := ledgerContext(r)
		defer cancel()
		id := r.PathValue("id")
		hold, err := rules.Hold{}, ledger.ErrNoHold
		if a.Settler != nil && rules.Storable(id) {
			hold, err = a.Settler.ApplyReport(ctx, id, word)
		}
		switch {
		case errors.Is(err, ledger.ErrNoHold):
			return problemf(http.StatusNotFound, "there is no hold %q; use the hold_id of the order's message", id)
		case errors.Is(err, orders.ErrTooEarly): // a 5xx, so that a consumer needs one rule for what to repeat
			w.Header().Set("Retry-After", "1")
			return problemf(http.StatusServiceUnavailable, "hold %s is %s: %v", id, hold.State, err)
		case errors.Is(err, orders.ErrOtherOrder), errors.Is(err, orders.ErrPlaced), errors.Is(err, orders.ErrOrderTaken):
			return problemf(http.StatusConflict, "hold %s stays %s: %v", id, hold.State, err)
		case err != nil:
			return err
		}
		return writeJSON(w, hold)
	}
}

func readWord(w http.ResponseWriter, r *http.Request, kind orders.Kind) (word orders.Report, err error) {
	var body struct {
		OrderID orderID `json:"order_id"`
	}
	if err := readSettleBody(w, r, &body, `{"order_id": "…"}, which only placed needs`); err != nil {
		return word, err
	}
	switch id := string(body.OrderID); {
	case !rules.Storable(id):
		err = unstorable("the order id")
	case kind == orders.Unpaid && id == "":
		err = problemf(http.StatusBadRequest, `an order that was placed has an id; send {"order_id": "…"}`)
	case kind == orders.NotPlaced && id != "":
		err = problemf(http.StatusBadRequest, "an order that failed has no id; send no body, or report it closed")
	}
	return orders.Report{Kind: kind, OrderID: string(body.OrderID), Actor: actor(r)}, err
}
