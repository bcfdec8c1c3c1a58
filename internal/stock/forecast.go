package stock

import (
	"context"
	"errors"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// forecastWithin is how soon after a commit the next may be a forecast. A connection that has been idle
	// for longer may be dead, and a forecast that fails on it cannot be tried again.
	forecastWithin = 100 * time.Millisecond
	// forecastLasts is how long after its time a forecast may get its locks.
	forecastLasts = 250 * time.Millisecond
	// forecastRest follows a miss, so that a crowd of repeats seldom costs a wasted round trip.
	forecastRest = 500 * time.Millisecond
	// maxForecastItems is low because each item costs a statement, and a batch spread wider is not about a hot one.
	maxForecastItems = 16
)

// ErrMissed means that the ledger is not as a forecast supposed. Nothing was written.
var ErrMissed = errors.New("the forecast missed")

// Forecaster is a Ledger that can check a decision and commit it in one round trip, so that no lock is held
// while the network and the gateway take their time.
type Forecaster interface {
	// Forecasts reports whether its database can.
	Forecasts() bool
	// CommitForecast locks the items, checks all that f supposes, and durably writes it. It returns the items as it
	// left them, in f's order, and its time once it had their locks. Otherwise it is like Commit.
	CommitForecast(ctx context.Context, f *Forecast) ([]rules.Item, time.Time, error)
}

// Forecast is a decision made from memory, in which every claim wins and every settlement is taken.
// Decide would give the same under the locks, but for the items' counts and sequence numbers, if all of this is so:
//
//   - the ledger's time is between From and Until;
//   - each item is as its ItemForecast says;
//   - none of Buyers has a live hold;
//   - each updated hold is at the version before its own;
//   - no other hold has a key or an order id that these take, which the unique indexes see to.
type Forecast struct {
	From, Until time.Time
	// Items are in the order to lock them in.
	Items    []ItemForecast
	Buyers   []string
	Updated  []rules.Update
	Inserted []*rules.Hold
}

// ItemForecast is a change to an item. The ledger shifts it, and its entries, by what others have done since Before.
// It supposes the same total, a sequence number no lower, and at most Slack more units taken.
type ItemForecast struct {
	Before, After rules.Item
	Slack         int
	Journal       []*rules.Entry
}

// reading is the ledger's time, and a moment here by which it had passed.
type reading struct{ ledger, local time.Time }

// forecast decides a batch from memory, or gives nil if it is not all fresh winners and their settlements.
func (w *writer) forecast(jobs []*job, b *rules.Batch, need rules.Need, started time.Time) (*Forecast, rules.Decision) {
	idle := started.Sub(w.clock.local)
	if idle > forecastWithin || started.Before(w.restUntil) || len(need.Items) > maxForecastItems {
		return nil, rules.Decision{}
	}
	// This time is never ahead of the ledger's.
	s := rules.Snapshot{Now: w.clock.ledger.Add(idle).Truncate(time.Millisecond), Holds: make([]rules.Hold, 0, len(b.Moves))}
	for _, j := range jobs {
		switch {
		case j.settles() && !j.move.Adopts && !j.move.NeedsFreeOrderID && j.move.Hold.State == rules.Sending:
			s.Holds = append(s.Holds, j.move.Hold)
		case j.claim == nil || j.refused != nil: // the latter is a holder's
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
	f := &Forecast{From: s.Now, Until: s.Now.Add(forecastLasts), Buyers: need.Buyers, Updated: d.Changes.Updated, Inserted: d.Changes.Inserted}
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
		if m := &d.Moves[i]; m.Result != rules.Moved || m.Hold.State == rules.Sending { // so each leaves an entry
			return false
		}
	}
	return true
}

// forecastItem relies on claims coming last: if units are left after them, there were enough for each.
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

// tryForecast is try in one round trip. It gives ErrMissed if the batch must be decided under the locks.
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
		w.restUntil = time.Now().Add(forecastRest)
		if errors.Is(err, ErrRejected) && len(f.Updated) > 0 {
			return ErrMissed // settling a hold that has moved can break the items' CHECK, which is no fault of the settlement's
		}
		if !errors.Is(err, ErrMissed) && !errors.Is(err, ErrConflict) && !errors.Is(err, ErrRejected) {
			// It may still be on its way to the locks, and a release must not overtake it. After Until it can only miss.
			time.Sleep(time.Until(started.Add(forecastLasts + 2*time.Millisecond)))
			w.undo(f.Inserted)
		}
		return err
	}
	for i, item := range items {
		f.Items[i].shift(item)
	}
	w.committed(b, now, items, d.Changes.Journal)
	// The holds' deadlines count from a time that may have been this far behind.
	w.answer(jobs, &d, started.Add(f.From.Sub(now)))
	return nil
}

// shift makes the entries what the ledger wrote, given the item as they left it.
func (f *ItemForecast) shift(after rules.Item) {
	seq, held, sold := after.Seq-f.After.Seq, after.Held-f.After.Held, after.Sold-f.After.Sold
	for _, e := range f.Journal {
		e.Seq += seq
		e.Before.Held, e.Before.Sold = e.Before.Held+held, e.Before.Sold+sold
		e.After.Held, e.After.Sold = e.After.Held+held, e.After.Sold+sold
	}
}
