package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/redis/rueidis"
)

const stormStream = "orders"

// consumer is the shop's order service behind the broker: it drops repeats by hold id, places each order, and reports back.
type consumer struct {
	*storm
	client rueidis.Client
	work   sync.WaitGroup
}

// streamed is one message.
type streamed struct {
	entry   string
	Hold    string `json:"hold_id"`
	Buyer   string
	Request struct {
		Target, Body string
		Headers      http.Header
	}
}

func startConsumer(t *testing.T, s *storm) *consumer {
	t.Helper()
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{s.broker.Addr()}, ForceSingleClient: true, DisableCache: true, DisableRetry: true})
	must(t, err)
	c := &consumer{storm: s, client: client}
	t.Cleanup(func() {
		c.work.Wait()
		client.Close()
	})
	c.work.Go(func() { c.run(t.Context()) })
	return c
}

func (c *consumer) run(ctx context.Context) {
	from, seen := "-", map[string]bool{}
	for ; ctx.Err() == nil; time.Sleep(crowdPace) {
		messages, _ := c.read(ctx, from) // the broker may be down
		for _, m := range messages {
			if from = "(" + m.entry; !seen[m.Hold] {
				seen[m.Hold] = true
				v := c.place(m)
				c.work.Go(func() { c.report(ctx, v) })
			}
		}
	}
}

func (c *consumer) read(ctx context.Context, from string) ([]streamed, error) {
	entries, err := c.client.Do(ctx, c.client.B().Xrange().Key(stormStream).Start(from).End("+").Build()).AsXRange()
	messages := make([]streamed, len(entries))
	for i, e := range entries {
		messages[i].entry = e.ID
		_ = json.Unmarshal([]byte(e.FieldValues["body"]), &messages[i]) // the judge minds an order with no hold
	}
	return messages, err
}

// place writes to the shop's record, so that one judge sees the orders of every route.
func (c *consumer) place(m streamed) visit {
	c.shop.mu.Lock()
	defer c.shop.mu.Unlock()
	v := visit{
		number: len(c.shop.seen) + 1, target: m.Request.Target, header: m.Request.Headers, body: m.Request.Body,
		buyer: m.Buyer, hold: m.Hold, lines: readLines([]byte(m.Request.Body)),
	}
	c.shop.seen = append(c.shop.seen, v)
	return v
}

// report tries each gateway in turn until one has taken the report.
func (c *consumer) report(ctx context.Context, v visit) {
	call := post("/api/v1/holds/"+v.hold+"/placed", "application/json", fmt.Sprintf(`{"order_id":"%d"}`, v.number))
	if !isPlaced(v) {
		call = post("/api/v1/holds/"+v.hold+"/failed", "application/json", "{}")
	}
	for n := v.number; ctx.Err() == nil && c.gateways[n%stormGateways].admin(call).status != http.StatusOK; n++ {
		time.Sleep(4 * crowdPace)
	}
}
