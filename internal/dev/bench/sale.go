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
		count: openingSeconds * r.arrivalRate, perSecond: float64(r.arrivalRate), patience: patience,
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
