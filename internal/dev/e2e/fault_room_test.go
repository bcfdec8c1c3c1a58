package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// The waiting room has a sale of its own, at the second shop. Its file keeps a start that is far ahead, and an
// override brings the draw, so a gateway that restarts has every chance to take the round for a stale one.
const (
	stormRoom = `rooms: {drop: {sale: drop, by: buyer, max_active: 4, claim_within: 1s, pass_for: 1h, rate: 100/s, join_rate: 1000/s}}`
	roomSale  = `drop: {starts: 2098-01-01T00:00:00Z, items: {drop: {total: 10000}}}`
	roomRoute = `
  - match: {method: POST, path: /api/drop}
    upstream: side
    order: {sale: drop, sku: "json:sku", outcome: http_status}
    filters: [stock_check, room: drop, stock]`

	// passHeader tells the shop whose pass an order came with.
	passHeader = "X-Pass"

	// Of the visitors who come before the draw, the first few leave for good.
	earlyVisitors, leavers = 8, 2
	visitorsAtOnce         = 10
	visitorPace            = 150 * time.Millisecond
	// longNap is enough to miss a call.
	longNap = 1500 * time.Millisecond
)

// roomCrowd stands in the room's line through every fault, and asks a different gateway each time.
type roomCrowd struct {
	storm    *storm
	visiting sync.WaitGroup

	mu       sync.Mutex
	visitors []*visitor
}

// visitor is what one person has been told. The crowd's lock guards it.
type visitor struct {
	name             string
	number, position int
	// harm is the first answer that took the place away or changed it.
	harm string
	done bool
}

// standing is the answer to a join or a poll.
type standing struct {
	State, Token string
	Position     int
	Draw         struct{ Number int }
}

