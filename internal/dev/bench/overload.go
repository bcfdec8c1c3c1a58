package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// settledAfter is past the queue of one upstream timeout that the start of an overload leaves.
	settledAfter = 15 * time.Second
	// clientsLeaveAfter is how long a client waits for its reply.
	clientsLeaveAfter = 2 * time.Second
	// crowdConnections is more than the crowd can have open within clientsLeaveAfter.
	crowdConnections = 9000
)

// overload offers the model shop many times what it can take, bare and behind a gateway.
type overload struct {
	seconds, times int
	cases          string
}

// overloadCase has no gateway if slots, the upstream's max_in_flight, is 0.
type overloadCase struct {
	name, title, path string
	slots             int
}

func overloadCases() []overloadCase {
	return []overloadCase{
		{"bare", "No gateway", "/page", 0},
		{"pages", "Ordinary requests", "/page", shopWorkers},
		{"orders", "Orders, with stock to spare", "/order", shopWorkers},
		{"untuned", "Ordinary requests, `max_in_flight` left at 256", "/page", 256},
	}
}

func (o *overload) declare(flags *flag.FlagSet) {
	flags.IntVar(&o.seconds, "seconds", 120, "length of each case")
	flags.IntVar(&o.times, "times", 10, "the load, in multiples of the shop's best rate")
	flags.StringVar(&o.cases, "cases", "bare,pages,orders,untuned", "the cases to run, with commas between")
}

func (o *overload) check() error {
	if o.seconds < 30 || o.seconds > 600 || o.times < 1 || o.times > 20 {
		return errors.New("-seconds goes from 30 to 600, and -times from 1 to 20")
	}
	for name := range strings.SplitSeq(o.cases, ",") {
		if !slices.ContainsFunc(overloadCases(), func(c overloadCase) bool { return c.name == name }) {
			return fmt.Errorf("there is no case %q; choose from bare, pages, orders and untuned", name)
		}
	}
	return nil
}

func (o *overload) length() time.Duration { return time.Duration(o.seconds) * time.Second }

func (o *overload) measure(ctx context.Context, stockgate string) error {
	best, err := bestRate(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("\nThe shop's best is %.1f/s. It is offered %.0f/s for %v, by clients who leave after %v.\n\n",
		best, best*float64(o.times), o.length(), clientsLeaveAfter)
	fmt.Printf("| Case | Useful rate | Of its best | After %v | Served, p50 / p99 / p99.9 ms | Refused, ms | Most MB in each quarter |\n", settledAfter)
	fmt.Println(strings.Repeat("|---", 7) + "|")
	for _, c := range overloadCases() {
		if !slices.Contains(strings.Split(o.cases, ","), c.name) {
			continue
		}
		got, memory, err := o.offer(ctx, stockgate, c, best*float64(o.times))
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		served := got.with("200")
		rate := served.perSecond(0, o.length())
		fmt.Printf("| %s | %.1f/s | %.0f%% | %.0f%% | %v | %v | %s |\n", c.title, rate, 100*rate/best,
			100*served.perSecond(settledAfter, o.length())/best, served.latencies(), got.with("busy").latencies(), memory)
		progress("%s: %v", c.name, got.tally())
	}
	return nil
}

// offer runs one case on a fresh shop.
func (o *overload) offer(ctx context.Context, stockgate string, c overloadCase, perSecond float64) (got answers, memory string, err error) {
	f, err := newFleet(ctx, stockgate)
	if err != nil {
		return nil, "", err
	}
	defer f.close()
	port, peaks := f.shop.port, func() (string, error) { return "", nil }
	if c.slots > 0 {
		g, err := f.join(ctx, "overload.yaml", "@SLOTS@", strconv.Itoa(c.slots))
		if err != nil {
			return nil, "", err
		}
		port, peaks = g.port, watchMemory(ctx, g.process, o.length())
	}
	crowd := newClient(port, crowdConnections)
	defer crowd.close()
	got, err = arrivals{
		count: int(perSecond * float64(o.seconds)), perSecond: perSecond, timeout: clientsLeaveAfter,
		send: func(i int, deadline time.Time) string { return crowd.order(c.path, i, deadline) },
	}.run(ctx)
	memory, memoryErr := peaks()
	if err = errors.Join(err, memoryErr); err == nil && len(got.with("200"))+len(got.with("busy"))+len(got.with(gaveUp)) < len(got) {
		err = fmt.Errorf("a client should be served, refused as busy, or give up, but they got %v", got.tally())
	}
	return got, memory, err
}

// watchMemory samples a process for length. The function returned waits, and gives the peak of each quarter.
func watchMemory(ctx context.Context, p *process, length time.Duration) func() (string, error) {
	var peaks [4]float64
	done := make(chan error, 1)
	go func() {
		var err error
		start := time.Now()
		for age := time.Duration(0); age < length && err == nil && ctx.Err() == nil; age = time.Since(start) {
			var now float64
			now, err = p.megabytes()
			quarter := &peaks[4*age/length]
			*quarter = max(*quarter, now)
			time.Sleep(250 * time.Millisecond)
		}
		done <- err
	}()
	return func() (string, error) {
		err := <-done
		return fmt.Sprintf("%.0f, %.0f, %.0f, %.0f", peaks[0], peaks[1], peaks[2], peaks[3]), err
	}
}
