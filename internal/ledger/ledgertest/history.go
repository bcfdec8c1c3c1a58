package ledgertest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// The recorded sale has one item, one unit for each buyer, and more buyers than units.
const (
	historyUnits   = 4
	historyBuyers  = 7
	historyCommits = 40
	// lostReply is the answer to an operation that may or may not have happened.
	lostReply = "lost"
)

// step is part of an operation. With no hold it reads the counts, with no from state it is a claim, and otherwise it is
// a move.
type step struct {
	buyer    int
	hold     string
	from, to rules.State
}

// owners is the state of the sequential model: each buyer's live hold.
type owners [historyBuyers]struct {
	hold  string
	state rules.State
}

// apply is the specification. It shares no code with stock.Decide.
func (o owners) apply(s step) (after owners, answer string) {
	in := map[rules.State]int{}
	for _, own := range o {
		in[own.state]++
	}
	own := &o[s.buyer]
	switch {
	case s.hold == "":
		return o, fmt.Sprint(in[rules.Sending], " held, sold ", in[rules.Sold])
	case s.from == "" && own.hold != "":
		return o, string(refusal.BuyerLimit)
	case s.from == "" && in[rules.Sending]+in[rules.Sold] == historyUnits:
		return o, string(refusal.SoldOut)
	case s.from != "" && (own.hold != s.hold || own.state != s.from):
		return o, "unchanged"
	}
	own.hold, own.state = s.hold, s.to
	if s.to == rules.Released {
		own.hold, own.state = "", ""
	}
	return o, "done"
}

// saleModel takes a commit's steps as one operation: all of them happen, in order, or none.
func saleModel() porcupine.Model {
	return (&porcupine.NondeterministicModel{
		Init: func() []any { return []any{owners{}} },
		Step: func(state, input, output any) []any {
			steps := input.([]step)
			after, answers := state.(owners), make([]string, len(steps))
			for i, s := range steps {
				after, answers[i] = after.apply(s)
			}
			switch output {
			case lostReply:
				return []any{state, after}
			case strings.Join(answers, "; "):
				return []any{after}
			}
			return nil
		},
		Equal: func(a, b any) bool { return a == b },
	}).ToModel()
}

// recorder acts as one gateway's writer. It calls the ledger directly, because a stock.Service may refuse from a stale
// cache.
type recorder struct {
	t      *testing.T
	id     int
	ledger *ledger.Ledger
	random *rand.Rand
	began  time.Time
	// pending are the moves that it still has to make.
	pending []*rules.Move
	// open are operations whose reply was lost. They may take effect until a later commit has had the item's lock.
	open, history []porcupine.Operation
}

func historyItem() rules.ItemID { return rules.ItemID{Sale: "launch", SKU: "a"} }

func (r *recorder) now() int64 { return int64(time.Since(r.began)) }

func (r *recorder) record(steps []step, called int64, answers ...string) {
	answer := strings.Join(answers, "; ")
	op := porcupine.Operation{ClientId: r.id, Input: steps, Call: called, Output: answer, Return: r.now()}
	if answer == lostReply {
		r.open = append(r.open, op)
	} else {
		r.history = append(r.history, op)
	}
}

func (r *recorder) closeOpen() {
	for _, op := range r.open {
		op.Return = r.now()
		r.history = append(r.history, op)
	}
	r.open = nil
}

func (r *recorder) read() {
	called := r.now()
	items, _, err := r.ledger.Items(r.t.Context(), []string{"launch"})
	if err != nil || len(items) != 1 {
		r.t.Errorf("reading the counts gave %+v, %v", items, err)
		return
	}
	r.record([]step{{}}, called, fmt.Sprint(items[0].Held, " held, sold ", items[0].Sold))
}

// commit runs the pending moves and one or two claims. One reply in eight is lost, and in half of those cases nothing is
// written.
func (r *recorder) commit(n int) {
	item := historyItem()
	b := &rules.Batch{Terms: map[rules.ItemID]*rules.Terms{item: {PerBuyer: 1}}, Moves: r.pending}
	for i := range 1 + r.random.IntN(2) {
		b.Claims = append(b.Claims, &rules.Claim{
			HoldID: fmt.Sprint(r.id, "-", n, "-", i), Buyer: string(rune('a' + r.random.IntN(historyBuyers))),
			Lines: []rules.Line{{Sale: item.Sale, SKU: item.SKU, Quantity: 1}}, Timeout: time.Hour,
		})
	}
	var d rules.Decision
	fault, called := r.random.IntN(16), r.now()
	err := r.ledger.Commit(r.t.Context(), b.Need(), func(s rules.Snapshot) rules.Changes {
		time.Sleep(time.Millisecond) // gives another gateway time to interfere, if the lock allowed it
		d = rules.Decide(b, s)
		if fault == 0 {
			return rules.Changes{}
		}
		return d.Changes
	})
	switch {
	case errors.Is(err, stock.ErrCollision), errors.Is(err, stock.ErrRejected):
		r.t.Errorf("only a constraint stopped what the item's lock should have: %v", err)
	case errors.Is(err, stock.ErrConflict): // nothing was written
	case err != nil || fault < 2:
		r.lost(b, &d, called)
	default:
		r.closeOpen()
		r.answered(b, &d, called)
	}
}

