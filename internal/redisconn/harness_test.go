package redisconn

import (
	"context"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	// patient is a timeout that a healthy Redis never meets, however busy the machine.
	patient = 20 * time.Second
	brief   = 100 * time.Millisecond
	// neverGiveUp, after a URL, keeps the client waiting on a silent server, so only our deadline can end a call.
	neverGiveUp = "?dial_timeout=1h&write_timeout=1h"
	neverOpens  = 1 << 30
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type testConn struct {
	*Conn
	t    *testing.T
	logs *observer.ObservedLogs
}

func open(t *testing.T, url string, timeout time.Duration, failures int) testConn {
	t.Helper()
	core, logs := observer.New(zap.DebugLevel)
	breaker := config.Breaker{Failures: failures, OpenFor: 50 * time.Millisecond}
	conn, err := Open(&config.Redis{URL: url, Timeout: timeout, Breaker: breaker}, zap.New(core))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return testConn{conn, t, logs}
}

// write runs a script that sets a key, and makes one GET, which a probe does not.
func (c testConn) write(ctx context.Context, key string) error {
	_, err := c.Run(ctx, NewScript("sync.lua"), []string{key}, []string{"1 1", "600000"})
	return err
}

func (c testConn) reachesRedisMode() {
	c.t.Helper()
	testenv.Eventually(c.t, "Redis mode", c.Available)
}

func (c testConn) reachesDBLockMode() {
	c.t.Helper()
	testenv.Eventually(c.t, "DB-lock mode", func() bool { return c.mode.Load() == modeDBLock })
}

func (c testConn) loggedModes(want ...string) {
	c.t.Helper()
	testenv.Eventually(c.t, "the log", func() bool { return c.logs.Len() >= len(want) })
	var got []string
	for _, entry := range c.logs.All() {
		mode, _ := entry.ContextMap()["mode"].(string)
		got = append(got, mode)
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("logged the modes %q, want %q", got, want)
	}
}
