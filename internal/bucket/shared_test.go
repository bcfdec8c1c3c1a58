package bucket_test

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/bucket"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/lua"
)

const patient = 30 * time.Second

// joinFleet is one gateway's way to Redis. Its breaker never opens, so every failure is met by a caller.
func joinFleet(t *testing.T, redis *testenv.Redis, timeout time.Duration) *bucket.Fleet {
	t.Helper()
	breaker := config.Breaker{Failures: 1 << 30, OpenFor: time.Second}
	url := redis.URL() + "?write_timeout=1h"
	conn, err := redisconn.Open(&config.Redis{URL: url, Timeout: timeout, Breaker: breaker}, zap.NewNop())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	testenv.Eventually(t, "Redis is in use", conn.Available)
	return bucket.NewFleet(conn)
}

func newShared(fleet *bucket.Fleet, name string, perSecond float64, burst, maxKeys int) *bucket.Set {
	s := bucket.New(perSecond, burst, maxKeys)
	s.Share(fleet, name)
	return s
}

func twoGateways(t *testing.T, redis *testenv.Redis, burst int) (a, b *bucket.Set) {
	t.Helper()
	return newShared(joinFleet(t, redis, patient), "l", hourly, burst, 1000),
		newShared(joinFleet(t, redis, patient), "l", hourly, burst, 1000)
}

func spend(t *testing.T, s *bucket.Set, key string, n int) {
	t.Helper()
	for i := range n {
		if _, ok := s.Take([]byte(key), 0); !ok {
			t.Fatalf("token %d of %q was refused", i+1, key)
		}
	}
}

func TestACrowdOnTwoGatewaysGetsOneBurstInFewCalls(t *testing.T) {
	for name, start := range map[string]func(*testing.T) []*testenv.Redis{
		"one server": func(t *testing.T) []*testenv.Redis { return []*testenv.Redis{testenv.StartRedis(t)} },
		"sharded":    func(t *testing.T) []*testenv.Redis { return []*testenv.Redis{testenv.StartShardedRedis(t)} },
		"cluster":    func(t *testing.T) []*testenv.Redis { return testenv.StartCluster(t).Nodes[:] },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const clients, burst = 100, 5
			nodes := start(t)
			a, b := twoGateways(t, nodes[0], burst)
			var passed, refused atomic.Int64
			var crowd sync.WaitGroup
			for _, node := range nodes {
				node.Freeze() // so that the crowd queues behind the first calls
			}
			for i := range 2 * clients * (burst + 1) {
				crowd.Go(func() {
					if _, ok := []*bucket.Set{a, b}[i%2].Take(fmt.Append(nil, i/2%clients), 0); ok {
						passed.Add(1)
					} else {
						refused.Add(1)
					}
				})
			}
			testenv.Eventually(t, "the local buckets are dry", func() bool { return refused.Load() == 2*clients })
			for _, node := range nodes {
				node.Thaw()
			}
			crowd.Wait()
			if passed.Load() != clients*burst {
				t.Errorf("%d passed, want %d", passed.Load(), clients*burst)
			}
			for _, node := range nodes {
				if calls := node.CallsOf("time"); calls == 0 || calls > clients {
					t.Errorf("a node got %d calls, want its share of %d questions in batches", calls, 2*clients*burst)
				}
			}
		})
	}
}

func TestAClientKnownToBeOverTheLimitCostsNothing(t *testing.T) {
	redis := testenv.StartRedis(t)
	a, b := twoGateways(t, redis, 3)
	spend(t, a, "ana", 3)
	wantTokens(t, b, "ana", 0)
	calls, key := redis.CallsOf("time"), []byte("ana")
	allocs := testing.AllocsPerRun(1000, func() {
		if wait, ok := b.Take(key, 0); ok || wait < 50*time.Minute || wait > time.Hour {
			t.Fatalf("got %v, %v; want a refusal for nearly an hour", wait, ok)
		}
	})
	if calls = redis.CallsOf("time") - calls; allocs != 0 || calls != 0 {
		t.Errorf("%v allocations a refusal and %d calls, want none", allocs, calls)
	}
}

func TestASharedBucketRefills(t *testing.T) {
	fleet := joinFleet(t, testenv.StartRedis(t), patient)
	a, b := newShared(fleet, "l", 10, 1, 10), newShared(fleet, "l", 10, 1, 10)
	spend(t, a, "ana", 1)
	testenv.Eventually(t, "a token is due", func() bool { _, ok := b.Take([]byte("ana"), 0); return ok })
}

