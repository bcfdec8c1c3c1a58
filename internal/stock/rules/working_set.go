package rules

import "time"

// workingSet is a decision's working copy of the ledger, and the changes made to it so far.
type workingSet struct {
	now     time.Time
	terms   map[ItemID]*Terms
	rows    []Item
	items   map[ItemID]*Item
	changed map[ItemID]bool
	holds   map[string]*Hold
	buyers  map[string][]*Hold
	owners  map[saleOrder]*Hold
	// updated gives a hold's place in changes.Updated.
	updated map[string]int
	changes Changes
}

type saleOrder struct{ sale, orderID string }

// newWorkingSet copies what it will change, so that the snapshot stays as it was.
func newWorkingSet(b *Batch, s Snapshot) *workingSet {
	w := &workingSet{
		now:     s.Now,
		terms:   b.Terms,
		rows:    append([]Item(nil), s.Items...),
		items:   make(map[ItemID]*Item, len(s.Items)),
		changed: make(map[ItemID]bool, len(s.Items)),
		holds:   make(map[string]*Hold, len(s.Holds)),
		buyers:  make(map[string][]*Hold, len(s.Holds)+len(b.Claims)),
		owners:  make(map[saleOrder]*Hold, len(b.Moves)),
		updated: make(map[string]int, len(b.Moves)),
	}
	w.changes.Journal = make([]Entry, 0, len(b.Moves)+len(b.Claims))
	for i := range w.rows {
		w.items[w.rows[i].ID] = &w.rows[i]
	}
	holds := append([]Hold(nil), s.Holds...)
	for i := range holds {
		h := &holds[i]
		if w.holds[h.ID] != nil {
			continue
		}
		w.holds[h.ID] = h
		w.buyers[h.Buyer] = append(w.buyers[h.Buyer], h)
		if h.OwnsOrder {
			w.owners[saleOrder{h.Sale, h.OrderID}] = h
		}
	}
	return w
}

// holdWithKey finds the buyer's live hold with the key.
func (w *workingSet) holdWithKey(buyer, key string) *Hold {
	for _, h := range w.buyers[buyer] {
		if key != "" && h.Key == key && h.State.Live() {
			return h
		}
	}
	return nil
}

func (w *workingSet) owner(sale, orderID string) *Hold {
	if h := w.owners[saleOrder{sale, orderID}]; h != nil && h.OwnsOrder && h.OrderID == orderID {
		return h
	}
	return nil
}

func (w *workingSet) liveKeys(buyer string) []string {
	var keys []string
	for _, h := range w.buyers[buyer] {
		if h.Key != "" && h.State.Live() {
			keys = append(keys, h.Key)
		}
	}
	return keys
}

func (w *workingSet) unitsOf(buyer string, item ItemID) int {
	units := 0
	for _, h := range w.buyers[buyer] {
		if h.State.Live() {
			units += h.Units(item)
		}
	}
	return units
}

func (w *workingSet) unitsIn(buyer, sale string) int {
	units := 0
	for _, h := range w.buyers[buyer] {
		if h.State.Live() {
			units += h.UnitsIn(sale)
		}
	}
	return units
}

// unknownUnitsOf leaves out repeatable orders, which are settled by sending them again.
func (w *workingSet) unknownUnitsOf(buyer, sale string) int {
	units := 0
	for _, h := range w.buyers[buyer] {
		if h.State == Unknown && !h.Repeatable {
			units += h.UnitsIn(sale)
		}
	}
	return units
}

// enter puts a hold in a state, moves its units, and journals each line.
func (w *workingSet) enter(h *Hold, to State, cause Cause, actor string) {
	for _, l := range h.Lines {
		item := w.items[l.Item()]
		item.Pinned = true
		w.record(item, Entry{
			HoldID: h.ID, Buyer: h.Buyer, OrderID: h.OrderID, From: h.State, To: to, Quantity: l.Quantity,
			Cause: cause, Actor: actor, After: item.AfterMove(h.State, to, l.Quantity),
		})
	}
	if h.State != to {
		h.Updated = w.now
	}
	h.State, h.Cause = to, cause
}

// record is the only way in which an item's counts change.
func (w *workingSet) record(item *Item, e Entry) {
	item.Seq++
	e.Sale, e.SKU, e.Seq, e.At, e.Before = item.ID.Sale, item.ID.SKU, item.Seq, w.now, item.Counts
	item.Counts = e.After
	w.changed[item.ID] = true
	w.changes.Journal = append(w.changes.Journal, e)
}

func (w *workingSet) insert(h *Hold) {
	w.buyers[h.Buyer] = append(w.buyers[h.Buyer], h)
	w.changes.Inserted = append(w.changes.Inserted, h)
}

func (w *workingSet) update(h, before *Hold) {
	i, ok := w.updated[h.ID]
	if !ok {
		i = len(w.changes.Updated)
		w.updated[h.ID] = i
		w.changes.Updated = append(w.changes.Updated, Update{Hold: h})
	}
	u := &w.changes.Updated[i]
	u.KeyChanged = u.KeyChanged || h.Key != before.Key || h.State.Live() != before.State.Live()
	u.OrderChanged = u.OrderChanged || h.OrderID != before.OrderID || h.OwnsOrder != before.OwnsOrder
}

func (w *workingSet) close() Changes {
	for _, item := range w.rows {
		if w.changed[item.ID] {
			w.changes.Items = append(w.changes.Items, item)
		}
	}
	return w.changes
}
