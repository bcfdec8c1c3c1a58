package admin

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// maxSettleBody has room for the ids of the largest bulk call.
const maxSettleBody = 128 << 10

// Settler changes holds. It is an orders.Settler.
type Settler interface {
	Report(ctx context.Context, sale, orderID string, kind orders.Kind, actor string) (rules.Hold, error)
	Settle(ctx context.Context, id string, v orders.Verdict) (rules.Hold, error)
	ApplyReport(ctx context.Context, id string, w orders.Report) (rules.Hold, error)
}

// reportOrder takes the shop's report that an order is paid or closed. The body is not read, so that any webhook can make the call.
func (a *api) reportOrder(kind orders.Kind) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		sale, orderID := r.PathValue("sale"), r.PathValue("order_id")
		if a.Settler == nil {
			return noSale(sale)
		}
		if !rules.Storable(orderID) {
			return unstorable("the order id")
		}
		ctx, cancel := ledgerContext(r)
		defer cancel()
		hold, err := a.Settler.Report(ctx, sale, orderID, kind, actor(r))
		switch {
		case errors.Is(err, stock.ErrNoSale):
			return noSale(sale)
		case errors.Is(err, orders.ErrNoOrder):
			w.Header().Set("Retry-After", "1")
			return problemf(http.StatusNotFound, "sale %q has not seen order %q; if it was only just placed, try again", sale, orderID)
		case errors.Is(err, orders.ErrPaying):
			w.Header().Set("Retry-After", "1")
			return problemf(http.StatusServiceUnavailable, "hold %s cannot be released: %v", hold.ID, err)
		case err != nil:
			return err
		}
		return writeJSON(w, hold)
	}
}

func (a *api) settleHold(to rules.State) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		var body struct {
			From    *rules.State `json:"from"`
			OrderID orderID      `json:"order_id"`
		}
		if err := readSettleBody(w, r, &body, `nothing, or {"from": "unknown"}, to which sell may add "order_id"`); err != nil {
			return err
		}
		from, err := expectedState(body.From)
		if err != nil {
			return err
		}
		if id := string(body.OrderID); !rules.Storable(id) || (id != "" && to != rules.Sold) {
			return problemf(http.StatusBadRequest, "order_id is only for sell, and is at most %d bytes of UTF-8 with no control characters", rules.MaxText)
		}
		ctx, cancel := ledgerContext(r)
		defer cancel()
		hold, err := a.settle(ctx, r.PathValue("id"), orders.Verdict{To: to, From: from, OrderID: string(body.OrderID), Actor: actor(r)})
		if err != nil {
			return err
		}
		return writeJSON(w, hold)
	}
}

// expectedState checks a body's "from". Without one, a hold is settled from any state.
func expectedState(from *rules.State) (rules.State, error) {
	switch {
	case from == nil:
		return "", nil
	case !slices.Contains(rules.States(), *from):
		return "", noState(*from)
	}
	return *from, nil
}

// settle turns every error into a problem, except a failure of the ledger.
func (a *api) settle(ctx context.Context, id string, v orders.Verdict) (rules.Hold, error) {
	hold, err := rules.Hold{}, ledger.ErrNoHold
	if a.Settler != nil && rules.Storable(id) {
		hold, err = a.Settler.Settle(ctx, id, v)
	}
	switch {
	case errors.Is(err, ledger.ErrNoHold):
		return hold, noHold(id)
	case errors.Is(err, orders.ErrChanged):
		return hold, problemf(http.StatusConflict, "hold %s is now %s, not %s, so nothing was changed; look at it again", id, hold.State, v.From)
	case errors.Is(err, orders.ErrSending), errors.Is(err, orders.ErrPaying), errors.Is(err, orders.ErrQueued), errors.Is(err, orders.ErrOrderTaken):
		return hold, problemf(http.StatusConflict, "hold %s cannot be %s: %v", id, v.To, err)
	}
	return hold, err
}

// orderID is a JSON string, or a number with all of its digits.
type orderID string

func (id *orderID) UnmarshalJSON(text []byte) error {
	var number json.Number
	if json.Unmarshal(text, &number) == nil {
		*id = orderID(number)
		return nil
	}
	return json.Unmarshal(text, (*string)(id))
}

// readSettleBody is strict, because a field that is silently ignored could settle the wrong holds. A missing body counts as an empty one.
func readSettleBody[T any](w http.ResponseWriter, r *http.Request, body *T, expected string) error {
	if r.URL.RawQuery != "" {
		return problemf(http.StatusBadRequest, "this call takes no query; in the body, send %s", expected)
	}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxSettleBody))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(body)
	if err == nil && decoder.More() {
		err = errors.New("more follows the first value")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return problemf(http.StatusBadRequest, "the body cannot be read (%v); send %s", err, expected)
	}
	return nil
}

// reportHold takes the report of the consumer that read the hold's order from a broker.
func (a *api) reportHold(kind orders.Kind) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		report, err := readReport(w, r, kind)
		if err != nil {
			return err
		}
		ctx, cancel := ledgerContext(r)
		defer cancel()
		id := r.PathValue("id")
		hold, err := rules.Hold{}, ledger.ErrNoHold
		if a.Settler != nil && rules.Storable(id) {
			hold, err = a.Settler.ApplyReport(ctx, id, report)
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

func readReport(w http.ResponseWriter, r *http.Request, kind orders.Kind) (report orders.Report, err error) {
	var body struct {
		OrderID orderID `json:"order_id"`
	}
	if err := readSettleBody(w, r, &body, `{"order_id": "…"}, which only placed needs`); err != nil {
		return report, err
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
