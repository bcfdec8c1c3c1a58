// Package testenv starts real servers for tests, on loopback ports of their own, and ends them with the test.
// It knows nothing of the gateway, and only tests and benchmarks import it. Start at StartRedis.
package testenv

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// waitLimit is long because it is only ever used up by a test that fails, or on a very busy machine.
const waitLimit = 30 * time.Second

// Need returns the path of a program. If it is missing the test is skipped, or fails when STOCKGATE_TEST_ALL=1.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err == nil {
		return path
	}
	if os.Getenv("STOCKGATE_TEST_ALL") == "1" {
		t.Fatalf("%s is not installed, and STOCKGATE_TEST_ALL=1 forbids skipping: install it", program)
	}
	t.Skipf("%s is not installed: install it, or run `make test`", program)
	return ""
}

// Eventually waits until cond holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitLimit)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v in vain for: %s", waitLimit, what)
		}
		time.Sleep(pause)
	}
}
