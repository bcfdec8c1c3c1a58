package redisconn

import (
	"bytes"
	"errors"
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// Not parallel: it counts goroutines.
func TestAHungRedisHoldsNoCallerAndFewCalls(t *testing.T) {
	hangs := map[string]func(*testenv.Redis, testConn){
		"frozen": func(redis *testenv.Redis, _ testConn) { redis.Freeze() },
		"dialling": func(redis *testenv.Redis, conn testConn) {
			redis.Kill()
			_ = conn.write(t.Context(), "a") // the client notices, and will dial
			redis.Start()
			redis.Freeze()
		},
	}
	for name, hang := range hangs {
		t.Run(name, func(t *testing.T) {
			redis := testenv.StartRedis(t)
			conn := open(t, redis.URL()+neverGiveUp, brief, neverOpens)
			defer redis.Thaw()
			conn.reachesRedisMode()
			hang(redis, conn)
			before := runtime.NumGoroutine()

			const callers = 3000
			var timedOut atomic.Int32
			for range callers {
				go func() {
					if errors.Is(conn.write(t.Context(), "a"), errTimeout) {
						timedOut.Add(1)
					}
				}()
			}
			testenv.Eventually(t, "every caller times out", func() bool { return timedOut.Load() == callers })
			testenv.Eventually(t, "few goroutines stay", func() bool { return runtime.NumGoroutine() <= before+maxInFlight+10 })

			redis.Thaw()
			testenv.Eventually(t, "the calls end", func() bool { return len(conn.inFlight) == 0 })
			if late := redis.CallsOf("get"); late > maxInFlight {
				t.Errorf("%d scripts ran after their callers had left", late)
			}
		})
	}
}

func TestCloseEndsCallsToAFrozenRedis(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	conn := open(t, redis.URL()+neverGiveUp, brief, neverOpens)
	conn.reachesRedisMode()
	redis.Freeze()
	if err := conn.write(t.Context(), "a"); !errors.Is(err, errTimeout) {
		t.Fatal(err)
	}
	conn.Close()
	if err := conn.write(t.Context(), "a"); !errors.Is(err, errUnavailable) {
		t.Errorf("after Close: %v", err)
	}
}

func TestAScriptWhoseReplyIsLostIsNotRunAgain(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	conn := open(t, "redis://"+loseOneReply(t, redis.Addr(), "doomed"), patient, neverOpens)
	if err := conn.write(t.Context(), "loads-the-script"); err != nil {
		t.Fatal(err)
	}
	if err := conn.write(t.Context(), "doomed"); err == nil {
		t.Error("a lost reply was no error")
	}
	testenv.Eventually(t, "the script runs", func() bool { return redis.Do("EXISTS", "doomed") == "1" })
	if runs := redis.CallsOf("get"); runs != 2 {
		t.Errorf("two calls ran %d scripts", runs)
	}
}

// loseOneReply relays to a server. The first command that contains word arrives, but its client is cut off.
func loseOneReply(t *testing.T, server, word string) string {
	listener, err := net.Listen("tcp", testenv.FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	var once sync.Once
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		redis, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		defer func() { _ = redis.Close() }()
		go func() { _, _ = io.Copy(client, redis) }()
		for data := make([]byte, 64<<10); err == nil; {
			var n int
			n, err = client.Read(data)
			if bytes.Contains(data[:n], []byte(word)) {
				once.Do(func() { _ = client.Close() })
			}
			_, _ = redis.Write(data[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}
