package tally

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/refusal"
)

func allSales(sales []string) []string { return sales }

func TestAnOrderCountsOnceForEachItemAndSale(t *testing.T) {
	var c Counter
	small, large, other := c.NewItem("shoes", "41"), c.NewItem("shoes", "44"), c.NewItem("hats", "1")
	route := c.Route([]string{"shoes", "hats"})
	route.Count([]*Item{small, other, large}, metrics.Won)
	route.Count([]*Item{large}, metrics.Refused(refusal.SoldOut))
	route.Count([]*Item{large}, metrics.Passed)
	route.Count(nil, metrics.Refused(refusal.RateLimited))
	cut := c.Cut(time.Now(), func([]string) []string { return []string{"shoes"} })
	for sale, want := range map[string]string{"shoes": "2 map[41:1 44:2] map[rate_limited:1 sold_out:1]", "hats": "1 map[1:1] map[]"} {
		if got := fmt.Sprint(cut[sale].Attempts, cut[sale].Items, cut[sale].Refusals); got != want {
			t.Errorf("%s has %s, want %s", sale, got, want)
		}
	}
	if again := c.Cut(time.Now(), allSales); len(again) > 0 {
		t.Errorf("the next cut has %v", again)
	}
}

func TestCutsDuringARushLoseNothing(t *testing.T) {
	var c Counter
	asked, route := []*Item{c.NewItem("shoes", "41")}, c.Route([]string{"shoes"})
	var rush sync.WaitGroup
	for range 4 {
		rush.Go(func() {
			for range 20_000 {
				route.Count(asked, metrics.Won)
			}
		})
	}
	sum := New(time.Time{})
	cut := func() {
		if part := c.Cut(time.Now(), allSales)["shoes"]; part != nil {
			sum.Add(part)
		}
	}
	for range 1000 {
		cut()
	}
	rush.Wait()
	if cut(); sum.Attempts != 80_000 || sum.Items["41"] != 80_000 {
		t.Errorf("the sale has %d, and its item %d", sum.Attempts, sum.Items["41"])
	}
}

func TestATimelineKeepsItsBoundAndItsSum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, seconds := range []int64{MaxPoints, 3600, 10 * 365 * 24 * 3600} {
		timeline := New(time.Time{}).Timeline
		for range 5000 {
			timeline.Add(time.Unix(1_800_000_000+random.Int64N(seconds), 0), Point{Attempts: 1})
		}
		var sum int64
		for second, p := range timeline.Points {
			if sum += p.Attempts; second%timeline.Step != 0 {
				t.Errorf("%d is not the start of a step of %d", second, timeline.Step)
			}
		}
		if sum != 5000 || len(timeline.Points) > MaxPoints || len(timeline.Points) < MaxPoints/6 {
			t.Errorf("over %d s, %d points add up to %d", seconds, len(timeline.Points), sum)
		}
	}
}

func TestScriptsThatAskForWeeksDoNotBlurTheSale(t *testing.T) {
	var c Counter
	asked, route, sum := []*Item{c.NewItem("shoes", "41")}, c.Route([]string{"shoes"}), New(time.Time{})
	for i, outcome := 0, metrics.Won; i < 2000; i, outcome = i+1, metrics.Refused(refusal.SoldOut) {
		route.Count(asked, outcome)
		sum.Add(c.Cut(time.Unix(int64(1_800_000_000+600*i), 0), allSales)["shoes"])
	}
	if sum.Timeline.Step != 1 || sum.Items["41"] != 2000 {
		t.Errorf("the step is %d s, and there are %d attempts", sum.Timeline.Step, sum.Items["41"])
	}
}

func BenchmarkCount(b *testing.B) {
	var c Counter
	asked, route, outcome := []*Item{c.NewItem("shoes", "41")}, c.Route([]string{"shoes"}), metrics.Refused(refusal.SoldOut)
	for b.Loop() {
		route.Count(asked, outcome)
	}
}
