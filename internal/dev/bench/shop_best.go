package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// bestRate is the most that the bare shop serves, to any of a few numbers of clients who ask back to back.
func bestRate(ctx context.Context) (best float64, err error) {
	for _, clients := range []int{shopWorkers / 2, shopWorkers, shopWorkers + 2, 2 * shopWorkers, 10 * shopWorkers} {
		rate, err := closedRate(ctx, clients)
		if err != nil {
			return 0, err
		}
		progress("the bare shop serves %d clients %.1f/s", clients, rate)
		best = max(best, rate)
	}
	return best, nil
}

func closedRate(ctx context.Context, clients int) (float64, error) {
	shop, err := startModelShop()
	if err != nil {
		return 0, err
	}
	defer shop.close()
	c := newClient(shop.port, clients)
	defer c.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	each := max(2, 600/clients)
	var asking sync.WaitGroup
	start := time.Now()
	for range clients {
		asking.Go(func() {
			for i := 0; i < each && ctx.Err() == nil; i++ {
				if outcome := c.order("/page", i, time.Now().Add(patience)); outcome != "200" {
					fail(fmt.Errorf("a client of the bare shop got: %s", outcome))
				}
			}
		})
	}
	asking.Wait()
	return float64(clients*each) / time.Since(start).Seconds(), context.Cause(ctx)
}
