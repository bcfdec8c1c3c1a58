package prededuct

import (
	"context"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/stockgate/stockgate/internal/stock"
)

const (
	// counterLifetime, in ms, is how long a counter can refuse buyers after its last sync.
	counterLifetime = "3000"
	// syncsInFlight keeps a large sale's sync from delaying claims.
	syncsInFlight = 4
	// shardedSyncsInFlight is higher because there each key needs a call of its own.
	shardedSyncsInFlight = 64
)

// Sync overwrites each counter unless Redis has a newer one. In DB-lock mode there is nothing to do, and no error.
func (c *Counters) Sync(ctx context.Context, counters []stock.Counter) error {
	if !c.conn.Available() {
		return nil
	}
	perCall, inFlight := maxBatch, syncsInFlight
	if c.conn.Sharded() {
		perCall, inFlight = 1, shardedSyncsInFlight
	}
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(inFlight)
	for chunk := range slices.Chunk(split(counters), perCall) {
		calls.Go(func() error { return c.overwrite(ctx, chunk) })
	}
	return calls.Wait()
}

// write is one key of sync.lua, with its value.
type write struct{ key, value string }

func split(counters []stock.Counter) []write {
	writes := make([]write, 0, len(counters))
	for _, counter := range counters {
		of := max(counter.Shards, 1)
		for i := range of {
			s := shard{counter.Item, i, of}
			value := strconv.Itoa(s.part(max(counter.Available, 0))) + " " + strconv.FormatInt(counter.Seq, 10)
			writes = append(writes, write{s.keys().Counter(), value})
		}
	}
	return writes
}

func (c *Counters) overwrite(ctx context.Context, writes []write) error {
	keys := make([]string, len(writes))
	args := make([]string, len(writes), len(writes)+1)
	for i, w := range writes {
		keys[i], args[i] = w.key, w.value
	}
	_, err := c.conn.Run(ctx, c.syncScript, keys, append(args, counterLifetime))
	return err
}
