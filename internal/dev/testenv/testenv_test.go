package testenv_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestFreeAddrNeverRepeatsAnAddress(t *testing.T) {
	seen := map[string]bool{}
	for range 600 { // enough for chance alone to repeat one
		addr := testenv.FreeAddr(t)
		if seen[addr] {
			t.Fatalf("%s was handed out twice", addr)
		}
		seen[addr] = true
	}
}

func TestRedisComesBackEmptyOnItsAddress(t *testing.T) {
	redis := testenv.StartRedis(t, "--requirepass", "pw")
	before := redis.Calls()
	redis.Do("SET", "a", "1")
	redis.Freeze()
	redis.Thaw()
	if got := redis.Do("MGET", "a", "b", "a"); got != "1\n\n1" {
		t.Errorf("MGET = %q", got)
	}
	if got := redis.Calls() - before; got != 2 {
		t.Errorf("counted %d calls, want 2", got)
	}
	redis.Kill()
	redis.Start()
	if got := redis.Do("DBSIZE"); got != "0" {
		t.Errorf("%s keys after a restart", got)
	}
}

func TestServerDiesWithTheTestBinary(t *testing.T) {
	if os.Getenv("TESTENV_CHILD") == "1" {
		fmt.Println(testenv.StartRedis(t).Addr())
		time.Sleep(time.Minute)
		return
	}
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ends a child with its parent")
	}
	testenv.Need(t, "redis-server")
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "TESTENV_CHILD=1", "TMPDIR="+t.TempDir())
	child := testenv.StartProcess(t, cmd)
	child.WaitReady(func() bool { return strings.HasSuffix(child.Output(), "\n") })
	addr := strings.TrimSpace(child.Output())
	portIsFree := func() bool {
		listener, err := net.Listen("tcp", addr)
		return err == nil && listener.Close() == nil
	}
	if portIsFree() {
		t.Fatal("the server is not listening")
	}
	child.Kill()
	testenv.Eventually(t, "the server is gone", portIsFree)
}
