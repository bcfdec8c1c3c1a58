package ctl

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/stockgate/stockgate/internal/report"
)

// Report shows how a sale went. The CSV has a row for each item.
func (s *Session) Report(ctx context.Context, sale string, asCSV bool) error {
	what := get("sales", sale, "report")
	switch {
	case !asCSV:
		return show(ctx, s, what, drawReport)
	case s.JSON:
		return Usagef("give --csv or --json, not both")
	}
	what.query = url.Values{"format": {"csv"}}
	return s.Client.download(ctx, what, answerTimeout, s.Out)
}

func drawReport(out *screen, r report.Report) {
	out.table("SALE", "TOTAL", "SOLD", "ATTEMPTS", "PLACED", "DECLINED", "UNKNOWN", "RESET_AT")
	out.row(r.Sale, r.Total, r.Sold, r.Attempts, r.Orders.Placed, r.Orders.Declined, r.Orders.Unknown, r.ResetAt)
	// The name comes last, because it may have spaces and wide characters.
	out.table("ITEM", "TOTAL", "SOLD", "HELD", "ATTEMPTS", "SOLD_OUT_AT", "RETURNED", "WHY", "NAME")
	for sku, item := range byName(r.Items) {
		var soldOut time.Time
		if item.SoldOutAt != nil {
			soldOut = *item.SoldOutAt
		}
		var why []string
		for cause, units := range byName(item.ReturnedByCause) {
			why = append(why, fmt.Sprint(cause, "=", units))
		}
		out.row(sku, item.Total, item.Sold, item.Held, item.Attempts, soldOut, item.Returned, why, item.Name)
	}
	out.table("REFUSAL", "REQUESTS")
	for reason, n := range byName(r.Refusals) {
		out.row(reason, n)
	}
	out.table("ROOM", "JOINED", "LET_IN", "BOUGHT", "WAITING")
	for name, room := range byName(r.Rooms) {
		out.row(name, room.Joined, room.LetIn, room.Bought, room.Waiting)
	}
	out.table("TIME", "SECONDS", "ATTEMPTS", "REFUSED", "TAKEN", "RETURNED", "SOLD")
	step, points := r.Shorten(maxTimelineRows)
	for _, p := range points {
		out.row(p.At, step, p.Attempts, p.Refused, p.Taken, p.Returned, p.Sold)
	}
}

// maxTimelineRows keeps the items on the screen. The JSON has every point.
const maxTimelineRows = 20
