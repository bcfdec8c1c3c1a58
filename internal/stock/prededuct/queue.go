package prededuct

import "time"

// A claim that finds no room in the queue goes on to the ledger.
const (
	// maxBatch keeps a script, during which Redis serves nobody else, under a millisecond.
	maxBatch = 256
	// maxItemBatches leaves room for other counters beside a hot one.
	maxItemBatches = 128
	// maxBatches also bounds the senders.
	maxBatches = 2048
)

// place says where an entry's verdict will be.
type place struct {
	shard shard
	batch *batch
	index int
}

// enqueue needs no timer: an idle shard's entry leaves at once, and a batch is whatever arrives during a call.
func (c *Counters) enqueue(s shard, e entry, now time.Time) (place, bool) {
	if e.quantity < 1 || e.perBuyer < 0 {
		return place{}, false // the script would fail, and the rest of the batch with it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return place{}, false
	}
	queue, sending := c.queues[s]
	if len(queue) == 0 || len(queue[len(queue)-1].entries) == maxBatch {
		if len(queue) == maxItemBatches || c.batches == maxBatches {
			return place{}, false
		}
		queue = append(queue, &batch{decided: make(chan struct{})})
		c.queues[s] = queue
		c.batches++
	}
	b := queue[len(queue)-1]
	b.entries = append(b.entries, e)
	b.lastJoined = now
	if !sending {
		c.senders.Go(func() { c.send(s) })
	}
	return place{s, b, len(b.entries) - 1}, true
}

// send empties one shard's queue, a call at a time. The client pipelines the calls of different shards.
func (c *Counters) send(s shard) {
	keys := s.keys()
	for b := c.next(s, false); b != nil; b = c.next(s, true) {
		// Deduct nothing for claims that have all given up and gone to the ledger.
		if time.Since(b.lastJoined) < c.conn.Timeout() {
			b.verdicts = c.decide(keys, b.entries)
		}
		close(b.decided)
	}
}

// next takes the shard's oldest batch. After nil the sender must end.
func (c *Counters) next(s shard, finishedOne bool) *batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if finishedOne {
		c.batches--
	}
	queue := c.queues[s]
	if len(queue) == 0 {
		delete(c.queues, s)
		return nil
	}
	b := queue[0]
	queue[0] = nil
	c.queues[s] = queue[1:]
	return b
}
