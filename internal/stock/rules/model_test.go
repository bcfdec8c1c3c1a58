package rules_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func TestMain(m *testing.M) {
	// Defaults only: flags on the command line are parsed later, and win.
	for name, value := range map[string]string{"rapid.seed": "20270101", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// tables is a ledger that shows a decision exactly what it asked for, and no more.
type tables struct {
	now     time.Time
	items   map[rules.ItemID]rules.Item
	holds   []rules.Hold
	journal []rules.Entry
}

func (db *tables) commit(t *rapid.T, b *rules.Batch) rules.Decision {
	need, s := b.Need(), rules.Snapshot{Now: db.now}
	for _, id := range need.Items {
		s.Items = append(s.Items, db.items[id])
	}
	for _, h := range db.holds {
		asked := slices.Contains(need.Buyers, h.Buyer) || slices.Contains(need.Keys, rules.BuyerKey{Buyer: h.Buyer, Key: h.Key})
		if slices.Contains(need.HoldIDs, h.ID) || h.State.Live() && asked || h.OwnsOrder && slices.Contains(need.OrderIDs, h.OrderID) {
			s.Holds = append(s.Holds, h)
		}
	}
	d := rules.Decide(b, s)
	for _, item := range d.Changes.Items {
		db.items[item.ID] = item
	}
	for _, u := range d.Changes.Updated {
		old := &db.holds[slices.IndexFunc(db.holds, func(h rules.Hold) bool { return h.ID == u.ID })]
		if !u.KeyChanged && (old.Key != u.Key || old.State.Live() != u.State.Live()) ||
			!u.OrderChanged && (old.OrderID != u.OrderID || old.OwnsOrder != u.OwnsOrder) {
			t.Fatalf("an indexed column changed unannounced: %+v to %+v", *old, *u.Hold)
		}
		*old = *u.Hold
	}
	for _, h := range d.Changes.Inserted {
		db.holds = append(db.holds, *h)
	}
	db.journal = append(db.journal, d.Changes.Journal...)
	return d
}

// model is the rules, stated over every hold at once with no counts kept.
type model struct {
	totals map[rules.ItemID]int
	terms  map[rules.ItemID]*rules.Terms
	holds  []rules.Hold
}

func (m *model) units(item rules.ItemID, counts func(rules.Hold) bool) (n int) {
	for _, h := range m.holds {
		for _, l := range h.Lines {
			if l.Item() == item && h.State.Live() && counts(h) {
				n += l.Quantity
			}
		}
	}
	return n
}

func (m *model) left(item rules.ItemID) int {
	return m.totals[item] - m.units(item, func(rules.Hold) bool { return true })
}

func (m *model) claim(c *rules.Claim, now time.Time) (reason refusal.Reason, replay bool) {
	for _, h := range m.holds {
		switch {
		case c.Key == "" || h.Key != c.Key || h.Buyer != c.Buyer || !h.State.Live():
		case !slices.Equal(h.Lines, c.Lines):
			return refusal.IdempotencyMismatch, false
		case h.State == rules.Unpaid || h.State == rules.Sold:
			return "", true
		default:
			return refusal.InProgress, false
		}
	}
	if c.Pays && slices.ContainsFunc(m.holds, func(h rules.Hold) bool { return h.OwnsOrder && h.OrderID == c.OrderID }) {
		return refusal.InProgress, false
	}
	broken := map[refusal.Reason]bool{}
	for _, l := range c.Lines {
		terms, mine := m.terms[l.Item()], m.units(l.Item(), func(h rules.Hold) bool { return h.Buyer == c.Buyer })
		inAll := 0
		for item := range m.terms {
			inAll += m.units(item, func(h rules.Hold) bool { return h.Buyer == c.Buyer }) + (&rules.Hold{Lines: c.Lines}).Units(item)
		}
		for reason, is := range map[refusal.Reason]bool{
			refusal.NotStarted:     now.Before(terms.Starts),
			refusal.Ended:          !now.Before(terms.Ends),
			refusal.BuyerLimit:     terms.PerBuyer > 0 && mine+l.Quantity > terms.PerBuyer || terms.PerBuyerTotal > 0 && inAll > terms.PerBuyerTotal,
			refusal.SoldOut:        m.left(l.Item()) == 0,
			refusal.NotEnoughStock: m.left(l.Item()) < l.Quantity,
		} {
			broken[reason] = broken[reason] || is
		}
	}
	for _, reason := range []refusal.Reason{refusal.NotStarted, refusal.Ended, refusal.BuyerLimit, refusal.SoldOut, refusal.NotEnoughStock} {
		if broken[reason] {
			return reason, false
		}
	}
	m.holds = append(m.holds, rules.Hold{ID: c.HoldID, Buyer: c.Buyer, Key: c.Key, Lines: c.Lines, State: rules.Sending, Version: 1, OrderID: c.OrderID, OwnsOrder: c.Pays})
	return "", false
}

// follow checks a move's result against the rules that no move may break, and then takes it as given.
func (m *model) follow(t *rapid.T, move *rules.Move, got rules.MoveResult, now time.Time) {
	h := &m.holds[slices.IndexFunc(m.holds, func(h rules.Hold) bool { return h.ID == move.Hold.ID })]
	from, to := h.State, got.Hold.State
	if move.SetPayment != nil {
		mayBegin := from.Live() && from != rules.Sending && !h.AwaitsPayment(now) && move.Hold.Version == h.Version
		if begins := !move.BySender; to != from || begins && (got.Result == rules.Moved) != mayBegin || begins && mayBegin && !got.Hold.AwaitsPayment(now) {
			t.Fatalf("a payment begins only under a live hold with no other, and changes no state: %+v took %+v to %+v", move, *h, got)
		}
		*h = got.Hold
		return
	}
	fits := !slices.ContainsFunc(h.Lines, func(l rules.Line) bool { return m.left(l.Item()) < l.Quantity })
	firstSettlement := move.BySender && !h.Answered
	yes := move.To == rules.Sold || move.To == rules.Unpaid
	for rule, broken := range map[string]bool{
		"a move that is not taken changes nothing":  got.Result != rules.Moved && (to != from || got.Hold.Version != h.Version),
		"a stale move is not taken":                 got.Result == rules.Moved && !firstSettlement && (move.BySender || move.Hold.Version != h.Version),
		"only its sender settles a sending hold":    from == rules.Sending && !move.BySender && to != from && to != rules.Unknown,
		"a yes is never dropped":                    firstSettlement && yes && (to == rules.Released || move.OrderID != "" && got.Hold.OrderID != move.OrderID),
		"a no frees a sending or unknown hold":      firstSettlement && move.To == rules.Released && (from == rules.Sending || from == rules.Unknown) && to != rules.Released,
		"a payment at the shop keeps its units":     h.AwaitsPayment(now) && !to.Live(),
		"only a release frees units":                from.Live() && !to.Live() && move.To != rules.Released,
		"a revived order has units only if it fits": !from.Live() && yes && got.Result == rules.Moved && to.Live() != fits,
	} {
		if broken {
			t.Fatalf("%s: %+v took %+v to %+v", rule, move, *h, got)
		}
	}
	*h = got.Hold
}

// check compares the tables with the model, their unique indexes and their own journal.
func (m *model) check(t *rapid.T, db *tables) {
	replayed := map[rules.ItemID]rules.Item{}
	for _, e := range db.journal {
		item := replayed[e.Item()]
		if e.Seq != item.Seq+1 || e.Before != item.Counts {
			t.Fatalf("entry %+v does not follow %+v", e, item)
		}
		replayed[e.Item()] = rules.Item{Seq: e.Seq, Counts: e.After}
	}
	for id, item := range db.items {
		want := rules.Counts{
			Total: m.totals[id],
			Held:  m.units(id, func(h rules.Hold) bool { return h.State != rules.Sold }),
			Sold:  m.units(id, func(h rules.Hold) bool { return h.State == rules.Sold }),
		}
		if item.Counts != want || replayed[id].Counts != want || m.left(id) < 0 {
			t.Fatalf("%v has %+v and its journal %+v; want %+v", id, item.Counts, replayed[id].Counts, want)
		}
	}
	unique := map[string]bool{}
	for _, h := range db.holds {
		for name, indexed := range map[string]bool{"key " + h.Buyer + h.Key: h.Key != "" && h.State.Live(), "order " + h.OrderID: h.OwnsOrder} {
			if indexed && unique[name] {
				t.Fatalf("two live holds have %s", name)
			}
			unique[name] = unique[name] || indexed
		}
		if h.Due.IsZero() && !h.State.AtRest() {
			t.Fatalf("nobody will look at %+v again", h)
		}
	}
}

func drawClaim(t *rapid.T, id string) *rules.Claim {
	c := &rules.Claim{
		HoldID: id, Timeout: time.Second,
		Buyer: rapid.SampledFrom([]string{"ana", "bo", "cy"}).Draw(t, "buyer"),
		Key:   rapid.SampledFrom([]string{"", "k1", "k2"}).Draw(t, "key"),
	}
	if rapid.IntRange(0, 4).Draw(t, "pays") == 4 {
		c.Pays, c.Key, c.OrderID = true, "", rapid.SampledFrom([]string{"o1", "o2", "o3"}).Draw(t, "order")
	}
	for _, sku := range rapid.SampledFrom([][]string{{"a"}, {"b"}, {"a", "b"}}).Draw(t, "skus") {
		c.Lines = append(c.Lines, rules.Line{Sale: "s", SKU: sku, Quantity: rapid.IntRange(1, 2).Draw(t, "quantity")})
	}
	return c
}

func drawMove(t *rapid.T, seen []rules.Hold) *rules.Move {
	m := &rules.Move{
		Hold:     seen[len(seen)-1-rapid.IntRange(0, len(seen)-1).Draw(t, "age")],
		To:       rapid.SampledFrom([]rules.State{rules.Released, rules.Sold, rules.Unknown, rules.Unpaid}).Draw(t, "to"),
		BySender: rapid.Bool().Draw(t, "by sender"),
		OrderID:  rapid.SampledFrom([]string{"", "o1", "o2", "o3"}).Draw(t, "order"),
	}
	if rapid.IntRange(0, 3).Draw(t, "payment") < 3 {
		return m
	}
	mark := &rules.PaymentMark{State: rules.PaymentAtShop}
	if m.BySender {
		mark.State = rules.PaymentSent
	}
	return &rules.Move{Hold: m.Hold, BySender: m.BySender, SetPayment: mark, SendTimeout: 2 * time.Second}
}

func TestTheDecisionFollowsItsModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		db := &tables{now: time.Unix(1e9, 0), items: map[rules.ItemID]rules.Item{}}
		m := &model{totals: map[rules.ItemID]int{}, terms: map[rules.ItemID]*rules.Terms{}}
		inAll := rapid.IntRange(0, 4).Draw(t, "per buyer in all")
		for _, sku := range []string{"a", "b"} {
			id := rules.ItemID{Sale: "s", SKU: sku}
			db.items[id], m.totals[id] = rules.Item{ID: id}, rapid.IntRange(0, 6).Draw(t, "total")
			m.terms[id] = &rules.Terms{
				Starts: db.now.Add(2 * time.Second), Ends: db.now.Add(30 * time.Second), PerBuyer: rapid.IntRange(0, 3).Draw(t, "per buyer"),
				PerBuyerTotal: inAll,
			}
			db.commit(t, &rules.Batch{Totals: []rules.SetTotal{{Item: id, Total: m.totals[id]}}})
		}
		var seen []rules.Hold
		for step := range 35 {
			db.now = db.now.Add(time.Second)
			b := &rules.Batch{Terms: m.terms}
			for range min(len(seen), rapid.IntRange(0, 4).Draw(t, "moves")) {
				b.Moves = append(b.Moves, drawMove(t, seen))
			}
			for i := range rapid.IntRange(0, 4).Draw(t, "claims") {
				b.Claims = append(b.Claims, drawClaim(t, fmt.Sprint("h", step, "-", i)))
			}
			d := db.commit(t, b)
			for i, move := range b.Moves {
				m.follow(t, move, d.Moves[i], db.now)
				seen = append(seen, d.Moves[i].Hold)
			}
			for i, c := range b.Claims {
				got := d.Claims[i]
				if reason, replay := m.claim(c, db.now); got.Reason != reason || got.Replay != replay {
					t.Fatalf("%+v got %q, replay %v; want %q, replay %v", c, got.Reason, got.Replay, reason, replay)
				}
				if got.Won() {
					seen = append(seen, got.Hold)
				}
			}
			m.check(t, db)
		}
	})
}
