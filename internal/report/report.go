package report

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/report/tally"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Report is how a sale went on all gateways, since its last reset.
type Report struct {
	Sale    string    `json:"sale"`
	Now     time.Time `json:"now"`
	Starts  time.Time `json:"starts,omitzero"`
	Ends    time.Time `json:"ends,omitzero"`
	ResetAt time.Time `json:"reset_at,omitzero"`
	// Total, Sold and Returned are the sums of the items' units. Attempts counts an order once, however many items it has.
	Total    int                 `json:"total"`
	Sold     int                 `json:"sold"`
	Attempts int64               `json:"attempts"`
	Returned int                 `json:"returned"`
	Orders   ledger.OrderResults `json:"orders"`
	Items    map[string]*Item    `json:"items"`
	Refusals map[string]int64    `json:"refusals"`
	Rooms    map[string]Room     `json:"rooms"`

	TimelineStep int64   `json:"timeline_step_seconds"`
	Timeline     []Point `json:"timeline"`
}

// Item is how one item sold.
type Item struct {
	Name      string `json:"name,omitempty"`
	Total     int    `json:"total"`
	Sold      int    `json:"sold"`
	Held      int    `json:"held"`
	Available int    `json:"available"`
	// Attempts counts the orders that asked for the item, whether they won or not.
	Attempts int64 `json:"attempts"`
	// SoldOutAt is when nothing was left for the first time. It is nil if that never happened.
	SoldOutAt *time.Time `json:"sold_out_at"`
	// Returned counts the units that were held or sold, and came back.
	Returned        int                 `json:"returned"`
	ReturnedByCause map[rules.Cause]int `json:"returned_by_cause"`

	terms *rules.Terms
	// soldOutStands means that SoldOutAt is final.
	soldOutStands bool
}

// Room has the figures of a waiting room's last round for the sale.
type Room struct {
	Joined  int64 `json:"joined"`
	LetIn   int64 `json:"let_in"`
	Bought  int64 `json:"bought"`
	Waiting int64 `json:"waiting"`
}

// Point is a tally.Point with the start of its step.
type Point struct {
	At       time.Time `json:"at"`
	Attempts int64     `json:"attempts"`
	Refused  int64     `json:"refused"`
	Taken    int64     `json:"taken"`
	Returned int64     `json:"returned"`
	Sold     int64     `json:"sold"`
}

// Report returns stock.ErrNoSale for a sale that is in neither the file nor the ledger. It reads the sale's whole journal,
// so a gateway makes one report at a time.
func (k *Keeper) Report(ctx context.Context, name string) (r *Report, err error) {
	err = alone(ctx, k.reading, func() error {
		if k.cut() && k.stock.Up() {
			_ = k.save(ctx, name) // Run tries again, and a ledger that cannot be written may still be read
		}
		if r, err = k.readItems(ctx, name); err != nil {
			return err
		}
		return k.readHistory(ctx, r)
	})
	return r, err
}

func (k *Keeper) readItems(ctx context.Context, name string) (*Report, error) {
	rows, now, err := k.ledger.Items(ctx, []string{name})
	if err != nil {
		return nil, err
	}
	sale, err := k.stock.Sale(name)
	if err != nil && len(rows) == 0 {
		return nil, stock.ErrNoSale
	}
	r := &Report{Sale: name, Now: now, Starts: sale.Starts, Ends: sale.Ends, Items: map[string]*Item{}, Rooms: map[string]Room{}}
	for _, offer := range sale.Items {
		r.Items[offer.SKU] = &Item{Name: offer.Name, terms: sale.Terms(offer), ReturnedByCause: map[rules.Cause]int{}}
	}
	for _, row := range rows {
		if r.Items[row.ID.SKU] == nil && (row.Pinned || err != nil) { // it has left the file
			r.Items[row.ID.SKU] = &Item{terms: &rules.Terms{}, ReturnedByCause: map[rules.Cause]int{}}
		}
		if item := r.Items[row.ID.SKU]; item != nil {
			item.Total, item.Sold, item.Held, item.Available = row.Total, row.Sold, row.Held, item.terms.Available(row.Counts, now)
			r.Total, r.Sold = r.Total+row.Total, r.Sold+row.Sold
		}
	}
	return r, nil
}

func (k *Keeper) readHistory(ctx context.Context, r *Report) error {
	counted, _, err := load(ctx, k.ledger, r.Sale)
	if err != nil {
		return err
	}
	r.ResetAt, r.Attempts, r.Refusals = counted.Since, counted.Attempts, counted.Refusals
	timeline := &counted.Timeline
	err = k.ledger.EachChange(ctx, r.Sale, r.ResetAt, func(e *rules.Entry) {
		if item := r.Items[e.SKU]; item != nil {
			item.apply(e)
		}
		taken := int64(e.UnitsTaken())
		if p := (tally.Point{Taken: max(taken, 0), Returned: max(-taken, 0), Sold: int64(e.After.Sold - e.Before.Sold)}); p != (tally.Point{}) {
			timeline.Add(e.At, p)
		}
	})
	if err != nil {
		return err
	}
	for sku, item := range r.Items {
		item.Attempts = counted.Items[sku]
		r.Returned += item.Returned
	}
	r.TimelineStep, r.Timeline = timeline.Step, pointsOf(timeline)
	if r.Orders, err = k.ledger.OrderResults(ctx, r.Sale, r.ResetAt); err != nil {
		return err
	}
	rounds, err := k.ledger.LastRounds(ctx, r.Sale)
	for _, round := range rounds {
		r.Rooms[round.Room] = Room{Joined: round.Joined, LetIn: round.LetIn, Bought: round.Bought, Waiting: round.Waiting()}
	}
	return err
}

func pointsOf(timeline *tally.Timeline) []Point {
	points := []Point{}
	for _, second := range slices.Sorted(maps.Keys(timeline.Points)) {
		p := timeline.Points[second]
		points = append(points, Point{time.Unix(second, 0).UTC(), p.Attempts, p.Refused, p.Taken, p.Returned, p.Sold})
	}
	return points
}

// Shorten returns the timeline in steps that are long enough to make at most so many points.
func (r *Report) Shorten(most int) (step int64, points []Point) {
	timeline := tally.Timeline{Step: max(r.TimelineStep, 1), Points: map[int64]tally.Point{}}
	for _, p := range r.Timeline {
		timeline.Add(p.At, tally.Point{Attempts: p.Attempts, Refused: p.Refused, Taken: p.Taken, Returned: p.Returned, Sold: p.Sold})
	}
	timeline.Shorten(most)
	return timeline.Step, pointsOf(&timeline)
}

// apply takes the item's journal entries in order.
func (item *Item) apply(e *rules.Entry) {
	if back := -e.UnitsTaken(); back > 0 {
		item.Returned += back
		item.ReturnedByCause[e.Cause] += back
	}
	available, _, upcoming := item.terms.Split(e.After, e.At)
	switch isOut := available+upcoming == 0 && e.After.Held+e.After.Sold > 0; {
	case item.soldOutStands:
	case item.SoldOutAt == nil:
		if isOut {
			item.SoldOutAt = new(e.At)
		}
	case isOut:
	case e.From == rules.Sending, e.Cause == rules.ShopSaidNo:
		item.SoldOutAt = nil // the shop did not take one of the last orders, so the item only looked sold out
	default:
		item.soldOutStands = true
	}
}
