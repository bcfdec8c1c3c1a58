package prededuct

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/stock"
)

func TestACrowdOnTwoGatewaysTakesExactlyTheStock(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	gateways := []sale{s, openOn(t, s.redis, longTimeout)}
	s.stocks("a", 100)
	var answers [stock.TooFewLeft + 1]atomic.Int32
	var crowd sync.WaitGroup
	for i := range 3000 {
		crowd.Go(func() { answers[gateways[i%2].Take(ask(strconv.Itoa(i), line("a", 1, 1)))].Add(1) })
		if i%1000 == 500 {
			s.redis.Do("SCRIPT", "FLUSH")
		}
	}
	crowd.Wait()
	if taken, refused := answers[stock.Taken].Load(), answers[stock.NoneLeft].Load(); taken != 100 || refused != 2900 {
		t.Errorf("%d taken and %d refused", taken, refused)
	}
}

func TestWhatWaitsSharesBoundedCalls(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	s.stocks("a", 0)
	s.stocks("b", 1)
	resume := s.stall("a")
	for range maxItemBatches*maxBatch + 100 {
		s.GiveBack(ask("ana", line("a", 1, 0)))
	}
	s.answers(ask("bo", line("a", 1, 0)), stock.AskLedger)
	s.answers(ask("bo", line("b", 1, 0)), stock.Taken)
	resume()
	s.hasLeft("a", strconv.Itoa(maxItemBatches*maxBatch))
	// Without marks, each script reads only the counter. So did hasLeft.
	if scripts := s.redis.CallsOf("get") - 1; scripts != maxItemBatches+1 {
		t.Errorf("ran %d scripts, want %d", scripts, maxItemBatches+1)
	}
	if len(s.queues) != 0 || s.batches != 0 {
		t.Errorf("idle, with %d queues and %d batches", len(s.queues), s.batches)
	}
}

func TestClaimsOnManyItemsAreBoundedToo(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	s.stocks("a", 1)
	for i := range maxBatches {
		s.stall(strconv.Itoa(i))
		s.GiveBack(ask("ana", line(strconv.Itoa(i), 1, 0)))
	}
	s.answers(ask("bo", line("a", 1, 0)), stock.AskLedger)
}

func TestTimeInTheQueueCountsTowardsTheTimeout(t *testing.T) {
	t.Parallel()
	s := openOn(t, testenv.StartRedis(t), 200*time.Millisecond)
	s.stocks("a", 1)
	resume := s.stall("a")
	s.answers(ask("ana", line("a", 1, 1)), stock.AskLedger)
	resume()
	s.hasLeft("a", "1")
}

func TestAFrozenRedisSendsEveryoneToTheLedger(t *testing.T) {
	t.Parallel()
	s := openOn(t, testenv.StartRedis(t), 100*time.Millisecond)
	s.stocks("a", 0)
	ana := ask("ana", line("a", 1, 1))
	s.redis.Freeze()
	var crowd sync.WaitGroup
	for range 1000 {
		crowd.Go(func() { s.answers(ana, stock.AskLedger) })
	}
	crowd.Wait()

	testenv.Eventually(t, "DB-lock mode", func() bool { return !s.conn.Available() })
	s.senders.Wait()
	resume := s.stall("a")
	s.answers(ana, stock.AskLedger)
	s.GiveBack(ana)
	s.syncs("a", 1, 2)
	if s.batches != 0 {
		t.Error("entries were queued in DB-lock mode")
	}
	resume()

	s.redis.Thaw()
	testenv.Eventually(t, "Redis refuses again", func() bool { return s.Take(ana) == stock.NoneLeft })
}

func TestCloseSendsWhatIsQueuedAndNothingMore(t *testing.T) {
	t.Parallel()
	s := openSale(t)
	s.stocks("a", 0)
	ana := ask("ana", line("a", 1, 1))
	s.GiveBack(ana)
	s.Close()
	s.answers(ana, stock.AskLedger)
	s.hasLeft("a", "1")
}
