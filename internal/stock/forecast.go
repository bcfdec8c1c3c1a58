package stock

import (
	"context"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// forecastWithin is how soon after a commit the next batch may be a forecast. A connection that has been idle for
	// longer may be dead, and a forecast that fails on a dead connection cannot be tried again.
	forecastWithin = 100 * time.Millisecond
	// forecastLasts is how long a forecast is valid. If it gets its locks later than that, it misses.
	forecastLasts = 250 * time.Millisecond
	// forecastPause is the time without forecasts after one fails, so that repeated orders seldom waste a round trip.
	forecastPause = 500 * time.Millisecond
	// maxForecastItems is low because each item costs a statement, and forecasts are meant for a few busy items.
	maxForecastItems = 16
)

// ErrMissed means that an assumption of a forecast was wrong. Nothing was written.
var ErrMissed = errors.New("the forecast missed")

// Forecaster is a Ledger that can check and commit a decision in one round trip. The usual commit needs two, and holds
// its locks across the network between them.
//
// This is a second commit protocol, and it stays because of its gain. On two cores with PostgreSQL 15, winners a
// second with forecasts, divided by those without, were: 1.18 on loopback (the benchmark's winners row, 64
// connections, median of 22 rounds); and with the ledger 2 ms away, 1.4 for one gateway and 2.2 for four (the
// benchmark's hot scenario, 60 buyers, median of 5 rounds).
type Forecaster interface {
	// Forecasts reports whether this kind of database supports forecasts.
	Forecasts() bool
	// CommitForecast locks the items, checks all of f's assumptions, and durably writes f. It returns the changed items
	// in f's order, and the ledger's time when it had their locks. Its errors are ErrMissed and those of Commit.
	CommitForecast(ctx context.Context, f *Forecast) ([]rules.Item, time.Time, error)
}

// Forecast is an optimistic decision, made from memory, in which every claim wins and every settlement is accepted.
// Under the locks Decide would give the same result, except for the items' counts and sequence numbers, if:
//
//   - the ledger's time is between From and Until;
//   - each item is as its ItemForecast says;
//   - none of Buyers has a live hold;
//   - each updated hold is stored with the previous version;
//   - no other hold has a key or an order id that these holds take, which the unique indexes ensure.
type Forecast struct {
	From, Until time.Time
	// Sales and then Items are in the order in which they must be locked.
	Sales    []string
	Items    []ItemForecast
	Buyers   []string
	Updated  []rules.Update
	Inserted []*rules.Hold
}

// ItemForecast is a change to an item. The ledger shifts its counts, and those of its entries, by what other gateways
// have done since Before. It assumes that the total is the same, that the sequence number is no lower, and that at most
// Slack more units have been taken.
type ItemForecast struct {
	Before, After rules.Item
	Slack         int
	Journal       []*rules.Entry
}

// clockSample is a time of the ledger's clock, and a local time by which that clock had passed it.
type clockSample struct{ ledger, local time.Time }

// forecast decides a batch from memory. It returns nil unless the batch has only new winners and their settlements.
func (w *writer) forecast(jobs []*job, b *rules.Batch, need rules.Need, started time.Time) (*Forecast, rules.Decision) {
	idle := started.Sub(w.clock.local)
	if idle > forecastWithin || started.Before(w.noForecastUntil) || len(need.Items) > maxForecastItems {
		return nil, rules.Decision{}
	}
	// This time is never ahead of the ledger's.
	s := rules.Snapshot{Now: w.clock.ledger.Add(idle).Truncate(time.Millisecond), Holds: make([]rules.Hold, 0, len(b.Moves))}
	for _, j := range jobs {
		switch {
		case j.settles() && !j.move.Adopts && !j.move.NeedsFreeOrderID && j.move.Hold.State == rules.Sending:
			s.Holds = append(s.Holds, j.move.Hold)
		case j.claim == nil || j.refused != nil: // refused is set if the buyer may already have a hold
			return nil, rules.Decision{}
		}
	}
	for _, id := range need.Items {
		item := w.caches.item(id)
		if terms := b.Terms[id]; item.Seq == 0 || terms == nil || terms.ClosedReason(s.Now.Add(forecastLasts)) != "" {
			return nil, rules.Decision{}
		}
		s.Items = append(s.Items, item)
	}
	d := rules.Decide(b, s)
	if !grantsAll(&d) {
		return nil, rules.Decision{}
	}
	f := &Forecast{From: s.Now, Until: s.Now.Add(forecastLasts), Sales: need.Sales, Buyers: need.Buyers, Updated: d.Changes.Updated, Inserted: d.Changes.Inserted}
	for _, item := range s.Items {
		f.Items = append(f.Items, forecastItem(item, d.Changes.Journal, b.Terms[item.ID], s.Now))
	}
	return f, d
}

