package challenge

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/redisconn"
)

func spentIn(t *testing.T, url string) *Spent {
	t.Helper()
	conn, err := redisconn.Open(&config.Redis{URL: url, Timeout: 10 * time.Second, Breaker: config.Breaker{Failures: 1, OpenFor: time.Minute}}, zap.NewNop())
	wantErr(t, "opening Redis", err, nil)
	t.Cleanup(conn.Close)
	testenv.Eventually(t, "Redis is in use", conn.Available)
	return NewSpent(conn)
}

// useOf takes one hex digit for the mark.
func useOf(token byte, mark string, allowed int) use {
	now := time.Now()
	return use{id: id{0, token}, mark: strings.Repeat(mark, markSize), allowed: allowed, now: now, until: now.Add(time.Minute)}
}

// granted sends u many times at once, spread over the gateways.
func granted(u use, gateways ...*Spent) int {
	var count atomic.Int32
	var all sync.WaitGroup
	for i := range 3 * maxRepeats {
		all.Go(func() {
			if gateways[i%len(gateways)].spend(u) == nil {
				count.Add(1)
			}
		})
	}
	all.Wait()
	return int(count.Load())
}

func TestUsesAndRepeatsAreCountedAcrossTheFleet(t *testing.T) {
	redis := testenv.StartRedis(t)
	redis.Do(strings.Fields("ACL SETUSER least on >pw ~stockgate:* +eval +evalsha +get +mget +set +time +ping")...)
	url := "redis://least:pw@" + redis.Addr()
	a, b := spentIn(t, url), spentIn(t, url)
	for name, fleet := range map[string][]*Spent{"two gateways": {a, b}, "no Redis": {NewSpent(nil)}} {
		for i, c := range []struct {
			mark          string
			allowed, want int
		}{{"0", 1, 1}, {"0", 3, 3}, {"a", 1, 1 + maxRepeats}, {"a", 2, 2 + maxRepeats}} {
			if got := granted(useOf(byte(i), c.mark, c.allowed), fleet...); got != c.want {
				t.Errorf("%s, %+v: %d were granted", name, c, got)
			}
		}
	}

	wantErr(t, "the holder", a.spend(useOf(10, "a", 1)), nil)
	wantErr(t, "another, elsewhere", b.spend(useOf(10, "b", 1)), ErrSpent)
	scripts := redis.CallsOf("set")
	wantErr(t, "the holder's repeat there", b.spend(useOf(10, "a", 1)), nil)
	if redis.CallsOf("set") == scripts {
		t.Error("the repeat was not counted in Redis")
	}
	if ttl := redis.Do("PTTL", redisconn.KeyOfSpent(id{0, 10})); strings.Contains(ttl, "-") {
		t.Errorf("the key's lifetime is %s", ttl)
	}

	redis.Do("FLUSHALL")
	wantErr(t, "after Redis has forgotten", a.spend(useOf(10, "b", 1)), ErrSpent)
	a.shards[0].room = 0
	wantErr(t, "with memory full", a.spend(useOf(11, "0", 1)), nil)
	wantErr(t, "with memory full, again", a.spend(useOf(11, "0", 1)), ErrSpent)

	redis.Kill()
	wantErr(t, "one learnt from Redis, without it", b.spend(useOf(10, "b", 1)), ErrSpent)
	wantErr(t, "a new one without Redis", b.spend(useOf(12, "0", 1)), nil)
	wantErr(t, "and again", b.spend(useOf(12, "0", 1)), ErrSpent)
	wantErr(t, "with nowhere to record it", a.spend(useOf(13, "0", 1)), errFull)
}

func TestAFullMemoryForgetsOnlyWhatHasExpired(t *testing.T) {
	s := NewSpent(nil)
	s.shards[0].room = 1
	first := useOf(1, "0", 1)
	wantErr(t, "the first", s.spend(first), nil)
	second := useOf(2, "0", 1)
	second.now = first.until.Add(-time.Second)
	wantErr(t, "while the first lives", s.spend(second), errFull)
	second.now = first.until.Add(sweepEvery)
	wantErr(t, "once it has expired", s.spend(second), nil)
}

func TestTokensOfManyUsesLeaveRoomForOthers(t *testing.T) {
	const uses = 1000
	s := NewSpent(nil)
	for token := range byte(2 * maxRemembered / shardCount / uses) {
		u := useOf(token, "0", uses)
		for i := range uses {
			u.mark = fmt.Sprintf("%0*x", markSize, i+1)
			wantErr(t, "a use", s.spend(u), nil)
		}
		wantErr(t, "one too many", s.spend(useOf(token, "f", uses)), ErrSpent)
	}
	if spare := s.shards[0].spare; spare != 0 {
		t.Errorf("there is room for %d more marks, want none", spare)
	}
	other := useOf(255, "a", 1)
	wantErr(t, "another buyer", s.spend(other), nil)
	wantErr(t, "that buyer's repeat", s.spend(other), nil)

	s.shards[0].sweep(other.until.Add(time.Minute))
	if sh := &s.shards[0]; sh.room != maxRemembered/shardCount || sh.spare != sh.room {
		t.Errorf("once all have expired there is room for %d entries and %d marks", sh.room, sh.spare)
	}
}
