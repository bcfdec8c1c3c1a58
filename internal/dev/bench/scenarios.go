package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// scenario is a measurement with a target of its own, and no peer.
type scenario interface {
	declare(flags *flag.FlagSet)
	check() error
	// measure prints its figures. A missed target is a figure; a broken promise is an error.
	measure(ctx context.Context, stockgate string) error
}

// runScenario takes what is left of the command line: a scenario's name, and its flags.
func runScenario(ctx context.Context, stockgate string, args []string) error {
	s := map[string]scenario{"peak": &peak{}, "overload": &overload{}, "redis": &rush{}, "hot": &hot{}, "guards": &guards{}}[args[0]]
	if s == nil {
		return fmt.Errorf("there is no scenario %q; choose peak, overload, redis, hot or guards, or rows with -rows", args[0])
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	s.declare(flags)
	_ = flags.Parse(args[1:]) // it exits on an error
	if flags.NArg() > 0 {
		return errors.New("run one scenario at a time")
	}
	if err := s.check(); err != nil {
		return err
	}
	stockgate, err := filepath.Abs(stockgate)
	if err != nil {
		return err
	}
	return s.measure(ctx, stockgate)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func (l latencies) String() string {
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	return fmt.Sprintf("%.1f / %.1f / %.1f", ms(l.p50), ms(l.p99), ms(l.p999))
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