// start lets visitors come until stop is called. Those who are in the line then stay until they have bought.
func (c *roomCrowd) start(seed int) (stop func()) {
	t := c.storm.t
	t.Cleanup(c.visiting.Wait)
	stopped, inLine := make(chan struct{}), make(chan struct{}, visitorsAtOnce)
	var arriving sync.WaitGroup
	arriving.Go(func() {
		for n := 0; !hasSprung(stopped); n++ {
			if n == earlyVisitors {
				c.draw()
			}
			select {
			case inLine <- struct{}{}:
			case <-stopped:
				return
			}
			v := &visitor{name: fmt.Sprint("visitor-", n)}
			c.mu.Lock()
			c.visitors = append(c.visitors, v)
			c.mu.Unlock()
			c.visiting.Go(func() {
				c.visit(v, n < leavers, rand.New(rand.NewPCG(uint64(seed), ^uint64(n))))
				<-inLine
			})
			if n >= earlyVisitors {
				time.Sleep(visitorPace)
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		arriving.Wait()
	})
}

func (c *roomCrowd) draw() {
	s, try := c.storm, 0
	testenv.Eventually(s.t, "the early visitors have places", func() bool {
		return !slices.ContainsFunc(c.all(), func(v visitor) bool { return v.number == 0 })
	})
	testenv.Eventually(s.t, "the room's sale is started", func() bool {
		try++
		return s.gateways[try%stormGateways].patches("sales/drop", `{"starts": "2020-01-01T00:00:00Z"}`).status == http.StatusOK
	})
}

func (c *roomCrowd) awaitDraw() {
	testenv.Eventually(c.storm.t, "the room has drawn its line", func() bool {
		return slices.ContainsFunc(c.all(), func(v visitor) bool { return v.position > 0 })
	})
}

// visit joins, waits and buys. Now and then the visitor sleeps through a call, or joins again from another browser.
func (c *roomCrowd) visit(v *visitor, leaves bool, dice *rand.Rand) {
	s := c.storm
	anyGateway := func() *gateway { return s.gateways[dice.IntN(stormGateways)] }
	var last standing
	for naps := dice.IntN(6) / 5; s.t.Context().Err() == nil; time.Sleep(visitorPace) {
		ask := get("/_stockgate/rooms/drop").with("Stockgate-Room", last.Token)
		if last.Token == "" || dice.IntN(4) == 0 {
			ask = call{method: "POST", target: ask.target}.by(v.name)
		}
		if !c.hears(v, anyGateway().send(ask), &last) {
			continue
		}
		if leaves || last.State == "admitted" && c.buys(v, last.Token, anyGateway(), anyGateway()) {
			c.mu.Lock()
			v.done = true
			c.mu.Unlock()
			return
		}
		if last.State == "waiting" && naps > 0 {
			naps--
			time.Sleep(longNap)
		}
	}
}

// hears records an answer, and reports whether it was one. A fault may cost an answer, but never a place.
func (c *roomCrowd) hears(v *visitor, r reply, into *standing) bool {
	if r.err != nil || r.status == http.StatusServiceUnavailable {
		return false
	}
	var got standing
	isPlace := json.Unmarshal([]byte(r.body), &got) == nil && slices.Contains([]string{"early", "waiting", "admitted"}, got.State)
	c.mu.Lock()
	defer c.mu.Unlock()
	// A gateway that has not read the round, or its draw, leaves these out.
	keeps := func(known *int, told int) bool {
		if *known == 0 {
			*known = told
		}
		return told == 0 || told == *known
	}
	if (!isPlace || !keeps(&v.number, got.Draw.Number) || !keeps(&v.position, got.Position)) && v.harm == "" {
		v.harm = fmt.Sprintf("%s had number %d and position %d, and %q was answered %d %s", v.name, v.number, v.position, r.call, r.status, r.body)
	}
	if isPlace {
		*into = got
	}
	return isPlace
}

// buys has the visitor and a friend order with one pass at the same moment. A third buyer tries it afterwards.
func (c *roomCrowd) buys(v *visitor, pass string, here, there *gateway) bool {
	as := func(buyer string) call {
		return order(buyer, "drop", 1).at("/api/drop").with("Stockgate-Room", pass).with(passHeader, v.name)
	}
	friend := there.begin(as(v.name + "-friend"))
	outcomes := []string{here.send(as(v.name)).outcome(), friend().outcome()}
	if !slices.Contains(outcomes, won) {
		return false
	}
	there.send(as(v.name + "-cousin"))
	return true
}

func (c *roomCrowd) all() []visitor {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := make([]visitor, len(c.visitors))
	for i, v := range c.visitors {
		all[i] = *v
	}
	return all
}

func noPlaceLostOrGivenTwice(s *storm, _ record) (breaches []string) {
	owners := map[string]string{}
	for _, v := range s.line.all() {
		if v.harm != "" {
			breaches = append(breaches, v.harm)
		}
		for kind, n := range map[string]int{"number": v.number, "position": v.position} {
			place := fmt.Sprint(kind, " ", n)
			if n > 0 && owners[place] != "" {
				breaches = append(breaches, fmt.Sprintf("%s and %s both have %s", owners[place], v.name, place))
			}
			owners[place] = v.name
		}
	}
	return breaches
}

func noPassServesTwoBuyers(s *storm, _ record) (breaches []string) {
	served := map[string]string{}
	for _, v := range s.side.visits() {
		pass := v.header.Get(passHeader)
		if pass != "" && served[pass] != "" && served[pass] != v.buyer {
			breaches = append(breaches, fmt.Sprintf("the pass of %s served %s and %s", pass, served[pass], v.buyer))
		}
		served[pass] = v.buyer
	}
	return breaches
}

// theLineMovesOn waits until everyone who stayed has bought, and the fleet's figures say so.
func theLineMovesOn(s *storm, _ record) []string {
	becomes(s.t, "the visitors who are still in the line", func() string {
		return fmt.Sprint(slices.DeleteFunc(s.line.all(), func(v visitor) bool { return v.done }))
	}, "[]")
	type figures struct{ Round, Joined, Waiting, Alive, Bought int }
	joined := len(s.line.all())
	for _, g := range s.gateways {
		becomes(s.t, "the room's figures", func() figures { return adminGet[figures](g, "/api/v1/rooms/drop") },
			figures{Round: 1, Joined: joined, Bought: joined - leavers})
	}
	s.t.Logf("%d visitors went through the room", joined)
	return nil
}
