package e2e

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// TestFaults runs one sale for each seed, through that seed's faults, and judges it from the shop's side.
// Odd seeds use PostgreSQL and even seeds MariaDB. A seed fixes the schedule and the crowd's dice, but not the timing.
// `make soak` sets the variables; without them, the seeds run are the fewest that bring every fault to both databases.
func TestFaults(t *testing.T) {
	t.Parallel()
	first := numberFromEnv(t, "STOCKGATE_SOAK_FIRST", 1)
	count := numberFromEnv(t, "STOCKGATE_SOAK_SEEDS", seedsPerDeck)
	serversEach := (numberFromEnv(t, "STOCKGATE_SOAK_AT_ONCE", 2) + 1) / 2

	var workers sync.WaitGroup
	for parity, kind := range []ledgerKind{{"mariadb", testenv.StartMariaDB}, {"postgres", testenv.StartPostgres}} {
		seeds := make(chan int, count)
		for seed := first; seed < first+count; seed++ {
			if seed%2 == parity {
				seeds <- seed
			}
		}
		close(seeds)
		for n := range min(serversEach, len(seeds)) {
			// Not t.Parallel, which stops at the number of cores: a seed mostly waits.
			workers.Go(func() { t.Run(fmt.Sprint(kind.name, n+1), func(t *testing.T) { kind.runSeeds(t, seeds) }) })
		}
	}
	workers.Wait()
}

type ledgerKind struct {
	name  string
	start func(testing.TB) *testenv.Database
}

// runSeeds keeps one server for many seeds, but not after a failure, which may have left it crashed.
func (k ledgerKind) runSeeds(t *testing.T, seeds <-chan int) {
	var server *testenv.Database
	for seed := range seeds {
		if server == nil {
			server = k.start(t)
		}
		if !t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { runSeed(t, seed, server) }) {
			server = nil
		}
	}
}

func runSeed(t *testing.T, seed int, server *testenv.Database) {
	faults := scheduleOf(seed)
	t.Logf("to repeat: make soak FIRST=%d SEEDS=1\n%s", seed, faults)
	s := startStorm(t, faults, server)

	stop, stopJoining := s.crowd.start(seed), s.line.start(seed)
	defer stop()
	defer stopJoining()
	faults.play(s)
	stopJoining()
	stop()
	t.Logf("the crowd got %v", s.crowd.outcomes())

	// Harm already done is judged first, since it may be why the sale cannot end.
	s.judge(shopJudgements())
	if t.Failed() {
		return
	}
	s.sellOut()
	s.judge(append(closingJudgements(), shopJudgements()...))
}

func numberFromEnv(t *testing.T, name string, fallback int) int {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		t.Fatalf("%s is %q; write a whole number from 1 up", name, text)
	}
	return n
}
