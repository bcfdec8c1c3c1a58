package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	crowdPace = 25 * time.Millisecond
	// crowdRoom is how many buyers may be waiting for replies.
	crowdRoom = 100
	// After this many sold_out refusals, only stragglers still ask for an item.
	crowdGivesUp = 4
)

// pacedCrowd sends buyers at a steady pace, whatever becomes of the earlier ones.
type pacedCrowd struct {
	gateways []*gateway
	buyers   sync.WaitGroup

	mu      sync.Mutex
	offered []string
	soldOut map[string]int
	replies []reply
}

func newPacedCrowd(gateways []*gateway) *pacedCrowd {
	return &pacedCrowd{gateways: gateways, soldOut: map[string]int{}}
}

// start lets buyers come until stop is called, which waits for their replies.
func (c *pacedCrowd) start(seed int) (stop func()) {
	stopped, room := make(chan struct{}), make(chan struct{}, crowdRoom)
	c.buyers.Go(func() {
		for n := 0; !hasSprung(stopped); n++ {
			room <- struct{}{}
			c.buyers.Go(func() {
				c.shop(n, rand.New(rand.NewPCG(uint64(seed), uint64(n+2))))
				<-room
			})
			if n%8 == 0 {
				c.triesBothSizes(n)
			}
			time.Sleep(crowdPace)
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		c.buyers.Wait()
	})
}

// turnTo tells the crowd of a scarce item.
func (c *pacedCrowd) turnTo(sku string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offered = append(c.offered, sku)
}

// shop is one buyer's visit. Half are by a few regulars, who run into their limits.
func (c *pacedCrowd) shop(n int, dice *rand.Rand) {
	buyer := fmt.Sprint("buyer-", n)
	if dice.IntN(2) == 0 {
		buyer = fmt.Sprint("regular-", dice.IntN(3))
	}
	lines := []line{{c.pick(dice), 1 + dice.IntN(4)/3}}
	if second := c.pick(dice); dice.IntN(3) == 0 && second != lines[0].SKU {
		lines = append(lines, line{second, 1})
		slices.SortFunc(lines, compareLines)
	}
	plain, key, at := cart(buyer, lines...), fmt.Sprint("key-", n), dice.IntN(stormGateways)
	plain = plain.at([]string{directPath, directPath, directPath, queuedPath, streamedPath}[dice.IntN(5)])
	click := func(o call, hop int) <-chan struct{} {
		if dice.IntN(6) == 0 {
			o = o.with(cardHeader, "bad")
		}
		return c.add(c.gateways[(at+hop)%stormGateways], o, lines...)
	}
	switch dice.IntN(8) {
	case 0: // a double click, on two gateways
		click(plain, 0)
		<-click(plain, 1)
	case 1: // the same, with a key
		click(plain.keyed(key), 0)
		<-click(plain.keyed(key), 1)
	case 2, 3: // a retry, whatever the first answer was
		<-click(plain.keyed(key), 0)
		time.Sleep(time.Duration(dice.IntN(300)) * time.Millisecond)
		<-click(plain.keyed(key), dice.IntN(stormGateways))
	default:
		<-click(plain, 0)
	}
}

func (c *pacedCrowd) pick(dice *rand.Rand) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted := slices.DeleteFunc(slices.Clone(c.offered), func(sku string) bool { return c.soldOut[sku] >= crowdGivesUp })
	switch roll, which := dice.IntN(10), dice.Int(); {
	case roll < 6 && len(wanted) > 0:
		return wanted[which%len(wanted)]
	case roll < 8 && len(c.offered) > 0:
		return c.offered[which%len(c.offered)]
	}
	return plentifulSKU
}

// add sends one call in the background. The channel is closed once its reply is recorded.
func (c *pacedCrowd) add(g *gateway, o call, lines ...line) <-chan struct{} {
	answered := make(chan struct{})
	c.buyers.Go(func() {
		defer close(answered)
		r := g.send(o)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.replies = append(c.replies, r)
		if r.outcome() == "sold_out" && len(lines) == 1 {
			c.soldOut[lines[0].SKU]++
		}
	})
	return answered
}

func (c *pacedCrowd) allReplies() []reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.replies)
}

func (c *pacedCrowd) outcomes() tally {
	outcomes := tally{}
	for _, r := range c.allReplies() {
		outcomes[r.outcome()]++
	}
	return outcomes
}