func grantsAll(d *rules.Decision) bool {
	for i := range d.Claims {
		if !d.Claims[i].Won() {
			return false
		}
	}
	for i := range d.Moves {
		if m := &d.Moves[i]; m.Result != rules.Moved || m.Hold.State == rules.Sending { // each move must leave a journal entry
			return false
		}
	}
	return true
}

// forecastItem relies on Decide handling claims after moves: if units are left at the end, each claim had enough.
func forecastItem(item rules.Item, journal []rules.Entry, terms *rules.Terms, now time.Time) ItemForecast {
	f := ItemForecast{Before: item, After: item, Journal: make([]*rules.Entry, 0, len(journal))}
	for i := range journal {
		if e := &journal[i]; e.Item() == item.ID {
			f.Journal = append(f.Journal, e)
			f.After.Counts, f.After.Seq, f.After.Pinned = e.After, e.Seq, true
		}
	}
	f.Slack = terms.Available(f.After.Counts, now)
	return f
}

// tryForecast does the work of try in one round trip. It returns ErrMissed if the batch must be decided under the locks.
func (w *writer) tryForecast(ctx context.Context, jobs []*job, b *rules.Batch, need rules.Need, started time.Time) error {
	ledger, ok := w.ledger.(Forecaster)
	if !ok || !ledger.Forecasts() {
		return ErrMissed
	}
	f, d := w.forecast(jobs, b, need, started)
	if f == nil {
		return ErrMissed
	}
	items, now, err := ledger.CommitForecast(ctx, f)
	if err != nil {
		w.noForecastUntil = time.Now().Add(forecastPause)
		if errors.Is(err, ErrRejected) && len(f.Updated) > 0 {
			return ErrMissed // if the hold has moved meanwhile, the item's CHECK can fail although the settlement is valid
		}
		if !errors.Is(err, ErrMissed) && !errors.Is(err, ErrConflict) && !errors.Is(err, ErrRejected) {
			// The forecast may still be on its way to the database, and the release of its holds must not arrive first.
			// After Until it can only miss, so wait until then.
			time.Sleep(time.Until(started.Add(forecastLasts + 2*time.Millisecond)))
			w.undo(f.Inserted)
		}
		return err
	}
	for i, item := range items {
		f.Items[i].shift(item)
	}
	w.committed(b, now, items, d.Changes.Journal)
	// The holds' deadlines were computed from f.From, which may be this far behind the ledger's time.
	w.answer(jobs, &d, started.Add(f.From.Sub(now)))
	return nil
}

// shift corrects the entries to what the ledger wrote, given the item as the ledger returned it.
func (f *ItemForecast) shift(after rules.Item) {
	seq, held, sold := after.Seq-f.After.Seq, after.Held-f.After.Held, after.Sold-f.After.Sold
	for _, e := range f.Journal {
		e.Seq += seq
		e.Before.Held, e.Before.Sold = e.Before.Held+held, e.Before.Sold+sold
		e.After.Held, e.After.Sold = e.After.Held+held, e.After.Sold+sold
	}
}
