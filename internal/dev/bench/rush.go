package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"
)

const (
	rushGateways = 3
	// rushConnections are opened to each gateway beforehand.
	rushConnections = 400
	// rushOpening is the start of a sale, in which gateways have yet to learn that it is sold out.
	rushOpening = 50 * time.Millisecond
)

// rush shows what Redis buys: a crowd far larger than the stock meets three gateways, with Redis and without.
type rush struct{ rounds, buyers, stock, rate int }

// rushed is what came of one sale.
type rushed struct {
	claims int
	// early are the losers who were due within rushOpening.
	losers, early latencies
}

func (r *rush) declare(flags *flag.FlagSet) {
	flags.IntVar(&r.rounds, "rounds", 5, "sales for each line")
	flags.IntVar(&r.buyers, "buyers", 10_000, "the crowd")
	flags.IntVar(&r.stock, "stock", 50, "units on sale")
	flags.IntVar(&r.rate, "rate", 15_000, "buyers who arrive each second")
}

func (r *rush) check() error {
	if r.rounds < 1 || r.rounds > 25 || r.stock < 1 || r.buyers <= r.stock || r.buyers > 200_000 || r.rate < 1000 {
		return errors.New("-rounds goes from 1 to 25, -buyers from above -stock to 200000, and -rate starts at 1000")
	}
	return nil
}

func (r *rush) measure(ctx context.Context, stockgate string) error {
	s, err := newStudy(ctx, stockgate)
	if err != nil {
		return err
	}
	defer s.close()
	var layouts []layout
	for _, roundTrip := range []time.Duration{2 * time.Millisecond, 10 * time.Millisecond} {
		for _, redis := range []bool{false, true} {
			layouts = append(layouts, layout{gateways: rushGateways, stock: r.stock, roundTrip: roundTrip, redis: redis})
		}
	}
	sales := make([][]rushed, len(layouts))
	for range r.rounds {
		for i, l := range layouts {
			got, err := r.sell(ctx, s, l)
			if err != nil {
				return fmt.Errorf("%+v: %w", l, err)
			}
			sales[i] = append(sales[i], got)
			progress("round trip %v, Redis %t: %d claims, losers %v ms, early ones %v ms", l.roundTrip, l.redis, got.claims, got.losers, got.early)
		}
	}
	r.report(layouts, sales)
	return nil
}

func (r *rush) sell(ctx context.Context, s *study, l layout) (got rushed, err error) {
	t, err := s.field(ctx, l)
	if err != nil {
		return got, err
	}
	defer t.close()
	var clients [rushGateways]client
	for i, m := range t.members {
		clients[i] = newClient(m.port, 3*rushConnections)
		defer clients[i].close()
	}
	crowd := func(path string, count int, perSecond float64) (answers, error) {
		return arrivals{count: count, perSecond: perSecond, timeout: waitLimit, send: func(i int, deadline time.Time) string {
			return clients[i%len(clients)].order(path, i, deadline)
		}}.run(ctx)
	}
	if _, err := crowd("/backend/warm", rushGateways*rushConnections, atOnce()); err != nil {
		return got, err
	}
	time.Sleep(500 * time.Millisecond) // the gateways read each other's journal
	before, err := t.count(ctx)
	if err != nil {
		return got, err
	}
	all, err := crowd("/backend/order", r.buyers, float64(r.rate))
	if err != nil {
		return got, err
	}
	after, err := t.count(ctx)
	if err != nil {
		return got, err
	}
	losers := all.with("sold_out")
	if after.sold != r.stock || len(all.with("200")) != r.stock || len(losers) != r.buyers-r.stock {
		return got, fmt.Errorf("%d of %d units were sold, and the buyers got %v", after.sold, r.stock, all.tally())
	}
	early := losers.where(func(a answer) bool { return a.due < rushOpening })
	return rushed{claims: after.claims - before.claims, losers: losers.latencies(), early: early.latencies()}, nil
}

func (r *rush) report(layouts []layout, sales [][]rushed) {
	fmt.Printf("\n| Ledger round trip | Redis | Claims that reach the ledger | Losers of the first %v: p50 / p99 / p99.9, ms | All losers |\n", rushOpening)
	fmt.Print(strings.Repeat("|---", 5), "|\n")
	for i, l := range layouts {
		middle := func(of func(rushed) latencies) latencies {
			at := func(pick func(latencies) time.Duration) time.Duration {
				return time.Duration(medianOf(sales[i], func(s rushed) float64 { return float64(pick(of(s))) }))
			}
			return latencies{
				p50:  at(func(l latencies) time.Duration { return l.p50 }),
				p99:  at(func(l latencies) time.Duration { return l.p99 }),
				p999: at(func(l latencies) time.Duration { return l.p999 }),
			}
		}
		fmt.Printf("| %v | %s | %.0f | %v | %v |\n", l.roundTrip, yesOrNo(l.redis), medianOf(sales[i], func(s rushed) float64 { return float64(s.claims) }),
			middle(func(s rushed) latencies { return s.early }), middle(func(s rushed) latencies { return s.losers }))
	}
	fmt.Printf("\nMedians of %d sales of %d units to %d buyers, who arrive at %d a second over %d gateways.\n", r.rounds, r.stock, r.buyers, r.rate, rushGateways)
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
