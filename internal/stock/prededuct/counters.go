// Package prededuct is step 2 of a claim: counters in Redis that turn the crowd away before it reaches the ledger.
// They may refuse a claim, but never grant one. The package also records which ledger sells each sale.
//
// It knows nothing of holds, SQL or HTTP. Start at Counters.Take, then lua/take.lua.
package prededuct

import (
	"strings"
	"sync"
	"time"

	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/stock"
)

// Counters implements stock.Prededucter.
type Counters struct {
	conn       *redisconn.Conn
	takeScript redisconn.Script
	syncScript redisconn.Script
	ownScript  redisconn.Script
	senders    sync.WaitGroup

	mu sync.Mutex
	// queues has the batches not yet sent. A shard is in it for as long as its sender runs.
	queues map[shard][]*batch
	// batches counts those queued and those being sent.
	batches int
	closed  bool
}

// New uses conn, but does not own it.
func New(conn *redisconn.Conn) *Counters {
	return &Counters{
		conn:       conn,
		takeScript: redisconn.NewScript("take.lua"),
		syncScript: redisconn.NewScript("sync.lua"),
		ownScript:  redisconn.NewScript("own.lua"),
		queues:     map[shard][]*batch{},
	}
}

// Take answers within the Redis timeout, time in the queue included.
func (c *Counters) Take(ask stock.Ask) stock.Answer {
	if !c.conn.Prededucts() {
		return stock.AskLedger
	}
	now := time.Now()
	deadline := time.NewTimer(c.conn.Timeout())
	defer deadline.Stop()

	// Items may live on different servers, so several lines cannot be deducted atomically.
	action := actionTake
	if len(ask.Lines) > 1 {
		action = actionRead
	}
	places := make([]place, 0, 4)
	for _, line := range ask.Lines {
		t, ok := c.enqueue(shardOf(ask.Buyer, line), newEntry(action, ask, line), now)
		if !ok {
			return stock.AskLedger
		}
		places = append(places, t)
	}
	verdicts := make([]byte, 0, 4)
	for _, t := range places {
		select {
		case <-t.batch.decided:
		case <-deadline.C:
			return stock.AskLedger
		}
		if t.batch.verdicts == "" {
			return stock.AskLedger
		}
		verdicts = append(verdicts, t.shard.forItem(t.batch.verdicts[t.index]))
	}
	return answer(string(verdicts))
}

// answer sums up take.lua's letters for the lines of a claim. The first that applies wins.
func answer(verdicts string) stock.Answer {
	switch {
	case verdicts == "t":
		return stock.Taken
	case strings.Contains(verdicts, "r"):
		return stock.AskLedger
	case strings.Contains(verdicts, "b"):
		return stock.OverBuyerLimit
	case strings.Contains(verdicts, "n"):
		return stock.NoneLeft
	case strings.Contains(verdicts, "f"):
		return stock.TooFewLeft
	}
	return stock.AskLedger
}

// GiveBack shares the shard's queue with Take, so a buyer who tries again at once finds the units back.
func (c *Counters) GiveBack(ask stock.Ask) {
	if len(ask.Lines) == 1 && c.conn.Available() {
		c.enqueue(shardOf(ask.Buyer, ask.Lines[0]), newEntry(actionGive, ask, ask.Lines[0]), time.Now())
	}
}

// Close waits for what is queued. Later claims get AskLedger.
func (c *Counters) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.senders.Wait()
}
