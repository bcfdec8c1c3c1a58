package ctl

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// notSold explains a hold that a sell or a report of payment left oversold.
const notSold = "oversold, not sold: its units have gone to other buyers; raise the item's total, or cancel the order at the shop"

func holdHeaders() []string {
	return []string{"HOLD", "SALE", "STATE", "CAUSE", "BUYER", "ORDER", "LINES", "CREATED"}
}

func holdRow(out *screen, h rules.Hold) {
	var lines []string
	for _, line := range h.Lines {
		lines = append(lines, fmt.Sprintf("%s*%d", line.SKU, line.Quantity))
	}
	out.row(h.ID, h.Sale, h.State, h.Cause, h.Buyer, h.OrderID, lines, h.Created)
}

func drawHold(out *screen, h rules.Hold) {
	out.table(holdHeaders()...)
	holdRow(out, h)
	if h.State == rules.Oversold {
		out.sayf("The hold is %s.", notSold)
	}
}

// Holds lists the holds that the API's query selects.
func (s *Session) Holds(ctx context.Context, query url.Values, asCSV bool) error {
	return list[rules.Hold]{get("holds"), "holds", holdHeaders(), holdRow}.export(ctx, s, query, asCSV)
}

// Search lists the holds of a buyer, an order id or a hold id, newest first.
func (s *Session) Search(ctx context.Context, query url.Values) error {
	search := get("holds", "search")
	search.query = query
	return list[rules.Hold]{search, "holds", holdHeaders(), holdRow}.show(ctx, s)
}

// Hold shows one.
func (s *Session) Hold(ctx context.Context, id string) error {
	return show(ctx, s, get("holds", id), drawHold)
}

// ReportHold makes a consumer's report on one hold. Some record an order id.
func (s *Session) ReportHold(ctx context.Context, verb, id, orderID string) error {
	var body Patch
	if orderID != "" {
		body = Patch{"order_id": orderID}
	}
	return show(ctx, s, send(http.MethodPost, body, "holds", id, verb), drawHold)
}

// Settle releases or sells one hold, if it is still in the state from. An empty from stands for its present state.
func (s *Session) Settle(ctx context.Context, verb, id, from, orderID string) error {
	if from == "" {
		var h rules.Hold
		if _, err := read(ctx, s.Client, get("holds", id), &h); err != nil {
			return err
		}
		from = string(h.State)
	}
	body := Patch{"from": from}
	if orderID != "" {
		body["order_id"] = orderID
	}
	return show(ctx, s, send(http.MethodPost, body, "holds", id, verb), drawHold)
}

// SettleIDs is Settle for several holds. An empty from stands for any state.
func (s *Session) SettleIDs(ctx context.Context, verb string, ids []string, from string) error {
	which := Patch{"ids": ids}
	if from != "" {
		which["from"] = from
	}
	return s.settleMany(ctx, verb, which)
}

// SettleState is Settle for every hold of a sale that is in a state, after asking.
func (s *Session) SettleState(ctx context.Context, verb, sale, state string) error {
	if err := s.confirm("This will %s every hold of sale %q that is %s. The shop is not told.", verb, sale, state); err != nil {
		return err
	}
	return s.settleMany(ctx, verb, Patch{"sale": sale, "state": state})
}

func (s *Session) settleMany(ctx context.Context, verb string, which Patch) error {
	type result struct {
		ID, State, Detail string
		Status            int
	}
	all, failed, exit := 0, 0, ExitRefused
	err := list[result]{send(http.MethodPost, which, "holds", verb), "results", []string{"HOLD", "STATE", "PROBLEM"}, func(out *screen, r result) {
		if r.Status == http.StatusOK && r.State == string(rules.Oversold) {
			r.Detail = notSold
		}
		out.row(r.ID, r.State, r.Detail)
		all++
		if r.Status != http.StatusOK {
			failed++
		}
		if r.Status >= http.StatusInternalServerError {
			exit = ExitNoAnswer
		}
	}}.show(ctx, s)
	if err == nil && failed > 0 {
		return failuref(exit, "%d of %d holds were not settled; the list says why", failed, all)
	}
	return err
}

// ReportOrder says for the shop that an order is paid or closed.
func (s *Session) ReportOrder(ctx context.Context, verb, sale, orderID string) error {
	return show(ctx, s, send(http.MethodPost, nil, "sales", sale, "orders", orderID, verb), drawHold)
}

// Journal lists the entries of a sale that the API's query selects.
func (s *Session) Journal(ctx context.Context, sale string, query url.Values, asCSV bool) error {
	headers := []string{"AT", "ITEM", "SEQ", "HOLD", "BUYER", "ORDER", "FROM", "TO", "UNITS", "CAUSE", "ACTOR", "TOTAL", "HELD", "SOLD"}
	return list[rules.Entry]{get("sales", sale, "journal"), "entries", headers, func(out *screen, e rules.Entry) {
		out.row(e.At, e.SKU, e.Seq, e.HoldID, e.Buyer, e.OrderID, e.From, e.To, e.Quantity, e.Cause, e.Actor, e.After.Total, e.After.Held, e.After.Sold)
	}}.export(ctx, s, query, asCSV)
}

// Erase removes a buyer from the ledger, after asking.
func (s *Session) Erase(ctx context.Context, buyer string) error {
	if err := s.confirm("This erases buyer %q from every hold and from the journal, for good. They may then buy again.", buyer); err != nil {
		return err
	}
	type erasure struct {
		Holds int `json:"erased_holds"`
	}
	return show(ctx, s, send(http.MethodDelete, nil, "buyers", buyer), func(out *screen, e erasure) {
		out.sayf("Holds erased: %d.", e.Holds)
	})
}
