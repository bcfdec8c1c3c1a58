package prededuct

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/stock"
)

func TestSyncOverwritesUnlessRedisIsNewer(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	for _, c := range []struct{ stored, want string }{
		{"1 9", "7"}, {"1 10", "7"}, {"99 10", "7"}, {"1 11", "1"}, {"1 100", "1"}, {"rubbish", "7"},
	} {
		s.redis.Do("SET", keysOf(c.stored).Counter(), c.stored)
		s.syncs(c.stored, 7, 10)
		s.hasLeft(c.stored, c.want)
	}
}

func TestACounterExpiresAfterItsLastAcceptedSync(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	start := time.Now()
	s.syncs("a", 1000000, 50)
	s.answers(ask("ana", line("a", 1, 0)), stock.Taken)
	s.expiresWithin(keysOf("a").Counter(), 3*time.Second)
	// The ledger was restored from a backup. Neither its syncs nor claims keep the old counter alive.
	testenv.Eventually(t, "the older ledger's count", func() bool {
		s.syncs("a", 0, 1)
		return s.Take(ask("ana", line("a", 1, 0))) == stock.NoneLeft
	})
	if waited := time.Since(start); waited < 2900*time.Millisecond {
		t.Errorf("the counter lasted only %v", waited)
	}
}

func manyCounters(n int) []stock.Counter {
	counters := make([]stock.Counter, n)
	for i := range counters {
		counters[i] = stock.Counter{Item: item(strconv.Itoa(i)), Available: i, Seq: 1}
	}
	return counters
}

func TestSyncOfThousandsOfItemsTakesFewCalls(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	before := s.redis.CallsOf("evalsha")
	if err := s.Sync(t.Context(), manyCounters(10*maxBatch)); err != nil {
		t.Fatal(err)
	}
	s.hasLeft("2559", "2559")
	if scripts := s.redis.CallsOf("evalsha") - before; scripts > maxBatch {
		t.Errorf("ran %d scripts, want 10 and a few probes", scripts)
	}
}

func TestAClusterSeesNoCallAcrossSlots(t *testing.T) {
	t.Parallel()
	_, busPort, _ := strings.Cut(testenv.FreeAddr(t), ":")
	redis := testenv.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-announce-ip", "127.0.0.1")
	redis.Do("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	testenv.Eventually(t, "the cluster is up", func() bool { return strings.Contains(redis.Do("CLUSTER", "INFO"), "state:ok") })
	s := openOn(t, redis, longTimeout)
	if err := s.Sync(t.Context(), manyCounters(100)); err != nil {
		t.Fatal(err)
	}
	s.hasLeft("99", "99")
	s.stocks("}{", 1)
	s.stocks("b", 1)
	s.answers(ask("{ana}", line("}{", 1, 1)), stock.Taken)
	s.answers(ask("bo", line("b", 1, 1), line("}{", 1, 1)), stock.NoneLeft)

	if _, err := s.conn.Run(t.Context(), s.syncScript, []string{"x", "y"}, []string{"1 1", "1 1", "1"}); err == nil {
		t.Error("a call across slots was no error")
	}
}

func TestAShardedRedisBehindOneAddressGetsEveryCounter(t *testing.T) {
	t.Parallel()
	s := openOn(t, testenv.StartShardedRedis(t), longTimeout)
	if err := s.Sync(t.Context(), manyCounters(4)); err != nil {
		t.Fatal(err)
	}
	s.hasLeft("3", "3")
	s.stocks("a", 1)
	s.answers(ask("ana", line("a", 1, 1)), stock.Taken)
	s.answers(ask("bo", line("a", 1, 1)), stock.NoneLeft)
}
