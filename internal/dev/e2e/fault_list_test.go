package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// fault breaks something, waits for proof that the sale felt it, and repairs it. One that does nothing fails the test.
type fault struct {
	name   string
	lane   int
	strike func(*storm, blow)
}

// Faults in one lane handle the same things, so they take turns. Those in different lanes overlap.
const (
	redisLane = iota
	ledgerLane
	shopLane
	brokerLane
	laneCount
)

// Texts that mark a request on the wire: a pre-deduction's terms, a publish, and the causes that a commit writes to the journal.
const (
	wireTake     = "take 1 "
	wirePublish  = "XADD"
	wireDispatch = "dispatched"
	wireClaim    = "claimed"
	wireSettle   = "shop_said_yes"
	// wirePass is the state that a room's commit writes when a visitor gets a pass.
	wirePass = "collected"
)

func allFaults() []fault {
	return []fault{
		{"Redis is killed", redisLane, func(s *storm, b blow) { s.withoutRedis(b, s.redis.Kill, s.redis.Start) }},
		{"Redis is frozen", redisLane, func(s *storm, b blow) { s.withoutRedis(b, s.redis.Freeze, s.redis.Thaw) }},
		{"Redis is flushed", redisLane, flushRedis},
		{"Redis fails over to a stale replica", redisLane, failOverToStaleReplica},
		{"Redis is cut off from one gateway", redisLane, func(s *storm, b blow) {
			s.withoutRedis(b, s.toRedis[b.victim].Cut, s.toRedis[b.victim].Heal)
		}},
		{"the reply to a pre-deduction is lost", redisLane, func(s *storm, b blow) { s.loseReplies(s.toRedis[b.victim], wireTake) }},
		{"the reply to a claim's commit is lost", ledgerLane, func(s *storm, b blow) { s.loseReplies(s.toLedger[b.victim], wireClaim) }},
		{"the reply to a settlement's commit is lost", ledgerLane, func(s *storm, b blow) { s.loseReplies(s.toLedger[b.victim], wireSettle) }},
		{"the reply to a room's commit is lost", ledgerLane, func(s *storm, b blow) { s.loseReplies(s.toLedger[b.victim], wirePass) }},
		{"a gateway is killed as it gives a pass", ledgerLane, func(s *storm, b blow) { s.killAtReply(b, s.toLedger, wirePass) }},
		{"the database crashes", ledgerLane, crashDatabase},
		{"a gateway is killed between the hold and the shop", ledgerLane, killBeforeSending},
		{"a gateway is killed while the shop has its order", ledgerLane, killAfterSending},
		{"a gateway is killed as it takes orders from a queue", ledgerLane, func(s *storm, b blow) { s.killAtReply(b, s.toLedger, wireDispatch) }},
		{"a gateway is killed while the shop has its queued order", ledgerLane, killInMidDelivery},
		{"a gateway is killed before the broker confirms", ledgerLane, func(s *storm, b blow) { s.killAtReply(b, s.toBroker, wirePublish) }},
		{"a gateway restarts during an outage, after a sale was extended", ledgerLane, restartDuringOutage},
		{"a gateway restarts on a file that renames a sold-out sale", ledgerLane, restartWithRenamedSale},
		{"a sale's rows are restored from a backup", ledgerLane, restoreOneSale},
		{"the broker restarts", brokerLane, restartBroker},
		{"a gateway is frozen while it holds the row lock", ledgerLane, freezeWithRowLock},
		{"the shop is slow", shopLane, shopAnswers(slowly)},
		{"the shop hangs up", shopLane, shopAnswers(hangUp)},
		{"the shop answers 502", shopLane, shopAnswers(badGateway)},
	}
}

// withoutRedis checks that the victim goes to DB-lock mode and that orders flow meanwhile.
func (s *storm) withoutRedis(b blow, stop, restart func()) {
	s.seesMode(b.victim, "redis")
	stop()
	time.Sleep(b.lasts)
	s.seesMode(b.victim, "db_lock")
	s.ordersArrive(2)
	restart()
}

func flushRedis(s *storm, _ blow) {
	for range 3 {
		testenv.Eventually(s.t, "Redis has counters", func() bool { return s.redis.Do("DBSIZE") != "0" })
		s.redis.Do("FLUSHALL")
		s.redis.Do("SCRIPT", "FLUSH")
		s.ordersArrive(1)
	}
}

