package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"
)

// The faults are shuffled into a deck and dealt into hands. Each hand is played by two seeds, one on each database.
const (
	handsPerDeck = 2
	seedsPerDeck = 2 * handsPerDeck
)

// blow is one fault of a schedule.
type blow struct {
	fault
	sku    string        // a scarce item that the crowd turns to just before, so that it sells out under the fault
	victim int           // the gateway, for a fault that needs one
	after  time.Duration // the calm before it, in its lane
	lasts  time.Duration // at least
}

type schedule []blow

func scheduleOf(seed int) schedule {
	deck := allFaults()
	shuffle := func(dice *rand.Rand, f []fault) { dice.Shuffle(len(f), func(i, j int) { f[i], f[j] = f[j], f[i] }) }
	shuffle(rand.New(rand.NewPCG(uint64((seed-1)/seedsPerDeck), 0)), deck)
	n := (seed - 1) / 2 % handsPerDeck
	hand := deck[n*len(deck)/handsPerDeck : (n+1)*len(deck)/handsPerDeck]

	dice := rand.New(rand.NewPCG(uint64(seed), 1))
	shuffle(dice, hand)
	var faults schedule
	for i, f := range hand {
		faults = append(faults, blow{
			fault: f, sku: fmt.Sprint(1001 + i), victim: dice.IntN(stormGateways),
			after: time.Duration(dice.IntN(300)) * time.Millisecond, lasts: time.Duration(200+dice.IntN(400)) * time.Millisecond,
		})
	}
	return faults
}

func (faults schedule) lanes() [][]blow {
	lanes := make([][]blow, laneCount)
	for _, b := range faults {
		lanes[b.lane] = append(lanes[b.lane], b)
	}
	return lanes
}

func (faults schedule) String() string {
	var text strings.Builder
	for n, blows := range faults.lanes() {
		for _, b := range blows {
			fmt.Fprintf(&text, "lane %d: after %v, for %v, on item %s and gateway %d: %s\n", n, b.after, b.lasts, b.sku, b.victim, b.name)
		}
	}
	return text.String()
}

// play runs the lanes side by side, and returns when every fault has struck and been repaired.
func (faults schedule) play(s *storm) {
	began := time.Now()
	var lanes sync.WaitGroup
	for _, blows := range faults.lanes() {
		lanes.Go(func() {
			for _, b := range blows {
				time.Sleep(b.after)
				s.crowd.turnTo(b.sku)
				s.ordersArrive(1)
				from := time.Since(began)
				b.strike(s, b)
				s.t.Logf("%.2fs to %.2fs: %s", from.Seconds(), time.Since(began).Seconds(), b.name)
			}
		})
	}
	lanes.Wait()
}
