package follow

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func turnRules() followRules {
	return followRules{
		"a failing lookup and an unlisted status alarm, and change nothing": func(s *followedSale) {
			s = s.withUnits(2)
			s.placed("ana", rules.Unpaid, "1").seenAs("error")
			s.placed("bo", rules.Unpaid, "2").seenAs("strange")
			s.run()
			s.alarms(lookupFailing)
			s.alarms(unlistedStatus)
			s.has(2, 0)
		},
		"a freed unit sells on another gateway": func(s *followedSale) {
			other := s.withUnits(1)
			h := s.placed("ana", rules.Unpaid, "1")
			want := stock.Want{Cache: other.stock.Cache(rules.ItemID{Sale: s.sale, SKU: "a"}), Quantity: 1}
			testenv.Eventually(s.t, "the other refuses from memory", func() bool {
				return other.stock.Check(stock.Attempt{Buyer: []byte("bo"), Wants: []stock.Want{want}}) != ""
			})
			h.seenAs("-1").is(rules.Released)
			other.placed("bo", rules.Sold, "2").has(0, 1)
		},
		"a turn is bounded, has its gateway alone, and starves no state": func(s *followedSale) {
			s = s.withUnits(2 * checksPerTurn)
			inParallel(checksPerTurn+10, func(i int) { s.placed(strconv.Itoa(i), rules.Unpaid, strconv.Itoa(i)) })
			last := s.placed("ana", rules.Sold, "sold")
			testenv.Eventually(s.t, "all are due", func() bool { return s.stock.Now().After(last.read().Due.Add(100 * time.Millisecond)) })

			other := s.withUnits(2 * checksPerTurn)
			other.fake.answering = func(string) { s.t.Error("a second gateway asked during the first one's turn") }
			var asked, sold, inFlight atomic.Int32
			s.fake.answering = func(id string) {
				if inFlight.Add(1) > checksAtOnce {
					s.t.Error("too many lookups at once")
				}
				defer inFlight.Add(-1)
				if asked.Add(1) == 1 {
					time.Sleep(3 * s.Every) // a turn that outlasts its period
					s.ok(other.takeTurn(s.t.Context()))
				}
				if id == "sold" {
					sold.Add(1)
				}
			}
			s.ok(s.takeTurn(s.t.Context()))
			// On a slow machine a turn may run out of time before its last hold.
			if n := asked.Load(); n == 0 || n > checksPerTurn || n >= checksPerTurn-2*reservedChecks && sold.Load() != 1 {
				s.t.Errorf("a turn made %d lookups, %d of them for the sold hold", n, sold.Load())
			}
		},
	}
}

func inParallel(n int, work func(i int)) {
	var next atomic.Int32
	var running sync.WaitGroup
	for range 50 {
		running.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	running.Wait()
}

// raceExpiry pays each order on one gateway just as the other's last look finds it unpaid. A third
// of the payments land before the release, a third at the same time, and a third after it, when half of
// the freed units have gone to other buyers.
func raceExpiry(t *testing.T, url string) {
	const races = 1000
	fleet := []*followedSale{openFollowedSale(t, url, "race", races), openFollowedSale(t, url, "race", races)}
	holds := make([]*followedHold, races)
	inParallel(races, func(i int) {
		holds[i] = fleet[i%2].placed(strconv.Itoa(i), rules.Unpaid, strconv.Itoa(i))
		fleet[i%2].fake.set(strconv.Itoa(i), "new")
	})
	pay := func(i int) {
		if _, err := fleet[1-i%2].settler.Report(t.Context(), "race", strconv.Itoa(i), orders.Paid, "shop"); err != nil {
			t.Error(err)
		}
	}
	var paying sync.WaitGroup
	for _, s := range fleet {
		s.PayWithin, s.OnExpiry = time.Millisecond, config.ReleaseOnExpiry
		s.fake.answering = func(id string) {
			switch i, _ := strconv.Atoi(id); i % 3 {
			case 0:
				pay(i)
			case 1:
				paying.Go(func() { pay(i) })
			}
		}
	}
	inParallel(races, func(i int) { holds[i].expires().checked() })
	paying.Wait()
	const late, resold = races / 3, races / 6
	fleet[0].has(0, races-late)
	inParallel(resold, func(i int) { fleet[i%2].placed(fmt.Sprint("next", i), rules.Sold, fmt.Sprint("next", i)) })
	inParallel(late, func(i int) { pay(3*i + 2) })
	fleet[0].has(0, races)

	entries, err := fleet[0].ledger.Journal(t.Context(), rules.ItemID{Sale: "race", SKU: "a"}, 0, 10*races)
	fleet[0].ok(err)
	state, freed, tally := map[string]rules.State{}, map[string]int{}, map[rules.State]int{}
	for _, e := range entries[1:] {
		if e.To == rules.Released {
			freed[e.HoldID]++
		}
		if e.From != state[e.HoldID] || e.From == rules.Sold || freed[e.HoldID] > 1 {
			t.Fatalf("entry %+v frees a paid unit, or one that is free", e)
		}
		state[e.HoldID] = e.To
	}
	for _, h := range holds {
		tally[state[h.grant.Hold.ID]]++
	}
	if tally[rules.Sold] != races-resold || tally[rules.Oversold] != resold {
		t.Errorf("the paid orders ended as %v; want %d oversold and the rest sold", tally, resold)
	}
	fleet[1].alarms("oversold")
	t.Logf("%d of the %d simultaneous payments lost to the expiry", len(freed)-late, races/3)
}
