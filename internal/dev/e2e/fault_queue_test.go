package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// The storm's three ways to order.
const (
	directPath   = "/api/orders"
	queuedPath   = "/api/queued"
	streamedPath = "/api/streamed"

	stormRoutes = `
routes:
  - match: {method: POST, path: /api/orders}
    upstream: shop
    order: {` + stormCart + `, ` + stormReply + `}
    filters: [stock_check, stock]
  - match: {method: POST, path: /api/queued}
    upstream: shop
    order: {` + stormCart + `, ` + stormReply + `, queue: {rate: 200/s}}
    filters: [stock_check, stock]
  - match: {method: POST, path: /api/streamed}
    upstream: shop
    order: {` + stormCart + `, queue: {rate: 200/s, broker: stream}}
    filters: [stock_check, stock]` + sideRoute + sizesRoute + roomRoute + `
  - {match: {path_prefix: /}, upstream: site}`
	stormCart  = `sale: launch, lines: "json:lines", sku: "line:sku", quantity: "line:quantity", other_items: pass`
	stormReply = `order_id: "json:order_id", outcome: http_status`

	// viaHeader tells which gateway an order came from, since any may deliver a queued one.
	viaHeader = "X-Via"
)

func killInMidDelivery(s *storm, b blow) {
	const buyer = "delivered-slowly"
	s.ordersUntil(s.gateways[b.victim], buyer, func(c call) call { return c.at(queuedPath).with(waitHeader, "1") }, func() bool {
		time.Sleep(crowdPace) // each is answered at once
		return s.shopSaw(buyer)
	})
	visits := s.shop.visits()
	sender, err := strconv.Atoi(visits[slices.IndexFunc(visits, func(v visit) bool { return strings.HasPrefix(v.buyer, buyer) })].header.Get(viaHeader))
	must(s.t, err)
	s.gateways[sender].Kill()
	time.Sleep(b.lasts)
	s.gateways[sender].start()
}

// killAtReply kills whichever gateway first waits for the reply to a request with the text.
func (s *storm) killAtReply(b blow, relays []*testenv.Relay, text string) {
	var traps []<-chan struct{}
	for _, relay := range relays {
		traps = append(traps, relay.StallAtNextReplyTo(text))
	}
	testenv.Eventually(s.t, "a gateway waits for the reply to "+text, func() bool { return slices.ContainsFunc(traps, hasSprung) })
	g := s.gateways[slices.IndexFunc(traps, hasSprung)]
	g.Kill()
	for _, relay := range relays {
		relay.Heal()
	}
	time.Sleep(b.lasts)
	g.start()
}

// restartBroker freezes it first, so that it dies with messages that it has not confirmed.
func restartBroker(s *storm, b blow) {
	accepted := func(n int) {
		n += len(s.tickets(streamedPath))
		testenv.Eventually(s.t, "orders are accepted without the broker", func() bool { return len(s.tickets(streamedPath)) >= n })
	}
	testenv.Eventually(s.t, "the broker has messages to lose", func() bool { return s.arrivals(streamedPath) > 0 })
	s.broker.Freeze()
	accepted(1)
	time.Sleep(b.lasts)
	s.broker.Kill()
	accepted(1)
	before := s.arrivals(streamedPath)
	s.broker.Start()
	testenv.Eventually(s.t, "orders are published again", func() bool { return s.arrivals(streamedPath) > before })
}

// issued is a ticket that a buyer was given.
type issued struct {
	path, hold string
	call       call
}

func (s *storm) tickets(target string) (all []issued) {
	for _, r := range s.crowd.allReplies() {
		if r.err == nil && r.status == http.StatusAccepted && r.call.target == target {
			path := r.ticketPath()
			raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(path, ticketsPath))
			must(s.t, err)
			all = append(all, issued{path, uuid.UUID(raw[:16]).String(), r.call})
		}
	}
	return all
}

// ticketsAreTrue wants sold for an order of that buyer's that is paid, and released for any other.
func ticketsAreTrue(s *storm, r record) (breaches []string) {
	tickets := append(s.tickets(queuedPath), s.tickets(streamedPath)...)
	shown := make([]func() ticketStatus, len(tickets))
	for i, t := range tickets {
		shown[i] = inBackground(func() ticketStatus { return s.gateways[i%stormGateways].pollsTicket(t.path) })
	}
	for i, t := range tickets {
		want := "released"
		if n := slices.IndexFunc(r.visits, func(v visit) bool { return v.hold == t.hold }); n >= 0 {
			if v := r.visits[n]; v.body != t.call.body || !strings.Contains(t.call.headers, ": "+v.buyer+"\r\n") {
				breaches = append(breaches, fmt.Sprintf("%q got the ticket of order %d", t.call, v.number))
			} else if r.fates[v.number].state == "paid" {
				want = "sold"
			}
		} else if !s.wasUnknown(t.hold) && !s.hadTooManyUnknown(t.hold) {
			breaches = append(breaches, fmt.Sprintf("hold %s never reached the shop, though no delivery of it was cut short", t.hold))
		}
		if got := shown[i]().State; got != want {
			breaches = append(breaches, fmt.Sprintf("the ticket of hold %s shows %q, and the shop's record %s", t.hold, got, want))
		}
	}
	return breaches
}

func (s *storm) wasUnknown(hold string) bool {
	var entries int
	must(s.t, s.ledger.QueryRowContext(s.t.Context(), "SELECT COUNT(*) FROM stockgate_journal WHERE to_state = 'unknown' AND hold_id = '"+hold+"'").Scan(&entries))
	return entries > 0
}

// hadTooManyUnknown reports whether the hold was released unsent after 3 units of its buyer had become unknown.
func (s *storm) hadTooManyUnknown(hold string) bool {
	var units int
	must(s.t, s.ledger.QueryRowContext(s.t.Context(), `SELECT COALESCE(SUM(earlier.quantity), 0) FROM stockgate_journal earlier JOIN
		(SELECT DISTINCT buyer, at FROM stockgate_journal WHERE cause = 'never_sent' AND to_state = 'released' AND hold_id = '`+hold+`') unsent
		ON earlier.buyer = unsent.buyer AND earlier.at <= unsent.at WHERE earlier.to_state = 'unknown' AND earlier.from_state <> 'unknown'`).Scan(&units))
	return units >= 3
}

// nothingPublishedIsLost reads the stream afresh, so a message that a restart took is missed even if it was consumed.
func nothingPublishedIsLost(s *storm, _ record) (breaches []string) {
	messages, err := s.consumer.read(s.t.Context(), "-")
	must(s.t, err)
	inStream := map[string]bool{}
	for _, m := range messages {
		inStream[m.Hold] = true
	}
	for _, t := range s.tickets(streamedPath) {
		if !inStream[t.hold] {
			breaches = append(breaches, fmt.Sprintf("hold %s got a ticket, and is not in the stream", t.hold))
		}
	}
	s.t.Logf("%d orders came by the queue, and %d by the broker in %d messages", s.arrivals(queuedPath), len(inStream), len(messages))
	if s.arrivals(queuedPath) == 0 || len(inStream) == 0 {
		breaches = append(breaches, "a queued route carried no order")
	}
	return breaches
}
