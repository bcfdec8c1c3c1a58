package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"
	"time"
)

const answerWithin = 2 * time.Second

// peak is a crowd of winners who come all at once to two gateways, which queue their orders for a slow shop.
type peak struct {
	winners, rate, connections int
	ledger                     string
}

func (p *peak) declare(flags *flag.FlagSet) {
	flags.IntVar(&p.winners, "winners", 5000, "buyers, and units on sale")
	flags.IntVar(&p.rate, "rate", 100, "orders a second that the shop is sent")
	flags.IntVar(&p.connections, "connections", 5000, "connections that the buyers may open")
	flags.StringVar(&p.ledger, "ledger", "", "`URL` of an empty database; default: a SQLite file that the gateways share")
}

func (p *peak) check() error {
	if p.winners < 2 || p.winners > 50_000 || p.rate < 1 || p.rate > 150 || p.winners/p.rate > 600 || p.connections < 2 || p.connections > 10_000 {
		return errors.New("-winners goes from 2 to 50000, -rate from 1 to 150 and -connections from 2 to 10000; delivery may take 600 s at most")
	}
	return nil
}

func (p *peak) measure(ctx context.Context, stockgate string) error {
	f, err := newFleet(ctx, stockgate, mediumShop())
	if err != nil {
		return err
	}
	defer f.close()
	var gateways [2]member
	var clients [len(gateways)]client
	for i := range gateways {
		gateways[i], err = f.join(ctx, "peak.yaml",
			"@LEDGER@", cmp.Or(p.ledger, f.sqlite()), "@STOCK@", strconv.Itoa(p.winners), "@RATE@", strconv.Itoa(p.rate))
		if err != nil {
			return err
		}
		clients[i] = newClient(gateways[i].port, p.connections/len(gateways))
		defer clients[i].close()
	}
	got, err := arrivals{count: p.winners, perSecond: atOnce(), timeout: waitLimit, send: func(i int, deadline time.Time) string {
		return clients[i%len(clients)].order("/order", i, deadline)
	}}.run(ctx)
	if err != nil {
		return err
	}
	if len(got.with("202")) != p.winners {
		return fmt.Errorf("every buyer should get a ticket, but they got %v", got.tally())
	}
	took := got.latencies()
	progress("answered in %v; delivering", took.worst)
	visits, err := p.awaitDelivery(ctx, f.shop, gateways[0].admin)
	if err != nil {
		return err
	}
	p.report(took, visits)
	return nil
}

// awaitDelivery waits until every unit is sold, after which nothing more can be sent.
func (p *peak) awaitDelivery(ctx context.Context, shop *modelShop, admin adminAPI) ([]shopVisit, error) {
	for n := 0; n < p.winners; time.Sleep(time.Second) {
		before := n
		err := eventually(ctx, func() (bool, error) {
			if n = len(shop.seen()); n == before {
				return false, fmt.Errorf("delivery stopped at %d of %d orders", n, p.winners)
			}
			return true, nil
		})
		if err != nil {
			return nil, err
		}
	}
	sold, err := steady(ctx, func() (int, error) { return admin.sold(ctx) })
	if err != nil {
		return nil, err
	}
	visits := shop.seen()
	return visits, checkDeliveredOnce(visits, sold, p.winners)
}

func checkDeliveredOnce(visits []shopVisit, sold, winners int) error {
	buyers, holds := map[string]bool{}, map[string]bool{}
	for _, v := range visits {
		buyers[v.buyer], holds[v.hold] = true, true
	}
	if len(visits) != winners || len(buyers) != winners || len(holds) != winners || sold != winners {
		return fmt.Errorf("the shop got %d orders of %d buyers under %d holds, and %d units are sold; each should be %d",
			len(visits), len(buyers), len(holds), sold, winners)
	}
	return nil
}

func (p *peak) report(took latencies, visits []shopVisit) {
	rate := float64(len(visits)-1) / visits[len(visits)-1].at.Sub(visits[0].at).Seconds()
	fmt.Print("\n| Figure | Measured | Target |\n|---|---|---|\n")
	fmt.Printf("| All %d answered with a ticket in | %.2f s | %v: %s |\n", p.winners, took.worst.Seconds(), answerWithin, verdict(took.worst <= answerWithin))
	fmt.Printf("| Their wait, p50 / p99 / p99.9 | %v ms | |\n", took)
	fmt.Printf("| Orders at the shop, each of another buyer and hold | %d | %d: %s |\n", len(visits), p.winners, verdict(len(visits) == p.winners))
	fmt.Printf("| Rate at the shop | %.1f/s | %d/s within 10%%: %s |\n", rate, p.rate, verdict(math.Abs(rate/float64(p.rate)-1) <= 0.1))
	fmt.Printf("| Most in any one second | %d | |\n", busiestSecond(visits))
}

func busiestSecond(visits []shopVisit) (most int) {
	first := 0
	for last, v := range visits {
		for v.at.Sub(visits[first].at) >= time.Second {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}
