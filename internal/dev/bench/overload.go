package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// settledAfter is past the queue of one upstream timeout that the start of an overload leaves.
	settledAfter = 15 * time.Second
	// clientsLeaveAfter is how long a client waits for its reply.
	clientsLeaveAfter = 2 * time.Second
	// crowdConnections is more than server.max_in_flight lets a gateway keep of orders and pages together.
	crowdConnections = 9000
	// lightCase is the name of the case without overload.
	lightCase = "light"
)

// overload offers model shops many times what they can take, bare and behind gateways.
type overload struct {
	seconds, times, most int
	cases                string

	// best has the best rate of each shop that has been measured.
	best    map[shopSize]float64
	results table
	targets []target
}

type overloadCase struct {
	name     string
	shop     shopSize
	gateways int
	// maxInFlight is 0 if the key is left out.
	maxInFlight int
	// orders is how many of ten requests are orders, with stock to spare. The others are pages.
	orders int
}

func overloadCases() []overloadCase {
	return []overloadCase{
		{name: "bare", shop: mediumShop()},
		{name: "fixed", shop: mediumShop(), gateways: 1, orders: 8, maxInFlight: mediumShop().workers},
		{name: "small", shop: shopSize{4, 200 * time.Millisecond}, gateways: 1, orders: 8},
		{name: "medium", shop: mediumShop(), gateways: 1, orders: 8},
		{name: "fleet", shop: mediumShop(), gateways: 3, orders: 8},
		{name: "wide", shop: shopSize{200, 200 * time.Millisecond}, gateways: 1, orders: 8},
		// This shop is faster than the ledger, so most of its crowd wants pages.
		{name: "large", shop: shopSize{200, 20 * time.Millisecond}, gateways: 1, orders: 1},
	}
}

func overloadCaseNames() (names []string) {
	for _, c := range overloadCases() {
		names = append(names, c.name)
	}
	return append(names, lightCase)
}

func (o *overload) declare(flags *flag.FlagSet) {
	flags.IntVar(&o.seconds, "seconds", 60, "length of each case")
	flags.IntVar(&o.times, "times", 10, "the load, in multiples of the shop's best rate")
	flags.IntVar(&o.most, "most", 15_000, "the most requests a second to offer, so that this machine is not what is overloaded")
	flags.StringVar(&o.cases, "cases", strings.Join(overloadCaseNames(), ","), "the cases to run, with commas between")
}

func (o *overload) check() error {
	if o.seconds < 25 || o.seconds > 600 || o.times < 1 || o.times > 20 || o.most < 1 || o.most > 200_000 {
		return errors.New("-seconds goes from 25 to 600, -times from 1 to 20, and -most from 1 to 200000")
	}
	for name := range strings.SplitSeq(o.cases, ",") {
		if !slices.Contains(overloadCaseNames(), name) {
			return fmt.Errorf("there is no case %q; choose from %s", name, strings.Join(overloadCaseNames(), ", "))
		}
	}
	return nil
}

func (o *overload) length() time.Duration { return time.Duration(o.seconds) * time.Second }

