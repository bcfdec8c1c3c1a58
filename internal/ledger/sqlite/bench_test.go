package sqlite_test

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger/ledgertest"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// crowd makes b.N calls from many buyers at once. Their ids are random, so they are scattered over the index as real
// ones are.
func crowd(b *testing.B, buyers int, buy func(buyer string)) {
	var next atomic.Int64
	var all sync.WaitGroup
	b.ResetTimer()
	for range buyers {
		all.Go(func() {
			for next.Add(1) <= int64(b.N) && !b.Failed() {
				buy(strconv.FormatUint(rand.Uint64(), 36))
			}
		})
	}
	all.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "winners/s")
}

func startService(b *testing.B, url string) *stock.Service {
	service := stock.New(ledgertest.Open(b, url), nil, zap.NewNop())
	if err := service.Start(b.Context(), []stock.Sale{{Name: "launch", PerBuyer: 1, Items: []stock.Offer{{SKU: "a", Total: 1e9}}}}); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(service.Close)
	return service
}

const benchReply = `200\nContent-Type:application/json\n\n{"order_id":"1234567"}`

// groupCommit returns a function that claims and settles one unit, without Redis.
func groupCommit(b *testing.B, url string) func(buyer string) {
	service := startService(b, url)
	wants := []stock.Want{{Cache: service.Cache(rules.ItemID{Sale: "launch", SKU: "a"}), Quantity: 1}}
	reply := []byte(benchReply)
	return func(buyer string) {
		grant, reason := service.Claim(stock.Attempt{Buyer: []byte(buyer), Key: []byte("k-" + buyer), Wants: wants}, "order", time.Minute)
		if reason != "" {
			b.Error(reason)
			return
		}
		service.Settle(grant, rules.Move{To: rules.Sold, Cause: rules.ShopSaidYes, OrderID: "o-" + buyer, Reply: reply})
	}
}

// BenchmarkWinners sells units of one item on SQLite.
func BenchmarkWinners(b *testing.B) { crowd(b, 64, groupCommit(b, newDatabase(b))) }
