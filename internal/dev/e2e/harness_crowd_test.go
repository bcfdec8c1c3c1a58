package e2e

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
)

// crowd is many calls over a bounded number of connections. No call is repeated, and a connection that gets no reply
// makes no more calls.
type crowd struct {
	calls       int
	connections int
	call        func(i int) call
}

// buyers is a crowd in which everybody has a name of their own and wants one unit of item 1001.
func buyers(prefix string, n, connections int) crowd {
	return crowd{n, connections, func(i int) call { return buy(fmt.Sprint(prefix, "-", i)) }}
}

// tally counts replies by outcome.
type tally map[string]int

// rush sends the crowd, its connections spread over the gateways.
func (c crowd) rush(gateways ...*gateway) tally {
	var (
		next    atomic.Int64
		workers sync.WaitGroup
		mu      sync.Mutex
		total   = tally{}
	)
	for n := range c.connections {
		workers.Go(func() {
			own := c.work(gateways[n%len(gateways)], &next)
			mu.Lock()
			defer mu.Unlock()
			for outcome, count := range own {
				total[outcome] += count
			}
		})
	}
	workers.Wait()
	return total
}

func (c crowd) work(g *gateway, next *atomic.Int64) tally {
	own := tally{}
	for {
		conn, err := dial(g.t, g.addr)
		if err != nil {
			own[noReply]++
			return own
		}
		again := c.use(g, conn, next, own)
		_ = conn.Close()
		if !again {
			return own
		}
	}
}

// use makes calls on one connection, and reports whether the gateway asked for a new one.
func (c crowd) use(g *gateway, conn *connection, next *atomic.Int64, own tally) bool {
	for g.t.Context().Err() == nil {
		i := int(next.Add(1)) - 1
		if i >= c.calls {
			break
		}
		r := conn.exchange(g.t, c.call(i))
		own[r.outcome()]++
		if r.err != nil || r.closes {
			return r.err == nil
		}
	}
	return false
}

// beginRush sends the crowd without waiting for it.
func (c crowd) beginRush(gateways ...*gateway) (wait func() tally) {
	return inBackground(func() tally { return c.rush(gateways...) })
}

// answers checks the outcomes that a crowd gets from the gateway.
func (g *gateway) answers(c crowd, want tally) {
	g.t.Helper()
	if got := c.rush(g); !maps.Equal(got, want) {
		g.t.Errorf("the crowd got %v, want %v", got, want)
	}
}
