package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// guards compares the usual ways to guard stock. Each is called from this program, with no HTTP before it.
// For a winner each must take a unit, allow the buyer only one, and record who has it.
type guards struct{ rounds, buyers, stock, crowd int }

// way is one way to guard stock. Open puts units on sale in a store that is empty.
type way struct {
	name    string
	durable bool
	open    func(ctx context.Context, units int) (*stockStore, error)
}

// stockStore is one sale.
type stockStore struct {
	buy func(ctx context.Context, buyer string) (won bool, err error)
	// recorded counts the winners in the store.
	recorded func(ctx context.Context) (int, error)
	close    func()
}

// storeCounts is one round of one way.
type storeCounts struct{ winnersPerSecond, saleMillis, oversold float64 }

func (g *guards) declare(flags *flag.FlagSet) {
	flags.IntVar(&g.rounds, "rounds", 3, "turns that each way gets")
	flags.IntVar(&g.buyers, "buyers", 512, "buyers at once")
	flags.IntVar(&g.stock, "stock", 100, "units in the short sale")
	flags.IntVar(&g.crowd, "crowd", 10_000, "buyers in the short sale")
}

func (g *guards) check() error {
	if g.rounds < 1 || g.rounds > 25 || g.buyers < 1 || g.buyers > 4000 || g.stock < 1 || g.crowd < g.stock || g.crowd > 100_000 {
		return errors.New("-rounds goes from 1 to 25, -buyers from 1 to 4000, and -crowd from -stock to 100000")
	}
	return nil
}

func (g *guards) measure(ctx context.Context, stockgate string) error {
	s, err := newStudy(ctx, stockgate)
	if err != nil {
		return err
	}
	defer s.close()
	_, redisPort, err := s.runRedis(ctx)
	if err != nil {
		return err
	}
	redis := "127.0.0.1:" + redisPort
	database := func(ctx context.Context) (string, error) { return s.newDatabase(ctx, s.database.port, 0) }
	ways := append(append(sqlWays(s.database.url()), redisWays(redis)...), ourWays(database)...)
	rounds := make([][]storeCounts, len(ways))
	for range g.rounds {
		for i, w := range ways {
			t, err := g.try(ctx, w)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			rounds[i] = append(rounds[i], t)
			progress("%-40s %+v", w.name, t)
		}
	}
	fmt.Print("\n| Way | Durable | Winners/s | Short sale, ms | Units oversold, worst round |\n", strings.Repeat("|---", 5), "|\n")
	for i, w := range ways {
		var worst float64
		for _, t := range rounds[i] {
			worst = max(worst, t.oversold)
		}
		fmt.Printf("| %s | %s | %.0f | %.0f | %.0f |\n", w.name, yesOrNo(w.durable),
			medianOf(rounds[i], func(t storeCounts) float64 { return t.winnersPerSecond }), medianOf(rounds[i], func(t storeCounts) float64 { return t.saleMillis }), worst)
	}
	fmt.Printf("\nMedians of %d rounds with %d buyers at once. The short sale is %d buyers for %d units.\n", g.rounds, g.buyers, g.crowd, g.stock)
	return nil
}

// try sells for a second from a stock that does not run out, and then holds the short sale.
func (g *guards) try(ctx context.Context, w way) (storeCounts, error) {
	winners, took, err := g.sell(ctx, w, plenty, func(_ int, since time.Duration) bool { return since < time.Second })
	if err != nil {
		return storeCounts{}, err
	}
	t := storeCounts{winnersPerSecond: float64(winners) / took.Seconds()}
	winners, took, err = g.sell(ctx, w, g.stock, func(n int, _ time.Duration) bool { return n <= g.crowd })
	if err == nil && winners < g.stock {
		err = fmt.Errorf("only %d of %d units were sold", winners, g.stock)
	}
	t.saleMillis, t.oversold = took.Seconds()*1000, float64(winners-g.stock)
	return t, err
}

// sell lets buyers come for as long as more says, and checks the winners against the store.
func (g *guards) sell(ctx context.Context, w way, units int, more func(n int, since time.Duration) bool) (int, time.Duration, error) {
	t, err := w.open(ctx, units)
	if err != nil {
		return 0, 0, err
	}
	defer t.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	buying := context.WithoutCancel(ctx) // a context that can end costs the clients a watcher for each call
	var next, winners atomic.Int64
	var crowd sync.WaitGroup
	start := time.Now()
	for range g.buyers {
		crowd.Go(func() {
			for n := next.Add(1); ctx.Err() == nil && more(int(n), time.Since(start)); n = next.Add(1) {
				won, err := t.buy(buying, "u"+strconv.FormatInt(n*38742049%999999937, 10)) // scattered, as real ids are
				if err != nil {
					fail(err)
				} else if won {
					winners.Add(1)
				}
			}
		})
	}
	crowd.Wait()
	took := time.Since(start)
	if err := context.Cause(ctx); err != nil {
		return 0, 0, err
	}
	recorded, err := t.recorded(ctx)
	if err == nil && recorded != int(winners.Load()) {
		err = fmt.Errorf("%d buyers won, but %d are recorded", winners.Load(), recorded)
	}
	return recorded, took, err
}

// guardConnections is the pool of a way that needs a connection to itself. More only contend for the one item.
const guardConnections = 8

// pooled lends a buyer one of some connections.
func pooled[C any](connections []C, buy func(context.Context, C, string) (bool, error)) func(context.Context, string) (bool, error) {
	free := make(chan C, len(connections))
	for _, c := range connections {
		free <- c
	}
	return func(ctx context.Context, buyer string) (bool, error) {
		c := <-free
		defer func() { free <- c }()
		return buy(ctx, c, buyer)
	}
}

// ourWays call the gateway's stock service, as the other ways call their stores. It does more for a winner than they:
// one commit for the hold and another to settle it, each with a journal entry.
func ourWays(newDatabase func(context.Context) (string, error)) []way {
	return []way{{name: "Stockgate on PostgreSQL, held and then settled", durable: true, open: func(ctx context.Context, units int) (*stockStore, error) {
		url, err := newDatabase(ctx)
		if err != nil {
			return nil, err
		}
		return openService(ctx, url, units)
	}}}
}

func openService(ctx context.Context, url string, units int) (*stockStore, error) {
	l, err := ledger.Open(url)
	if err != nil {
		return nil, err
	}
	service := stock.New(l, nil, zap.NewNop())
	if err := service.Start(ctx, []stock.Sale{{Name: "bench", PerBuyer: 1, Items: []stock.Offer{{SKU: "1001", Total: units}}}}); err != nil {
		l.Close()
		return nil, err
	}
	wants := []stock.Want{{Cache: service.Cache(rules.ItemID{Sale: "bench", SKU: "1001"}), Quantity: 1}}
	return &stockStore{
		buy: func(_ context.Context, buyer string) (bool, error) {
			grant, reason := service.Claim(stock.Attempt{Buyer: []byte(buyer), Wants: wants}, "order", time.Minute)
			switch reason {
			case "":
				service.Settle(grant, rules.Move{To: rules.Sold, Cause: rules.ShopSaidYes, OrderID: "o-" + buyer})
				return true, nil
			case refusal.SoldOut, refusal.BuyerLimit:
				return false, nil
			}
			return false, fmt.Errorf("a buyer was refused with %s", reason)
		},
		recorded: func(ctx context.Context) (int, error) {
			report, err := service.Report(ctx, "bench")
			return report.Items["1001"].Held + report.Items["1001"].Sold, err
		},
		close: func() { service.Close(); l.Close() },
	}, nil
}
