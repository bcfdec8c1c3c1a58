package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestTwentyThousandBuyersForAHundredUnitsPlaceAHundredOrders(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, shop := openSale(t, redis, launch(100, "per_buyer: 1"), orderRoutes)
		if redis != "" {
			g.reachesMode("redis")
		}
		g.answers(buyers("buyer", 20_000, 200), tally{won: 100, "sold_out": 19_900})
		shop.saw(100)
		g.hasCounts("1001", counts{Total: 100, Sold: 100})
		g.agreesWith(shop)
	})
}

func TestASoldOutItemCostsNoCallPerRequest(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	g, shop := openSale(t, patientRedis(redis), launch(100, "per_buyer: 1"), strings.Replace(orderRoutes, "stock_check, ", "", 1))
	g.reachesMode("redis")
	idle := redis.Calls()
	g.answers(buyers("early", 100, 10), tally{won: 100})
	g.hasCounts("1001", counts{Total: 100, Sold: 100})

	// One connection, so that batching cannot hide a call per request.
	const late = 2000
	calls, claims := redis.Calls(), g.status().Ledger.Claims
	if calls-idle < 100 || claims != 100 {
		t.Errorf("100 winners show as %d Redis commands and %d claims at the ledger", calls-idle, claims)
	}
	g.answers(buyers("late", late, 1), tally{"sold_out": late})

	if calls = redis.Calls() - calls; calls > late/2 { // the sync goes on meanwhile
		t.Errorf("%d refusals cost %d Redis commands", late, calls)
	}
	equal(t, "claims at the ledger", g.status().Ledger.Claims, claims)
	shop.saw(100)
}

func TestOneBuyerClickingAHundredTimesTakesOneUnit(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, shop := openSale(t, redis, launch(100, "per_buyer: 1"), orderRoutes)
		// The other 99 buy in between the clicks: none may find the item sold out, even for a moment.
		g.answers(crowd{199, 100, func(i int) call {
			if i%2 == 0 {
				return buy("ana")
			}
			return buy(fmt.Sprint("buyer-", i))
		}}, tally{won: 100, "buyer_limit": 99})
		g.hasHold("ana", "sold")
		g.agreesWith(shop)
	})
}

func TestPerBuyerCountsUnitsAcrossOrders(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, redis string) {
		g, _ := openSale(t, redis, launch(5, "per_buyer: 3"), orderRoutes)
		g.send(order("ana", "1001", 4)).isRefused("buyer_limit")
		g.send(order("ana", "1001", 2)).wins()
		g.send(order("ana", "1001", 2)).isRefused("buyer_limit")
		g.send(order("ana", "1001", 1)).wins()
		g.send(order("bo", "1001", 3)).isRefused("not_enough_stock")
		g.send(order("bo", "1001", 2)).wins()
		g.send(buy("ana")).isRefused("buyer_limit") // comes before sold_out
		g.send(buy("cy")).isRefused("sold_out")
		g.hasCounts("1001", counts{Total: 5, Sold: 5})
	})
}

func TestOrdersOutsideTheWindowAreRefused(t *testing.T) {
	t.Parallel()
	for reason, term := range map[string]string{
		"not_started": "starts: 2200-01-01T10:00:00+08:00",
		"ended":       "ends: 2001-01-01T10:00:00Z",
	} {
		t.Run(reason, func(t *testing.T) {
			g, shop := openSale(t, launch(1, term), orderRoutes)
			g.send(buy("ana")).isRefused(reason)
			shop.saw(0)
			g.hasCounts("1001", counts{Total: 1, Available: 1})
		})
	}
}

func TestASaleOpensByItselfAndNotEarly(t *testing.T) {
	t.Parallel()
	starts := time.Now().Add(3 * time.Second).Truncate(time.Second).In(time.FixedZone("", 8*60*60))
	g, _ := openSale(t, launch(1, "starts: "+starts.Format(time.RFC3339)), orderRoutes)
	g.soonWins(buy("ana"))
	if early := time.Until(starts); early > 0 {
		t.Errorf("an order won %v before the start", early)
	}
}

func TestTheFileSetsATotalOnlyUntilTheFirstHold(t *testing.T) {
	t.Parallel()
	g, shop := openSale(t, launch(5), orderRoutes)
	g.hasCounts("1001", counts{Total: 5, Available: 5})

	g.restartWith(shop.upstream(), sqliteLedger, buyerByHeader, launch(1), orderRoutes)
	g.hasCounts("1001", counts{Total: 1, Available: 1})
	g.send(buy("ana")).wins()

	g.restartWith(shop.upstream(), sqliteLedger, buyerByHeader, launch(50), orderRoutes)
	g.hasCounts("1001", counts{Total: 1, Sold: 1})
	g.send(buy("bo")).isRefused("sold_out")
	if alarms := fmt.Sprint(g.status().Alarms); !strings.Contains(alarms, "1001") {
		t.Errorf("no alarm reports that the file differs: %s", alarms)
	}
}
