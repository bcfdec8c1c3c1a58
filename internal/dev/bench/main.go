// Command bench measures the built stockgate binary beside its peers. Run it with make bench, on Linux.
//
// Identical runs differ widely on a shared machine, so the contenders take turns, and each comparison is the median
// of the rounds' ratios. It knows Stockgate only from outside. Start with rows.go, then race in race.go.
// A scenario, named after the flags, is measured against a target instead: see scenarios.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
)

type options struct {
	stockgate                    string
	rows, chart                  string
	rounds, seconds, connections int
	saleRequests, arrivalRate    int
	oneCore                      bool
}

func main() {
	var o options
	flag.StringVar(&o.stockgate, "stockgate", "bin/stockgate", "the `binary` to measure")
	flag.StringVar(&o.rows, "rows", rowNames(), "the rows to run, with commas between")
	flag.IntVar(&o.rounds, "rounds", 7, "turns that each contender gets")
	flag.IntVar(&o.seconds, "seconds", 2, "length of a turn")
	flag.IntVar(&o.connections, "connections", 64, "connections that the load keeps busy")
	flag.IntVar(&o.saleRequests, "sale-requests", 1_000_000, "requests in a whole sale")
	flag.IntVar(&o.arrivalRate, "arrival-rate", 10_000, "requests a second at which a sale's latency is measured")
	flag.BoolVar(&o.oneCore, "one-core", true, "keep a contender and its databases on one core, and the load and the shop on the others")
	flag.StringVar(&o.chart, "chart", "", "draw the results in this SVG `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) check() error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("CPU time is read from /proc; run this on Linux")
	case o.rounds < 1 || o.seconds < 1 || o.rounds > maxSeconds/o.seconds:
		return fmt.Errorf("-rounds and -seconds start at 1, and may multiply to %d at most", maxSeconds)
	case o.connections < 1 || o.connections > 1000:
		return errors.New("-connections goes from 1 to 1000")
	case o.saleRequests < saleUnits || o.saleRequests > 10_000_000 || o.arrivalRate < saleUnits || o.arrivalRate > 200_000:
		return errors.New("-sale-requests goes from 1000 to 10000000, and -arrival-rate from 1000 to 200000")
	}
	if _, err := os.Stat(o.stockgate); err != nil {
		return fmt.Errorf("%w; run make build, or name the binary with -stockgate", err)
	}
	return nil
}

func run(ctx context.Context, o options) error {
	if err := o.check(); err != nil {
		return err
	}
	if flag.NArg() > 0 {
		return runScenario(ctx, o.stockgate, flag.Args())
	}
	chosen, err := chooseRows(o.rows)
	if err != nil {
		return err
	}
	if o.stockgate, err = filepath.Abs(o.stockgate); err != nil {
		return err
	}
	fmt.Println(describeMachine(ctx, o.stockgate))
	if o.oneCore {
		if err := leaveFirstCore(ctx); err != nil {
			return err
		}
	}
	var results report
	var failures []error
	for _, r := range chosen {
		// A row with a wrong answer has no result, but the others keep theirs.
		if err := r.run(ctx, o, r, &results); err != nil {
			progress("%s failed: %v", r.name, err)
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	results.print(os.Stdout, o)
	if o.chart == "" || len(failures) > 0 {
		return errors.Join(failures...)
	}
	if len(results.panels) == 0 {
		return errors.New("the chart shows only rows that have a peer, and none was run")
	}
	return writeChart(o.chart, results.panels)
}
