package prededuct

import (
	"context"
	"fmt"
	"time"

	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/stock"
)

// markLifetime, in ms, is how long a lost GiveBack can keep a buyer out.
const markLifetime = "2000"

// The actions of take.lua.
const (
	actionTake = "take"
	actionRead = "read"
	actionGive = "give"
)

// batch is one call of take.lua.
type batch struct {
	entries    []entry
	lastJoined time.Time
	// verdicts may be read once decided is closed: a letter for each entry, or empty if Redis did not say.
	verdicts string
	decided  chan struct{}
}

// entry is one line of a claim, on its way to Redis.
type entry struct {
	buyer string
	terms
}

type terms struct {
	action   string
	quantity int
	perBuyer int
	keyed    bool
}

func newEntry(action string, ask stock.Ask, line stock.AskLine) entry {
	return entry{ask.Buyer, terms{action, line.Quantity, line.PerBuyer, ask.Keyed}}
}

func (t terms) encode() string {
	keyed := 0
	if t.keyed {
		keyed = 1
	}
	return fmt.Sprintf("%s %d %d %d", t.action, t.quantity, t.perBuyer, keyed)
}

// decide runs the script. It drops any error: the breaker has counted it, and logs it if Redis keeps failing.
func (c *Counters) decide(item redisconn.ItemKeys, entries []entry) (verdicts string) {
	keys := append(make([]string, 0, 1+len(entries)), item.Counter())
	args := append(make([]string, 0, 1+len(entries)), markLifetime)
	var encoded string
	for i, e := range entries {
		if i == 0 || e.terms != entries[i-1].terms {
			encoded = e.encode()
		}
		keys = append(keys, item.Mark(e.buyer))
		args = append(args, encoded)
	}
	reply, err := c.conn.Run(context.Background(), c.takeScript, keys, args)
	if err != nil {
		return ""
	}
	if verdicts, err = reply.ToString(); err != nil || len(verdicts) != len(entries) {
		return ""
	}
	return verdicts
}
