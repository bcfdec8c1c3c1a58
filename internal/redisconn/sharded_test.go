package redisconn

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestShardsBehindOneAddressAreNoticedWhenTheyComeAndGo(t *testing.T) {
	t.Parallel()
	single, sharded := testenv.StartRedis(t), testenv.StartShardedRedis(t)
	relay := testenv.NewRelay(t, single.Addr())
	conn := open(t, "redis://"+relay.Addr(), patient, neverOpens)
	if !conn.Available() || conn.Sharded() {
		t.Fatalf("one server: available %v, sharded %v", conn.Available(), conn.Sharded())
	}
	relay.TurnTo(sharded.Addr())
	testenv.Eventually(t, "the shards are noticed", func() bool {
		_, _ = conn.Run(t.Context(), NewScript("sync.lua"), []string{"{a}", "{b}"}, []string{"1 1", "1 1", "1000"})
		return conn.Sharded()
	})
	relay.TurnTo(single.Addr())
	testenv.Eventually(t, "one server is noticed", func() bool {
		_, _ = conn.Run(t.Context(), NewScript("sync.lua"), []string{"a"}, nil) // any failure starts a survey
		return !conn.Sharded()
	})
}

func TestAProxyThatRoutesByTheFirstKeyIsNoticed(t *testing.T) {
	t.Parallel()
	// A call of one key goes to "another server": the key gets another name.
	proxy := testenv.Rewrite(t, testenv.StartRedis(t).Addr(), func(data []byte) []byte {
		for _, size := range []string{"17", "18", "19", "20", "21"} {
			before := "$1\r\n1\r\n$" + size + "\r\n"
			data = bytes.ReplaceAll(data, []byte(before+"stockgate"), []byte(before+"elsewhere"))
		}
		return data
	})
	if conn := open(t, "redis://"+proxy, patient, 1); !conn.Available() || !conn.Sharded() {
		t.Errorf("available %v, sharded %v", conn.Available(), conn.Sharded())
	}
}

func TestAScriptThatKeepsFailingIsNamedUntilItWorks(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	conn := open(t, redis.URL(), patient, 3) // so the breaker opens and closes meanwhile
	redis.Do("LPUSH", "a", "not a counter")
	testenv.Eventually(t, "the script is named", func() bool {
		_ = conn.write(t.Context(), "a")
		return strings.Contains(conn.FailingScripts(), "sync.lua keeps failing")
	})
	redis.Do("DEL", "a")
	testenv.Eventually(t, "the script works", func() bool { return conn.write(t.Context(), "a") == nil })
	if failing := conn.FailingScripts(); failing != "" {
		t.Error(failing)
	}
}

func TestOnlyLongAndRecentFailuresAreReported(t *testing.T) {
	start := time.Now()
	at := func(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }
	for name, c := range map[string]struct {
		failures []int
		now      int
		reported bool
	}{
		"three in two seconds": {[]int{0, 1, 2}, 2, true},
		"one short stall":      {[]int{0, 0, 0, 0}, 10, false},
		"only two":             {[]int{0, 5}, 5, false},
		"far apart":            {[]int{0, 100, 200}, 200, false},
		"no longer called":     {[]int{0, 1, 2}, 100, false},
	} {
		var s scriptFailures
		for _, second := range c.failures {
			s.record("take.lua", errors.New("no"), at(second))
		}
		if got := s.describe(at(c.now)); (got != "") != c.reported {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
