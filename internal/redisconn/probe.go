package redisconn

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/redis/rueidis"
	"golang.org/x/sync/errgroup"
)

const (
	probeEvery = 250 * time.Millisecond

	clusterSlots = 16384
	// clusterProbes keys, spread evenly, reach every node that has a sixteenth of the slots in one run.
	clusterProbes = 17
)

// watch dials until Redis works, and then probes it, because the breaker changes state only when it is called.
// Half-open is still DB-lock mode, so the breaker's trial call is always a probe. No buyer waits for it or can cancel
// it.
func (c *Conn) watch(ctx context.Context, failures int, tried func()) {
	p := &prober{conn: c, script: NewScript("probe.lua"), limit: failures}
	ticker := time.NewTicker(probeEvery)
	defer ticker.Stop()
	for connected := false; ctx.Err() == nil; {
		if connected {
			p.check(ctx)
		} else {
			connected = p.connect(ctx)
			tried()
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// prober belongs to watch's goroutine.
type prober struct {
	conn          *Conn
	script        Script
	keys          []string
	failed, limit int // probes in a row

	detected bool
	// detectedAfter is the connection's last failure when detectSharding last ran.
	detectedAfter *error
}

func (p *prober) connect(ctx context.Context) bool {
	err := p.conn.dial()
	if err == nil {
		err = p.probe(ctx)
	}
	if err != nil {
		p.conn.lastFailure.Store(&err)
		p.conn.useDBLock()
		return false
	}
	p.conn.useRedis()
	return true
}

// check also counts failed probes apart from the breaker. With one cluster node down, the answers of the others would
// keep the breaker closed, and every claim on that node would wait for the whole timeout.
func (p *prober) check(ctx context.Context) {
	_, err := p.conn.throughBreaker(func() (rueidis.RedisResult, error) { return rueidis.RedisResult{}, p.probe(ctx) })
	switch {
	case errors.Is(err, errUnavailable) || ctx.Err() != nil: // nothing was learnt
	case err == nil:
		if p.failed >= p.limit {
			p.conn.useRedis()
		}
		p.failed = 0
	default:
		p.conn.scriptFailures.clear() // Redis fails as a whole, which is no fault of one script
		if p.failed++; p.failed >= p.limit || !p.conn.Available() {
			p.conn.useDBLock()
		}
	}
}

// probe runs detectSharding at the start and after any failure, because a cloud can add shards behind the same address.
func (p *prober) probe(ctx context.Context) error {
	if p.keys == nil {
		p.keys = probeKeys(*p.conn.client.Load())
	}
	keys := p.keys
	if !p.conn.Sharded() {
		keys = keys[:1]
	}
	if err := p.writeEach(ctx, keys); err != nil {
		return err
	}
	failure := p.conn.lastFailure.Load()
	if p.detected && failure == p.detectedAfter {
		return nil
	}
	if err := p.detectSharding(ctx); err != nil {
		return err
	}
	p.detected, p.detectedAfter = true, failure
	return nil
}

// detectSharding finds out whether Redis is sharded. It writes keys of different slots one by one, and then looks for all of them
// in one call. Some proxies refuse that call, each with a different error. Others send it to the server of its first key.
func (p *prober) detectSharding(ctx context.Context) error {
	if err := p.writeEach(ctx, p.keys); err != nil {
		return err
	}
	if (*p.conn.client.Load()).Mode() == rueidis.ClientModeCluster {
		p.conn.sharded.Store(true)
		return nil
	}
	_, err := p.conn.call(ctx, p.script, p.keys, nil)
	if errors.Is(err, errTimeout) || errors.As(err, new(abandoned)) {
		return err
	}
	p.conn.sharded.Store(err != nil)
	return nil
}

func (p *prober) writeEach(ctx context.Context, keys []string) error {
	var calls errgroup.Group
	for _, key := range keys {
		calls.Go(func() error {
			_, err := p.conn.call(ctx, p.script, []string{key}, nil)
			return err
		})
	}
	return calls.Wait()
}

func probeKeys(client rueidis.Client) []string {
	const stride, slack = clusterSlots/clusterProbes + 1, 32
	keys := make([]string, clusterProbes)
	for n := 0; slices.Contains(keys, ""); n++ {
		key := probeKey + ":" + strconv.Itoa(n)
		command := client.B().Get().Key(key).Build() // only built, for its slot; outside a cluster that has a flag above it
		if slot := int(command.Slot()) % clusterSlots; slot%stride < slack {
			keys[slot/stride] = key
		}
	}
	return keys
}
