package pace

import (
	"testing"
	"time"
)

// onSeeds runs a model a few times, and reports each result that is not good.
func onSeeds(t *testing.T, name string, m model, good func(result) bool) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		seeds := uint64(4)
		if m.workers >= 200 && m.perSecond == 0 && m.until > 5*sec {
			seeds = 1 // it takes the most time, and chance matters least
		}
		for seed := range seeds {
			if r := m.run(seed); !good(r) {
				t.Errorf("seed %d: %.0f%% used, latency %v, slowest %v, wait %v, least share %.2f, limit %d",
					seed, 100*r.used, r.latency, r.slowest, r.wait, r.leastShare, r.limit)
			}
		}
	})
}

func overloaded(workers int, d discipline, c costs, gateways int) model {
	m := model{workers: workers, discipline: d, costs: c, gateways: gateways, skew: 5 * ms, from: 15 * sec, until: 60 * sec}
	if workers >= 200 {
		m.until = 25 * sec
	}
	return m
}

func TestAnOverloadedShopServesNearItsBestRate(t *testing.T) {
	good := func(r result) bool { return r.used >= 0.9 && r.latency < 500*ms && r.slowest < sec }
	for name, d := range map[string]discipline{"thrashing": thrashes, "queueing": queues} {
		onSeeds(t, name+" 4 x 200 ms", overloaded(4, d, fixed(200*ms), 1), good)
		onSeeds(t, name+" 20 x 100 ms", overloaded(20, d, fixed(100*ms), 1), good)
		onSeeds(t, name+" 200 x 20 ms", overloaded(200, d, fixed(20*ms), 1), good)
	}
}

func TestCostsMayVary(t *testing.T) {
	good := func(r result) bool { return r.used >= 0.75 && r.latency < 500*ms }
	for name, d := range map[string]discipline{"thrashing": thrashes, "queueing": queues} {
		onSeeds(t, name+", orders cost 100 pages", overloaded(20, d, mixed(10*ms, 1), 1), good)
		onSeeds(t, name+", log-normal", overloaded(20, d, varied(100*ms), 1), good)
	}
	onSeeds(t, "some pages cost 100 others", overloaded(20, queues, mixed(10*ms, 0), 1), good)
}

func TestGatewaysShareAShop(t *testing.T) {
	good := func(r result) bool {
		return r.used >= 0.85 && r.latency < sec && r.slowest < 5*sec && r.leastShare > 0.15
	}
	onSeeds(t, "4 x 200 ms", overloaded(4, thrashes, fixed(200*ms), 3), good)
	onSeeds(t, "20 x 100 ms", overloaded(20, thrashes, fixed(100*ms), 3), good)
	onSeeds(t, "200 x 20 ms", overloaded(200, thrashes, fixed(20*ms), 3), good)

	late := model{workers: 20, discipline: queues, costs: varied(100 * ms), gateways: 8, stagger: 3 * sec, from: 90 * sec, until: 150 * sec}
	onSeeds(t, "eight that start one by one", late, func(r result) bool { return r.used >= 0.85 && r.latency < sec })
	skewed := model{workers: 20, discipline: queues, costs: fixed(100 * ms), gateways: 3, skew: 2500 * ms, from: 90 * sec, until: 150 * sec}
	onSeeds(t, "with clocks that disagree", skewed, func(r result) bool { return r.used >= 0.85 && r.latency < 1500*ms })
}

func TestALargeShopIsFilledInTheOpeningSecond(t *testing.T) {
	onSeeds(t, "200 x 20 ms", model{workers: 200, costs: fixed(20 * ms), until: sec}, func(r result) bool { return r.used >= 0.75 })
	onSeeds(t, "200 x 100 ms", model{workers: 200, costs: fixed(100 * ms), until: sec}, func(r result) bool { return r.limit >= 200 })
}

func TestTheLimitFollowsAShopThatChanges(t *testing.T) {
	good := func(r result) bool { return r.used >= 0.9 && r.limit < 40 }
	onSeeds(t, "slower", overloaded(20, thrashes, changing(10*sec, fixed(50*ms), fixed(250*ms)), 1), good)
	onSeeds(t, "faster", overloaded(20, thrashes, changing(10*sec, fixed(250*ms), fixed(50*ms)), 1), good)
	onSeeds(t, "after a hang", model{
		workers: 20, costs: changing(10*sec, fixed(100*ms), changing(11*sec, fixed(10*sec), fixed(100*ms))), from: 30 * sec, until: 60 * sec,
	}, func(r result) bool { return r.used >= 0.9 && r.latency < 500*ms })
}

func TestAShopWithNoClearBestRateServesMostOfIt(t *testing.T) {
	onSeeds(t, "20 x 100 ms", overloaded(20, contends, fixed(100*ms), 1), func(r result) bool { return r.used >= 0.6 })
}

func TestAHealthyShopKeepsNobodyWaiting(t *testing.T) {
	healthy := func(c costs, perSecond float64) model {
		return model{workers: 5000, costs: c, perSecond: perSecond, from: 15 * sec, until: 60 * sec}
	}
	good := func(r result) bool { return r.wait < r.latency/10 && r.limit >= initialLimit }
	onSeeds(t, "light and varied", healthy(varied(200*ms), 5), good)
	onSeeds(t, "light and mixed", healthy(mixed(20*ms, 0), 5), good)
	onSeeds(t, "busy and varied", healthy(varied(200*ms), 300), good)
	onSeeds(t, "at 70% of its best", model{workers: 20, discipline: queues, costs: varied(100 * ms), perSecond: 140, from: 15 * sec, until: 60 * sec}, good)

	catchesUp := func(r result) bool { return r.wait < sec }
	onSeeds(t, "ten times slower at once", healthy(changing(20*sec, varied(30*ms), varied(300*ms)), 300), catchesUp)
	onSeeds(t, "slow and varied", model{workers: 5000, costs: varied(sec), perSecond: 25, from: 120 * sec, until: 180 * sec}, catchesUp)
}

func TestASilentShopGetsOneMoreRequestNowAndThen(t *testing.T) {
	l, start := New(1024, sec, time.Minute), time.Unix(1_800_000_000, 0)
	for waited := Patience; waited <= 10*sec; waited += Patience / 10 {
		l.Stalled(start.Add(waited), l.Allowed())
	}
	if got, want := l.Allowed(), initialLimit+5; got != want {
		t.Errorf("%d may be in flight, want %d", got, want)
	}
}

func TestTheLimitHasABound(t *testing.T) {
	onSeeds(t, "an endless shop", model{workers: 5000, costs: fixed(100 * ms), until: 3 * sec}, func(r result) bool { return r.limit == 1024 })
}