func TestDelayQueuesAcrossGateways(t *testing.T) {
	redis := testenv.StartRedis(t)
	a, b := twoGateways(t, redis, 1)
	for i, s := range []*bucket.Set{a, b, a, b, a} {
		due := time.Duration(min(i, 3)) * time.Hour
		if wait, ok := s.Take(nil, 150*time.Minute); ok != (i < 3) || wait > due || wait < due-10*time.Minute {
			t.Errorf("request %d got %v, %v; want about %v, %v", i, wait, ok, due, i < 3)
		}
	}
	if calls := redis.CallsOf("time"); calls != 4 {
		t.Errorf("%d calls, want 4: the last gateway knew of the debt", calls)
	}
}

func TestARedisFailureRefillsNobody(t *testing.T) {
	for name, fail := range map[string]func(*testenv.Redis){
		"killed":  (*testenv.Redis).Kill,
		"flushed": func(r *testenv.Redis) { r.Do("FLUSHALL") },
	} {
		t.Run(name, func(t *testing.T) {
			redis := testenv.StartRedis(t)
			a, b := twoGateways(t, redis, 10)
			spend(t, a, "ana", 7)
			spend(t, b, "ana", 1)
			fail(redis)
			wantTokens(t, b, "ana", 2)
			wantTokens(t, b, "bo", 10)
		})
	}
}

func TestTheLocalBucketServesWhileRedisIsFrozen(t *testing.T) {
	redis := testenv.StartRedis(t)
	s := newShared(joinFleet(t, redis, 100*time.Millisecond), "l", hourly, 3, 10)
	redis.Freeze()
	defer redis.Thaw()
	wantTokens(t, s, "ana", 3)
}

func TestNewTermsBindAtOnceAndRefillNobody(t *testing.T) {
	fleet := joinFleet(t, testenv.StartRedis(t), patient)
	withBurst := func(burst int) *bucket.Set { return newShared(fleet, "l", hourly, burst, 10) }
	spend(t, withBurst(10), "ana", 1)
	wantTokens(t, withBurst(2), "ana", 2)
	wantTokens(t, withBurst(100), "ana", 0)
}

func TestKeysInRedisAreDistinctHashesThatExpireWhenFull(t *testing.T) {
	redis := testenv.StartRedis(t)
	fleet, address := joinFleet(t, redis, patient), netip.MustParseAddr("192.0.2.1")
	named := func(name string) *bucket.Set { return newShared(fleet, name, hourly, 5, 10) }
	typed := address.As16()
	named("l").TakeAddress(address, 0)
	spend(t, named("l"), string(typed[:]), 1)
	spend(t, named("l"), "vsecret", 1)
	spend(t, named("lv"), "secret", 1)
	spend(t, named("l"), strings.Repeat("}secret", 3000), 1)
	keys := strings.Fields(redis.Do("KEYS", "*limit*"))
	if len(keys) != 5 {
		t.Fatalf("got the keys %q, want 5", keys)
	}
	for _, key := range keys {
		if life, _ := strconv.Atoi(redis.Do("TTL", key)); len(key) > 64 || strings.Contains(key, "secret") || life < 3000 || life > 3600 {
			t.Errorf("%q lives %d s; want a short hash that lives nearly an hour", key, life)
		}
	}
}

func TestTheScriptOnAClockThatTheTestSets(t *testing.T) {
	redis := testenv.StartRedis(t)
	type step struct {
		second       int
		params, want string
	}
	const slow, fast = "0.0625 1 0", "1 1 0" // slow earns a token in 16 s
	for name, steps := range map[string][]step{
		"a clock that steps back refills no second twice": {
			{16, "0.0625 2 0", "taken 1"}, {0, "0.0625 2 0", "taken 0"}, {16, "0.0625 2 0", "refused 0"}, {32, "0.0625 2 0", "taken 0"},
		},
		"a raised rate does not pay for the past": {{0, slow, "taken 0"}, {8, "0.125 1 0", "refused 0.5"}, {12, "0.125 1 0", "taken 0"}},
		"a lowered rate binds at once":            {{0, "1 1 60", "taken 0"}, {0, "0.125 1 0", "refused 0"}, {8, slow, "refused 0.5"}},
		"a bucket holds no more than its burst":   {{0, slow, "taken 0"}, {1000, fast, "taken 0"}},
	} {
		for i, s := range steps {
			clock := fmt.Sprintf("{%d, 0}", 1_800_000_000+s.second)
			script := strings.Replace(lua.Source("limit.lua"), "redis.call('TIME')", clock, 1)
			if got := strings.Join(strings.Fields(redis.Do("EVAL", script, "1", name, s.params)), " "); got != s.want {
				t.Errorf("%s: step %d got %q, want %q", name, i, got, s.want)
			}
			redis.Do("PERSIST", name) // expiry runs on the real clock
		}
	}
}