func stepsOf(b *rules.Batch) (steps []step) {
	for _, m := range b.Moves {
		steps = append(steps, step{buyer: int(m.Hold.Buyer[0] - 'a'), hold: m.Hold.ID, from: m.Hold.State, to: m.To})
	}
	for _, c := range b.Claims {
		steps = append(steps, step{buyer: int(c.Buyer[0] - 'a'), hold: c.HoldID, to: rules.Sending})
	}
	return steps
}

// lost does what a gateway does: it keeps its moves for another try, and releases the holds that it may have made.
func (r *recorder) lost(b *rules.Batch, d *rules.Decision, called int64) {
	r.record(stepsOf(b), called, lostReply)
	for i, c := range b.Claims {
		uncertain := rules.Hold{ID: c.HoldID, Buyer: c.Buyer, Lines: c.Lines, State: rules.Sending}
		if i < len(d.Claims) {
			uncertain.SendBy = d.Claims[i].Hold.SendBy // SendBy identifies the sender
		}
		r.pending = append(r.pending, &rules.Move{Hold: uncertain, To: rules.Released, BySender: true})
	}
}

func (r *recorder) answered(b *rules.Batch, d *rules.Decision, called int64) {
	r.pending = nil
	var answers []string
	for i := range b.Moves {
		answer := "unchanged"
		if d.Moves[i].Result == rules.Moved {
			answer = "done"
		}
		answers = append(answers, answer)
		if h := d.Moves[i].Hold; h.State == rules.Sold {
			r.pending = append(r.pending, &rules.Move{Hold: h, To: rules.Released}) // keeps the sale from selling out
		}
	}
	for i := range b.Claims {
		answer := string(d.Claims[i].Reason)
		if d.Claims[i].Won() {
			answer = "done"
			to := []rules.State{rules.Sold, rules.Released}[r.random.IntN(2)]
			r.pending = append(r.pending, &rules.Move{Hold: d.Claims[i].Hold, To: to, BySender: true})
		}
		answers = append(answers, answer)
	}
	r.record(stepsOf(b), called, answers...)
}

// recordHistory has three gateways work on one item. The seed fixes their random choices, but not how they interleave.
func recordHistory(t *testing.T, db string, seed uint64) (history []porcupine.Operation) {
	openSale(t, db, stock.Sale{Name: "launch", Items: []stock.Offer{{SKU: "a", Total: historyUnits}}}).service.Close()
	var recorders []*recorder
	var working sync.WaitGroup
	began := time.Now()
	for id := range 3 {
		r := &recorder{t: t, id: id, ledger: Open(t, db), random: rand.New(rand.NewPCG(seed, uint64(id))), began: began}
		recorders = append(recorders, r)
		working.Go(func() {
			for n := range historyCommits {
				r.commit(n)
				r.read()
			}
		})
	}
	working.Wait()
	recorders[0].read()
	for _, r := range recorders {
		r.closeOpen()
		history = append(history, r.history...)
	}
	return history
}

func historyRules() suite {
	set := suite{}
	for seed := range uint64(2) {
		set[fmt.Sprint("a history of three gateways is linearizable, seed ", seed)] = func(t *testing.T, db string) {
			history := recordHistory(t, db, seed)
			for _, answer := range []string{"done", lostReply} {
				if !slices.ContainsFunc(history, func(op porcupine.Operation) bool { return strings.Contains(op.Output.(string), answer) }) {
					t.Errorf("no operation was %s, so the history proves little", answer)
				}
			}
			if result := porcupine.CheckOperationsTimeout(saleModel(), history, time.Minute); result != porcupine.Ok {
				for _, op := range history {
					t.Logf("gateway %d, %v to %v: %+v: %v", op.ClientId, time.Duration(op.Call), time.Duration(op.Return), op.Input, op.Output)
				}
				t.Fatalf("porcupine's verdict is %s", result)
			}
		}
	}
	return set
}
