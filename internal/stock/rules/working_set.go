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
	k := &workingSet{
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
	k.changes.Journal = make([]Entry, 0, len(b.Moves)+len(b.Claims))
	for i := range k.rows {
		k.items[k.rows[i].ID] = &k.rows[i]
	}
	holds := append([]Hold(nil), s.Holds...)
	for i := range holds {
		h := &holds[i]
		if k.holds[h.ID] != nil {
			continue
		}
		k.holds[h.ID] = h
		k.buyers[h.Buyer] = append(k.buyers[h.Buyer], h)
		if h.OwnsOrder {
			k.owners[saleOrder{h.Sale, h.OrderID}] = h
		}
	}
	return k
}

// keyed finds the buyer's live hold with the key.
func (k *workingSet) keyed(buyer, key string) *Hold {
	for _, h := range k.buyers[buyer] {
		if key != "" && h.Key == key && h.State.Live() {
			return h
		}
	}
	return nil
}

func (k *workingSet) owner(sale, orderID string) *Hold {
	if h := k.owners[saleOrder{sale, orderID}]; h != nil && h.OwnsOrder && h.OrderID == orderID {
		return h
	}
	return nil
}

func (k *workingSet) liveKeys(buyer string) []string {
	var keys []string
	for _, h := range k.buyers[buyer] {
		if h.Key != "" && h.State.Live() {
			keys = append(keys, h.Key)
		}
	}
	return keys
}

func (k *workingSet) unitsOf(buyer string, item ItemID) int {
	units := 0
	for _, h := range k.buyers[buyer] {
		if h.State.Live() {
			units += h.Units(item)
		}
	}
	return units
}

// enter puts a hold in a state, moves its units, and journals each line.
func (k *workingSet) enter(h *Hold, to State, cause Cause, actor string) {
	for _, l := range h.Lines {
		item := k.items[l.Item()]
		item.Pinned = true
		k.record(item, Entry{
			HoldID: h.ID, Buyer: h.Buyer, OrderID: h.OrderID, From: h.State, To: to, Quantity: l.Quantity,
			Cause: cause, Actor: actor, After: item.AfterMove(h.State, to, l.Quantity),
		})
	}
	if h.State != to {
		h.Updated = k.now
	}
	h.State, h.Cause = to, cause
}

// record is the only way in which an item's counts change.
func (k *workingSet) record(item *Item, e Entry) {
	item.Seq++
	e.Sale, e.SKU, e.Seq, e.At, e.Before = item.ID.Sale, item.ID.SKU, item.Seq, k.now, item.Counts
	item.Counts = e.After
	k.changed[item.ID] = true
	k.changes.Journal = append(k.changes.Journal, e)
}

func (k *workingSet) insert(h *Hold) {
	k.buyers[h.Buyer] = append(k.buyers[h.Buyer], h)
	k.changes.Inserted = append(k.changes.Inserted, h)
}

func (k *workingSet) update(h, before *Hold) {
	i, ok := k.updated[h.ID]
	if !ok {
		i = len(k.changes.Updated)
		k.updated[h.ID] = i
		k.changes.Updated = append(k.changes.Updated, Update{Hold: h})
	}
	u := &k.changes.Updated[i]
	u.KeyChanged = u.KeyChanged || h.Key != before.Key || h.State.Live() != before.State.Live()
	u.OrderChanged = u.OrderChanged || h.OrderID != before.OrderID || h.OwnsOrder != before.OwnsOrder
}

func (k *workingSet) close() Changes {
	for _, item := range k.rows {
		if k.changed[item.ID] {
			k.changes.Items = append(k.changes.Items, item)
		}
	}
	return k.changes
}
