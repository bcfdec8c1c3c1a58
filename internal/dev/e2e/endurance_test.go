package e2e

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// TestEndurance looks for leaks: it compares a gateway at rest after a warm-up with the same gateway at rest after much
// more load and many more reloads. `make endure` sets the length; without it, the run is just long enough that a
// goroutine or a descriptor lost at each reload is more than the slack.
func TestEndurance(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the descriptors are counted in /proc")
	}
	seconds := numberFromEnv(t, "STOCKGATE_ENDURE_SECONDS", 1)
	rounds := min(max(seconds/60, 1), 10)
	length := time.Duration(seconds) * time.Second / time.Duration(rounds)

	e := startEndurance(t)
	e.round(length)
	warm := e.footprint()
	t.Logf("warm:    %s after %s", warm, e)
	for n := 1; n <= rounds; n++ {
		e.round(length)
		t.Logf("round %d: %s after %s", n, e.footprint(), e)
	}
	// Connections of the last config close in the background.
	testenv.Eventually(t, fmt.Sprint("a footprint like the warm one, ", warm), func() bool { return !e.footprint().outgrows(warm) })
	t.Logf("end:     %s", e.footprint())
	e.stop()
	e.auditsClean()
}

func (g *gateway) auditsClean() {
	g.t.Helper()
	if got := run(g.t, g.dir, "audit", "-c", "gateway.yaml"); got.code != 0 {
		g.t.Errorf("audit ended with code %d and said:\n%s%s", got.code, got.stdout, got.stderr)
	}
}

// footprint is what a process has. Resident memory is only shown: it includes garbage and SQLite's bounded caches.
type footprint struct{ goroutines, descriptors, heap, resident int }

func (f footprint) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %d KB of live heap, %d MB resident", f.goroutines, f.descriptors, f.heap>>10, f.resident>>20)
}

// outgrows allows for pools of connections and workers, which are as large as the busiest moment made them.
// Each of the ledger's six readers has three descriptors.
func (f footprint) outgrows(warm footprint) bool {
	return f.goroutines > warm.goroutines+24 || f.descriptors > warm.descriptors+24 || f.heap > warm.heap+1<<20
}

func (g *gateway) footprint() footprint {
	g.t.Helper()
	var profile string
	for range 3 { // a sync.Pool is empty after two collections
		profile = g.admin(get("/debug/pprof/heap?gc=1&debug=1")).hasStatus(200).body
	}
	metrics := g.admin(get("/metrics")).hasStatus(200).body
	after := func(text, label string) int {
		_, rest, _ := strings.Cut(text, "\n"+label+" ")
		value, _, _ := strings.Cut(rest, "\n")
		n, err := strconv.ParseFloat(value, 64)
		must(g.t, err)
		return int(n)
	}
	return footprint{
		goroutines: after(metrics, "go_goroutines"), descriptors: after(metrics, "process_open_fds"),
		heap: after(profile, "# HeapAlloc ="), resident: after(metrics, "process_resident_memory_bytes"),
	}
}
