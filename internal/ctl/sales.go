package ctl

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/stockgate/stockgate/internal/stock"
)

type saleList struct{ Sales []stock.SaleReport }

// Sales shows every sale.
func (s *Session) Sales(ctx context.Context) error {
	return show(ctx, s, get("sales"), func(out *screen, l saleList) { drawSales(out, l.Sales...) })
}

// Sale shows one.
func (s *Session) Sale(ctx context.Context, sale string) error {
	return show(ctx, s, get("sales", sale), drawSale)
}

// PatchSale changes a sale's pause, window or per_buyer.
func (s *Session) PatchSale(ctx context.Context, sale string, patch Patch) error {
	return show(ctx, s, send(http.MethodPatch, patch, "sales", sale), drawSale)
}

// PatchItem restocks an item, or takes units off sale.
func (s *Session) PatchItem(ctx context.Context, sale, sku string, patch Patch) error {
	return show(ctx, s, send(http.MethodPatch, patch, "sales", sale, "items", sku), drawSale)
}

// Reset releases every hold of a paused sale, after asking.
func (s *Session) Reset(ctx context.Context, sale string) error {
	var report stock.SaleReport
	if _, err := read(ctx, s.Client, get("sales", sale), &report); err != nil {
		return err
	}
	var held, sold int
	for _, item := range report.Items {
		held, sold = held+item.Held, sold+item.Sold
	}
	if report.Paused { // otherwise the gateway refuses, and says why
		if err := s.confirm("Sale %q has %d units sold and %d held. All of them go back on sale, and the shop is not told.", sale, sold, held); err != nil {
			return err
		}
	} else if !s.Yes {
		return failuref(ExitRefused, "sale %q is not paused; pause it first", sale)
	}
	return show(ctx, s, send(http.MethodPost, nil, "sales", sale, "reset"), func(out *screen, answer struct{ Released int }) {
		out.sayf("Holds released: %d. The sale is still paused.", answer.Released)
	})
}

func drawSale(out *screen, sale stock.SaleReport) { drawSales(out, sale) }

func drawSales(out *screen, sales ...stock.SaleReport) {
	out.table("SALE", "STATE", "STARTS", "ENDS", "PER_BUYER")
	for _, sale := range sales {
		var perBuyer any = "any"
		if sale.PerBuyer > 0 {
			perBuyer = sale.PerBuyer
		}
		if sale.PerBuyerTotal > 0 {
			perBuyer = fmt.Sprintf("%v, %d in all", perBuyer, sale.PerBuyerTotal)
		}
		out.row(sale.Name, saleState(sale), sale.Starts, sale.Ends, perBuyer)
	}
	// The name is last, because it may have spaces and wide characters.
	out.table("SALE", "ITEM", "TOTAL", "AVAILABLE", "HELD", "SOLD", "SET_ASIDE", "UPCOMING", "NAME")
	for _, sale := range sales {
		for sku, item := range byName(sale.Items) {
			out.row(sale.Name, sku, item.Total, item.Available, item.Held, item.Sold, item.SetAside, item.Upcoming, item.Name)
		}
	}
}

// saleState shows a pause first, since it is the one that somebody must undo.
func saleState(sale stock.SaleReport) string {
	if sale.Now.IsZero() { // an older gateway does not give the ledger's time
		sale.Now = time.Now()
	}
	switch {
	case sale.Paused:
		return "paused"
	case sale.Retired:
		return "retired"
	case sale.Now.Before(sale.Starts):
		return "not_started"
	case !sale.Ends.IsZero() && !sale.Now.Before(sale.Ends):
		return "ended"
	}
	return "open"
}
