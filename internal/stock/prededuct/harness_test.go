package prededuct

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// longTimeout is a timeout that a healthy Redis never meets, however busy the machine.
const longTimeout = 20 * time.Second

var _ stock.Prededucter = (*Counters)(nil)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type sale struct {
	*Counters
	t     testing.TB
	redis *testenv.Redis
}

func openSale(t testing.TB) sale { return openOn(t, testenv.StartRedis(t), longTimeout) }

func openOn(t testing.TB, redis *testenv.Redis, timeout time.Duration) sale {
	t.Helper()
	breaker := config.Breaker{Failures: 5, OpenFor: 50 * time.Millisecond}
	conn, err := redisconn.Open(&config.Redis{URL: redis.URL(), Timeout: timeout, Breaker: breaker}, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	testenv.Eventually(t, "Redis mode", conn.Available)
	s := sale{New(conn), t, redis}
	t.Cleanup(s.Close)
	return s
}

func item(sku string) rules.ItemID { return rules.ItemID{Sale: "launch", SKU: sku} }

func whole(sku string) shard { return shard{item(sku), 0, 1} }

func keysOf(sku string) redisconn.ItemKeys { return redisconn.KeysOfItem("launch", sku) }

func line(sku string, quantity, perBuyer int) stock.AskLine {
	return stock.AskLine{Item: item(sku), Quantity: quantity, PerBuyer: perBuyer}
}

func ask(buyer string, lines ...stock.AskLine) stock.Ask {
	return stock.Ask{Buyer: buyer, Lines: lines}
}

func keyed(buyer string, lines ...stock.AskLine) stock.Ask {
	return stock.Ask{Buyer: buyer, Keyed: true, Lines: lines}
}

// stocks sets a counter that a slow test cannot outlive.
func (s sale) stocks(sku string, units int) {
	s.redis.Do("SET", keysOf(sku).Counter(), strconv.Itoa(units)+" 1", "EX", "600")
}

// marks does the same for a mark.
func (s sale) marks(sku, buyer string, units int) {
	s.redis.Do("SET", keysOf(sku).Mark(buyer), strconv.Itoa(units), "EX", "600")
}

func (s sale) syncs(sku string, available int, seq int64) {
	s.t.Helper()
	if err := s.Sync(s.t.Context(), []stock.Counter{{Item: item(sku), Available: available, Seq: seq}}); err != nil {
		s.t.Fatal(err)
	}
}

func (s sale) answers(a stock.Ask, want stock.Answer) {
	s.t.Helper()
	if got := s.Take(a); got != want {
		s.t.Errorf("%+v: answer %d, want %d", a, got, want)
	}
}

// hasLeft waits for what is queued. A missing counter has "" left.
func (s sale) hasLeft(sku, want string) {
	s.t.Helper()
	s.senders.Wait()
	if got, _, _ := strings.Cut(s.redis.Do("GET", keysOf(sku).Counter()), " "); got != want {
		s.t.Errorf("%s has %q left, want %q", sku, got, want)
	}
}

// expiresWithin checks a key's lifetime without waiting for it. A key that has expired passes.
func (s sale) expiresWithin(key string, limit time.Duration) {
	s.t.Helper()
	if ms, err := strconv.ParseInt(s.redis.Do("PTTL", key), 10, 64); err != nil || ms == -1 || ms > limit.Milliseconds() {
		s.t.Errorf("%s has a PTTL of %d, want at most %v", key, ms, limit)
	}
}

// stall makes an item's entries queue as they do behind a call in flight, until resume.
func (s sale) stall(sku string) (resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues[whole(sku)] = nil
	return func() { s.send(whole(sku)) }
}

// batchOf decides the entries in one script call, during which nothing expires.
func (s sale) batchOf(sku string, entries ...entry) string { return s.decide(keysOf(sku), entries) }

func entryOf(action string, a stock.Ask) entry { return newEntry(action, a, a.Lines[0]) }