func failOverToStaleReplica(s *storm, b blow) {
	host, port, _ := strings.Cut(s.redis.Addr(), ":")
	replica := startStormRedis(s.t)
	replica.Do("REPLICAOF", host, port) // not on its command line, or it would be a replica again after a restart
	testenv.Eventually(s.t, "the replica has the counters", func() bool {
		return strings.Contains(replica.Do("INFO", "replication"), "master_link_status:up") && replica.Do("DBSIZE") != "0"
	})
	replica.Do("REPLICAOF", "NO", "ONE")
	s.ordersArrive(3) // which the replica never gets
	s.redis.Kill()
	s.redis = replica
	for _, relay := range s.toRedis {
		relay.TurnTo(replica.Addr())
	}
	testenv.Eventually(s.t, "the gateways use the replica", func() bool { return replica.CallsOf("evalsha") > 0 })
	s.seesMode(b.victim, "redis")
}

func (s *storm) loseReplies(relay *testenv.Relay, to string) {
	for range 2 {
		lost := relay.LoseNextReplyTo(to)
		testenv.Eventually(s.t, "a reply to "+to+" is lost", func() bool { return hasSprung(lost) })
	}
}

func hasSprung(trap <-chan struct{}) bool {
	select {
	case <-trap:
		return true
	default:
		return false
	}
}

func crashDatabase(s *storm, b blow) {
	before := s.crowd.outcomes()["unavailable"]
	s.server.Crash()
	time.Sleep(b.lasts)
	testenv.Eventually(s.t, "buyers get unavailable", func() bool { return s.crowd.outcomes()["unavailable"] > before })
	for _, g := range s.gateways {
		equal(s.t, "a page's status without the ledger", g.send(get("/page")).status, http.StatusOK)
	}
	s.server.Start()
	s.ordersArrive(2)
}

func killBeforeSending(s *storm, b blow) {
	relay := s.toLedger[b.victim]
	committed := relay.StallAtNextReplyTo(wireClaim)
	testenv.Eventually(s.t, "a claim is committed", func() bool { return hasSprung(committed) })
	s.gateways[b.victim].Kill()
	relay.Heal()
	time.Sleep(b.lasts)
	s.gateways[b.victim].start()
}

func killAfterSending(s *storm, b blow) {
	g := s.gateways[b.victim]
	s.ordersUntil(g, "kept-waiting", func(c call) call { return c.with(waitHeader, "1") }, func() bool { return s.shopSaw("kept-waiting") })
	g.Kill()
	time.Sleep(b.lasts)
	g.start()
}

// freezeWithRowLock relies on a keyed buyer's name first going to the database in the round trip that takes the locks.
func freezeWithRowLock(s *storm, b blow) {
	g, relay := s.gateways[b.victim], s.toLedger[b.victim]
	same, try := func(c call) call { return c }, 0
	testenv.Eventually(s.t, "a frozen gateway holds the row lock", func() bool {
		try++
		name := fmt.Sprint("locker", try, "-")
		locked := relay.StallAtNextReplyTo(name)
		s.ordersUntil(g, name, same, func() bool { return hasSprung(locked) })
		g.Freeze()
		relay.Heal()
		if s.staysLocked(plentifulSKU) {
			return true
		}
		g.Thaw()
		return false
	})
	other := s.gateways[(b.victim+1)%stormGateways]
	s.ordersUntil(other, "next-in-line", same, func() bool { return s.shopSaw("next-in-line") })
	g.Thaw() // it now goes on from what it read under a lock that it has lost
	s.ordersArrive(2)
}

// slowly answers every other order after the gateway has given up on it.
func slowly(w http.ResponseWriter, v visit) {
	time.Sleep(stormShopTimeout / 2 * time.Duration(1+2*(v.number%2)))
	byCard(w, v)
}

func shopAnswers(a answer) func(*storm, blow) {
	return func(s *storm, b blow) {
		var hit atomic.Int64
		s.shop.answers(func(w http.ResponseWriter, v visit) {
			hit.Add(1)
			a(w, v)
		})
		time.Sleep(b.lasts / 2)
		testenv.Eventually(s.t, "orders meet the sick shop", func() bool { return hit.Load() >= 3 })
		s.shop.answers(byCard)
	}
}
