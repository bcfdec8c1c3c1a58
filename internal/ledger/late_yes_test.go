package ledger_test

import (
	"testing"

	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// A forecast that settles a released hold takes held below zero, which the database rejects before it can miss.
func TestARejectedForecastLosesNoYes(t *testing.T) {
	sale := openSale(t, databases(t, "postgres")(t), units(1000))
	var last *claim
	sale.forecastOf(func(buyer string) {
		hook := sale.ledger.aroundForecast.Swap(nil)
		last = sale.claim(buyer, "").wins()
		sale.ledger.aroundForecast.Store(hook)
		last.succeeds(buyer)
	}, stock.ErrRejected)
	if h := last.becomes(rules.Sold).hold(); h.Reply == nil || h.OrderID == "" {
		t.Errorf("the hold has the reply %q and the order id %q; want both", h.Reply, h.OrderID)
	}
}