func (o *overload) measure(ctx context.Context, stockgate string) error {
	o.best = map[shopSize]float64{}
	o.results = table{
		head: []string{
			"Case", "Shop", "Its best", "Offered", "Useful", "Pages", "Unheard orders", "Unknown holds", "Last limit",
			"Served, p50 / p99 / p99.9 ms", "Refused, ms", "Most MB in each quarter",
		},
		note: fmt.Sprintf("Each case lasts %v, and clients leave after %v. Useful and Pages are parts of the shop's best rate, after the first %v.",
			o.length(), clientsLeaveAfter, settledAfter),
	}
	chosen := strings.Split(o.cases, ",")
	for _, c := range overloadCases() {
		if !slices.Contains(chosen, c.name) {
			continue
		}
		if err := o.run(ctx, stockgate, c); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	if slices.Contains(chosen, lightCase) {
		if err := o.runLight(ctx, stockgate); err != nil {
			return fmt.Errorf("%s: %w", lightCase, err)
		}
	}
	o.results.print(os.Stdout)
	all := verdicts(o.targets)
	all.print(os.Stdout)
	return nil
}

// overloadResult is what became of one crowd.
type overloadResult struct {
	all, pages, orders answers
	// placed counts the orders that reached the shop.
	placed, unknown, limit int
	memory                 string
}

func (o *overload) run(ctx context.Context, stockgate string, c overloadCase) (err error) {
	if o.best[c.shop] == 0 {
		if o.best[c.shop], err = bestRate(ctx, c.shop); err != nil {
			return err
		}
	}
	best := o.best[c.shop]
	offered := min(best*float64(o.times), float64(o.most))
	r, err := o.offer(ctx, stockgate, c, offered)
	if err != nil {
		return err
	}
	const step = 5 * time.Second
	for from := time.Duration(0); from < o.length(); from += step {
		progress("%s, from %v: %v", c.name, from, r.all.where(func(a answer) bool { return a.due >= from && a.due < from+step }).tally())
	}
	ofBest := func(a answers) float64 { return 100 * a.with("200").perSecond(settledAfter, o.length()) / best }
	percent := func(p float64) string { return fmt.Sprintf("%.1f%%", p) }
	useful, pages := ofBest(r.all), ofBest(r.pages)
	unheard := 100 * float64(r.placed-len(r.orders.with("200"))) / float64(max(1, r.placed))
	o.results.add(c.name, c.shop.String(), fmt.Sprintf("%.0f/s", best), fmt.Sprintf("%.1f times", offered/best), percent(useful), percent(pages),
		percent(unheard), strconv.Itoa(r.unknown), strconv.Itoa(r.limit), r.all.with("200").latencies().String(), r.all.with("busy").latencies().String(), r.memory)
	if c.gateways > 0 {
		o.targets = append(o.targets,
			target{c.name, "Useful, of the shop's best rate", percent(useful), "at least 85%", useful >= 85},
			target{c.name, "Pages, of the shop's best rate", percent(pages), "at least 15%", pages >= 15},
			target{c.name, "Orders placed after their buyer left", percent(unheard), "under 10%", unheard < 10},
			target{c.name, "Unknown holds", strconv.Itoa(r.unknown), "none", r.unknown == 0})
	}
	return nil
}

// offer runs one case on a fresh shop.
func (o *overload) offer(ctx context.Context, stockgate string, c overloadCase, perSecond float64) (r overloadResult, err error) {
	f, err := newFleet(ctx, stockgate, c.shop)
	if err != nil {
		return r, err
	}
	defer f.close()
	gateways := make([]member, c.gateways)
	crowds, peaks := []client{newClient(f.shop.port, crowdConnections)}, func() (string, error) { return "", nil }
	for i := range gateways {
		if gateways[i], err = f.joinWithLimit(ctx, c.maxInFlight); err != nil {
			return r, err
		}
		crowds = append(crowds[:i], newClient(gateways[i].port, crowdConnections/c.gateways))
	}
	if c.gateways > 0 {
		peaks = watchMemory(ctx, gateways[0].process, o.length())
	}
	isOrder := func(i int) bool { return i%10 < c.orders }
	r.all, err = arrivals{
		count: int(perSecond * float64(o.seconds)), perSecond: perSecond, timeout: clientsLeaveAfter,
		send: func(i int, deadline time.Time) string {
			if isOrder(i) {
				return crowds[i%len(crowds)].order("/order", i, deadline)
			}
			return crowds[i%len(crowds)].order("/page", i, deadline)
		},
	}.run(ctx)
	for _, crowd := range crowds {
		crowd.close()
	}
	memory, memoryErr := peaks()
	if err = errors.Join(err, memoryErr); err != nil {
		return r, err
	}
	// A gateway that is short of connections closes idle ones, perhaps just as a client uses one.
	if tally := r.all.tally(); tally["200"]+tally["busy"]+tally[gaveUp]+tally[fasthttp.ErrConnectionClosed.Error()] < len(r.all) {
		return r, fmt.Errorf("a client should be served, refused as busy, or give up, but they got %v", tally)
	}
	r.memory = memory
	for i, a := range r.all {
		if isOrder(i) {
			r.orders = append(r.orders, a)
		} else {
			r.pages = append(r.pages, a)
		}
	}
	r.placed = len(slices.DeleteFunc(f.shop.seen(), func(v shopVisit) bool { return v.hold == "" }))
	for _, g := range gateways {
		var status struct {
			Upstreams map[string]struct {
				Limit int `json:"max_in_flight"`
			}
		}
		var unknown struct{ Holds []struct{} }
		if err := errors.Join(g.admin.get(ctx, "status", &status), g.admin.get(ctx, "holds?sale=bench&state=unknown&limit=1000", &unknown)); err != nil {
			return r, err
		}
		r.limit, r.unknown = r.limit+status.Upstreams["shop"].Limit, len(unknown.Holds)
	}
	return r, nil
}

// runLight compares the adaptive limit, from its start, with a fixed one that is never reached.
func (o *overload) runLight(ctx context.Context, stockgate string) error {
	const clients, rounds, turn = 100, 3, 3 * time.Second
	for _, shop := range []shopSize{{200, 20 * time.Millisecond}, {200, time.Millisecond}} {
		var ratios []float64
		for round := range rounds {
			var rates [2]float64
			for i := range rates {
				entrant := (i + round) % len(rates)
				f, err := newFleet(ctx, stockgate, shop)
				if err != nil {
					return err
				}
				g, err := f.joinWithLimit(ctx, entrant*shop.workers)
				if err == nil {
					rates[entrant], err = closedRate(ctx, g.port, clients, turn)
				}
				f.close()
				if err != nil {
					return err
				}
			}
			progress("%v: %.0f/s with the adaptive limit, %.0f/s with a fixed one", shop, rates[0], rates[1])
			ratios = append(ratios, rates[0]/rates[1])
		}
		f := figure{ratio: median(ratios), lowest: slices.Min(ratios), highest: slices.Max(ratios)}
		o.targets = append(o.targets, atLeast(lightCase, fmt.Sprintf("%d clients of %v: requests/s, to a fixed limit", clients, shop), f, 0.95))
	}
	return nil
}

// joinWithLimit starts a gateway with that max_in_flight, or without the key if it is 0.
func (f *fleet) joinWithLimit(ctx context.Context, maxInFlight int) (member, error) {
	var limit string
	if maxInFlight > 0 {
		limit = "max_in_flight: " + strconv.Itoa(maxInFlight)
	}
	return f.join(ctx, "overload.yaml", "@LEDGER@", f.sqlite(), "@LIMIT@", limit)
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
