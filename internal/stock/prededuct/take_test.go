package prededuct

import (
	"strconv"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/stock"
)

func TestOneClaim(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	for _, c := range []struct {
		name                              string
		units, marked, quantity, perBuyer int
		keyed                             bool
		want                              stock.Answer
		left                              int
	}{
		{"takes the last units", 2, 0, 2, 0, false, stock.Taken, 0},
		{"none left", 0, 0, 1, 0, false, stock.NoneLeft, 0},
		{"too few left", 1, 0, 2, 0, false, stock.TooFewLeft, 1},
		{"up to the limit", 5, 1, 2, 3, false, stock.Taken, 3},
		{"past the limit deducts nothing", 5, 2, 2, 3, false, stock.OverBuyerLimit, 5},
		{"the buyer is checked first", 0, 1, 1, 1, false, stock.OverBuyerLimit, 0},
		{"a retry at the limit asks the ledger", 5, 1, 1, 1, true, stock.AskLedger, 5},
		{"a retry for the last unit asks the ledger", 0, 1, 1, 0, true, stock.AskLedger, 0},
		{"a retry with too few left asks the ledger", 1, 2, 2, 0, true, stock.AskLedger, 1},
		{"a marked buyer with room takes more", 5, 1, 1, 0, true, stock.Taken, 4},
		{"a key alone does not pass sold out", 0, 0, 1, 1, true, stock.NoneLeft, 0},
		{"a key alone does not pass the limit", 5, 0, 2, 1, true, stock.OverBuyerLimit, 5},
		{"a negative quantity adds nothing", 5, 0, -1, 0, false, stock.AskLedger, 5},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sale{s.Counters, t, s.redis}
			s.stocks(c.name, c.units)
			if c.marked > 0 {
				s.marks(c.name, "ana", c.marked)
			}
			s.answers(stock.Ask{Buyer: "ana", Keyed: c.keyed, Lines: []stock.AskLine{line(c.name, c.quantity, c.perBuyer)}}, c.want)
			s.hasLeft(c.name, strconv.Itoa(c.left))
		})
	}
}

func TestABatchIsDecidedInOrder(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	s.stocks("a", 3)
	ana, bo, cy := ask("ana", line("a", 1, 2)), keyed("bo", line("a", 1, 0)), ask("cy", line("a", 1, 2))
	var entries []entry
	for _, a := range []stock.Ask{ana, ana, ana, bo, bo, cy} {
		entries = append(entries, entryOf(actionTake, a))
	}
	entries = append(entries, entryOf(actionGive, ana), entryOf(actionTake, ana), entryOf(actionTake, ana))
	if got, want := s.batchOf("a", entries...), "ttbtrn-tb"; got != want {
		t.Errorf("verdicts %q, want %q", got, want)
	}
	s.hasLeft("a", "0")
}

func TestAMarkKeepsABuyerOutForTwoSecondsAtMost(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	s.stocks("a", 10)
	ana := ask("ana", line("a", 1, 1))
	start := time.Now()
	s.answers(ana, stock.Taken) // and its GiveBack is lost
	s.expiresWithin(keysOf("a").Mark("ana"), 2*time.Second)
	testenv.Eventually(t, "ana gets in, though she keeps trying", func() bool { return s.Take(ana) == stock.Taken })
	if waited := time.Since(start); waited < 1900*time.Millisecond {
		t.Errorf("the mark lasted only %v", waited)
	}
}

func TestGiveBack(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	ana := ask("ana", line("a", 2, 3))
	s.stocks("a", 0)
	s.marks("a", "ana", 3)
	s.GiveBack(ana)
	s.hasLeft("a", "2")
	s.expiresWithin(keysOf("a").Counter(), 600*time.Second)
	s.expiresWithin(keysOf("a").Mark("ana"), 600*time.Second)
	s.answers(ask("ana", line("a", 3, 3)), stock.OverBuyerLimit) // she still has one

	s.answers(ana, stock.Taken)
	s.GiveBack(ana)
	s.answers(ana, stock.Taken)
}

func TestOnlySyncCreatesACounter(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	ana := keyed("ana", line("a", 1, 1))
	s.answers(ana, stock.AskLedger)
	s.GiveBack(ana)
	s.hasLeft("a", "")
	if keys := s.redis.Do("KEYS", "*launch*"); keys != "" {
		t.Errorf("made the keys %s", keys)
	}
}

func TestAClaimOfSeveralLinesOnlyReads(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	s.stocks("a", 5)
	s.stocks("b", 1)
	s.stocks("gone", 0)
	s.marks("a", "bo", 1)
	s.answers(keyed("ana", line("a", 1, 1), line("b", 1, 1)), stock.AskLedger)
	s.answers(ask("ana", line("a", 1, 1), line("b", 2, 0)), stock.TooFewLeft)
	s.answers(ask("ana", line("missing", 1, 1), line("b", 2, 0), line("gone", 1, 0)), stock.NoneLeft)
	s.answers(ask("bo", line("gone", 1, 0), line("a", 1, 1)), stock.OverBuyerLimit)
	s.answers(keyed("bo", line("gone", 1, 0), line("a", 1, 0)), stock.AskLedger)
	s.GiveBack(ask("ana", line("a", 1, 1), line("b", 1, 1)))
	s.hasLeft("a", "5")
	s.hasLeft("b", "1")
	if marks := s.redis.Do("KEYS", "*ana"); marks != "" {
		t.Errorf("made the marks %s", marks)
	}
}
