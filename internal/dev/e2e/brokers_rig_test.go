package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	shopToken = "e2e-shop-token-0123456789abcdef"

	// publishingRoutes sends the calls that order makes to the broker "mq".
	publishingRoutes = `
routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", queue: {rate: 200/s, broker: mq}}
    filters: [stock]`
)

// brokerRig is a running broker with one destination.
type brokerRig struct {
	// settings are the keys of its entry under brokers.
	settings string
	// bodies is everything that has been published so far, repeats and all.
	bodies func() []string
	// stop loses nothing that the broker has confirmed.
	stop, start func()
}

func (b brokerRig) part(settings ...string) string {
	return fmt.Sprintf("brokers: {mq: {%s%s}}", b.settings, more(settings))
}

func rabbitMQRig(server *testenv.RabbitMQ, queue string) brokerRig {
	server.Declare(queue)
	var taken []string
	return brokerRig{
		settings: fmt.Sprintf("url: %q, routing_key: %s", server.URL(), queue),
		bodies: func() []string {
			for _, m := range server.Take(queue) {
				taken = append(taken, string(m.Body))
			}
			return taken
		},
		stop: func() { server.Kill() }, start: server.Start,
	}
}

func kafkaRig(t *testing.T) brokerRig {
	server := testenv.StartKafka(t, "orders")
	return brokerRig{
		settings: fmt.Sprintf("url: \"kafka://%s\", topic: orders", server.Addr()),
		bodies: func() (all []string) {
			for _, r := range server.Records() {
				all = append(all, string(r.Value))
			}
			return all
		},
		stop: func() { server.Close() }, start: server.Start,
	}
}

func redisRig(t *testing.T) brokerRig {
	server := testenv.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	return brokerRig{
		settings: fmt.Sprintf("url: %q, stream: orders", server.URL()),
		bodies: func() (all []string) {
			for field := range strings.Lines(server.Do("XRANGE", "orders", "-", "+")) {
				if strings.HasPrefix(field, "{") {
					all = append(all, field)
				}
			}
			return all
		},
		stop: func() { server.Kill() }, start: server.Start,
	}
}

// publishingGateway has a token for the shop, and no shop to reach.
func publishingGateway(t *testing.T, parts ...string) *gateway {
	t.Helper()
	g := &gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()}
	g.configure(append(parts, upstreamAt("http://"+testenv.FreeAddr(t)), buyerByHeader, publishingRoutes)...)
	path := filepath.Join(g.dir, "gateway.yaml")
	file, err := os.ReadFile(path)
	must(t, err)
	tokens := adminToken + ", tokens: [{name: consumer, role: shop, token: " + shopToken + "}]"
	must(t, os.WriteFile(path, []byte(strings.Replace(string(file), adminToken, tokens, 1)), 0o600))
	g.start()
	return g
}

// report is one call of a consumer's.
func (g *gateway) report(holdID, kind, orderID string) reply {
	body := ""
	if orderID != "" {
		body = fmt.Sprintf(`{"order_id": %q}`, orderID)
	}
	return exchange(g.t, g.adminAddr, post("/api/v1/holds/"+holdID+"/"+kind, "application/json", body).with("Authorization", "Bearer "+shopToken))
}

// reports repeats a report as a consumer should, until it is answered.
func (g *gateway) reports(holdID, kind, orderID string) {
	g.t.Helper()
	var last reply
	testenv.Eventually(g.t, "a report is answered", func() bool {
		last = g.report(holdID, kind, orderID)
		return last.status < 500
	})
	last.hasStatus(200)
}

type publishedOrder struct {
	HoldID             string `json:"hold_id"`
	Sale, Buyer, Route string
	Lines              []line
	Request            struct {
		Method, Target, Body string
		Headers              http.Header
	}
}

func published[T any](t *testing.T, b brokerRig) (all []T) {
	t.Helper()
	for _, body := range b.bodies() {
		var message T
		must(t, json.Unmarshal([]byte(body), &message))
		all = append(all, message)
	}
	return all
}

// consume places each hold's order once and reports every message, until it has had so many holds.
func (g *gateway) consume(b brokerRig, holds int) (orderIDs map[string]string) {
	g.t.Helper()
	orderIDs = map[string]string{}
	testenv.Eventually(g.t, "the consumer has every order", func() bool {
		for _, o := range published[publishedOrder](g.t, b) {
			orderIDs[o.HoldID] = "order-of-" + o.Buyer
		}
		return len(orderIDs) >= holds
	})
	for _, o := range published[publishedOrder](g.t, b) {
		g.reports(o.HoldID, "placed", orderIDs[o.HoldID])
	}
	return orderIDs
}
