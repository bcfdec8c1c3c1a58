package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	saleUnits = 1000
	// saleRounds bounds the rounds: a whole sale is a long turn.
	saleRounds = 3
	// openingSeconds of a sale are run again at a fixed arrival rate. All the winners are in them.
	openingSeconds     = 5
	openingConnections = 256
)

// saleRun is one entrant's round: the whole sale, and the opening of another.
type saleRun struct {
	whole             sample
	everyone, winners latencies
}

// raceSales starts every turn afresh, with nothing warm.
func raceSales(ctx context.Context, o options, r row, into *report) error {
	runs := make([][]saleRun, len(r.entrants))
	for round := range min(o.rounds, saleRounds) {
		for turn := range r.entrants {
			i := (round + turn) % len(r.entrants)
			var run saleRun
			for _, crowd := range []func(context.Context, *rig, *contender) error{run.wholeSale, run.opening} {
				if err := holdSale(ctx, o, r, r.entrants[i], crowd); err != nil {
					return fmt.Errorf("%s: %w", r.entrants[i].name, err)
				}
			}
			runs[i] = append(runs[i], run)
			progress("%-10s %d  %-36s %5.1f s; %v ms", r.name, round+1, r.entrants[i].name, run.whole.seconds(), run.everyone)
		}
	}
	into.addSales(o, r, runs)
	return nil
}

// holdSale sends a crowd at a new contender, and wants exactly the stock sold, and as many orders at the shop.
func holdSale(ctx context.Context, o options, r row, e entrant, crowd func(context.Context, *rig, *contender) error) error {
	rig, err := newRig(ctx, o, r)
	if err != nil {
		return err
	}
	defer rig.close()
	c, err := rig.start(ctx, e)
	if err != nil {
		return err
	}
	if err := crowd(ctx, rig, c); err != nil {
		return err
	}
	sold, soldErr := c.sold(ctx)
	orders, shopErr := rig.shopOrders(ctx)
	if err := errors.Join(soldErr, shopErr); err != nil {
		return err
	}
	return checkSale(sold, orders)
}

func checkSale(sold, orders int) error {
	if sold != saleUnits || orders != saleUnits {
		return fmt.Errorf("%d units were sold and the shop had %d orders; both should be %d", sold, orders, saleUnits)
	}
	return nil
}

func (run *saleRun) wholeSale(ctx context.Context, r *rig, c *contender) error {
	probed := make(chan error, 1)
	loading, loaded := context.WithCancel(ctx)
	defer loaded()
	go func() { probed <- r.probeOnceSoldOut(ctx, c, loading.Done()) }()
	cpuBefore, beforeErr := cpuTime(c.processes)
	got, loadErr := r.send(ctx, c, r.saleRequests)
	cpuAfter, afterErr := cpuTime(c.processes)
	loaded()
	run.whole = got.sample(cpuAfter - cpuBefore)
	return errors.Join(beforeErr, loadErr, afterErr, <-probed, got.checkPassed(r.saleRequests, saleUnits))
}

// probeOnceSoldOut waits first, since an earlier probe might win a unit.
func (r *rig) probeOnceSoldOut(ctx context.Context, c *contender, until <-chan struct{}) error {
	err := eventually(ctx, func() (bool, error) {
		orders, err := r.shopOrders(ctx)
		if err == nil && orders < saleUnits {
			return false, fmt.Errorf("the shop has had only %d orders", orders)
		}
		return true, err
	})
	if err != nil {
		return err
	}
	stop := startProbing(ctx, r.row, c)
	<-until
	_, err = stop()
	return err
}

func (run *saleRun) opening(ctx context.Context, r *rig, c *contender) error {
	buyers := newClient(c.port, openingConnections)
	buyers.sendsKeys = true
	defer buyers.close()
	got, err := arrivals{
		count: openingSeconds * r.arrivalRate, perSecond: float64(r.arrivalRate), timeout: waitLimit,
		send: func(i int, deadline time.Time) string { return buyers.order(c.path, i, deadline) },
	}.run(ctx)
	if err != nil {
		return err
	}
	refused := fmt.Sprint(http.StatusConflict)
	if c.admin != nil {
		refused = r.row.reason
	}
	if tally := got.tally(); tally["200"] != saleUnits || tally[refused] != len(got)-saleUnits {
		return fmt.Errorf("%d buyers should win and the rest get %s, but they got %v", saleUnits, refused, tally)
	}
	run.everyone, run.winners = got.latencies(), got.with("200").latencies()
	return nil
}

func (rep *report) addSales(o options, r row, runs [][]saleRun) {
	const textbook, ours = 0, 2
	h := heat{row: r, samples: make([][]sample, len(runs))}
	t := table{
		head: []string{"Contender", "Orders", "Seconds", "Ratio", "CPU s", "Everyone: p50 / p99 / p99.9, ms", "Winners: p50 / p99 / p99.9, ms"},
		note: fmt.Sprintf("A whole sale: %s requests for %s units at %d connections; medians of %d. Orders are counted by the shop.\n"+
			"Latency is of another sale's first %d s, at %s arrivals/s on up to %d connections, from when each request was due.",
			commas(o.saleRequests), commas(saleUnits), o.connections, len(runs[0]), openingSeconds, commas(o.arrivalRate), openingConnections),
	}
	p := panel{Title: "A whole sale", Unit: "seconds for " + commas(o.saleRequests) + " requests; shorter is better"}
	for i, e := range r.entrants {
		var everyone, winners []latencies
		for _, run := range runs[i] {
			h.samples[i] = append(h.samples[i], run.whole)
			everyone, winners = append(everyone, run.everyone), append(winners, run.winners)
		}
		took := h.ratio(sample.seconds, i, textbook)
		cpu := h.ratio(func(s sample) float64 { return s.cpu.Seconds() }, i, textbook)
		// holdSale has ended the run if the shop ever counted another number.
		t.add(e.name, commas(saleUnits), fmt.Sprintf("%.1f", took.value), took.ratioCell(i == textbook), fmt.Sprintf("%.1f", cpu.value),
			medianLatencies(everyone).String(), medianLatencies(winners).String())
		p.add(e.name, took.value, fmt.Sprintf("%.1f", took.value))
	}
	rep.tables, rep.panels = append(rep.tables, t), append(rep.panels, p)
	rep.targets = append(rep.targets,
		target{r.title, "Orders at the shop, in every round", commas(saleUnits), "exactly " + commas(saleUnits), true},
		atMost(r.title, "Time, to "+r.entrants[textbook].name, h.ratio(sample.seconds, ours, textbook), 1.0/3))
}

func medianLatencies(rounds []latencies) latencies {
	var p50, p99, p999 []float64
	for _, l := range rounds {
		p50, p99, p999 = append(p50, float64(l.p50)), append(p99, float64(l.p99)), append(p999, float64(l.p999))
	}
	return latencies{p50: time.Duration(median(p50)), p99: time.Duration(median(p99)), p999: time.Duration(median(p999))}
}
