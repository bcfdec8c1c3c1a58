package pace

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

// costs draws the kind of a request and its work.
type costs func(r *rand.Rand, now time.Duration) (kind int, work time.Duration)

func fixed(work time.Duration) costs {
	return func(*rand.Rand, time.Duration) (int, time.Duration) { return 0, work }
}

// varied is log-normal: one request in twenty takes over five times the median.
func varied(mean time.Duration) costs {
	return func(r *rand.Rand, _ time.Duration) (int, time.Duration) {
		return 0, time.Duration(float64(mean) * math.Exp(r.NormFloat64()-0.5))
	}
}

// mixed makes one request in ten cost a hundred times as much, and gives it the kind.
func mixed(cheap time.Duration, kind int) costs {
	return func(r *rand.Rand, _ time.Duration) (int, time.Duration) {
		if r.IntN(10) == 0 {
			return kind, 100 * cheap
		}
		return 0, cheap
	}
}

func changing(at time.Duration, before, after costs) costs {
	return func(r *rand.Rand, now time.Duration) (int, time.Duration) {
		if now < at {
			return before(r, now)
		}
		return after(r, now)
	}
}

// discipline is how a shop treats more requests than it has workers.
type discipline int

const (
	// thrashes shares the workers, and halves its throughput at 200 requests too many, as the benchmark's shop does.
	thrashes discipline = iota
	// queues serves in the order of arrival, as PHP-FPM does.
	queues
	// contends slows down a little with every request, so it only ever nears its best rate.
	contends
)

// model is an event simulation of gateways in front of one shop.
type model struct {
	workers    int
	discipline discipline
	costs      costs
	gateways   int
	// stagger is the time between the starts of the gateways, and skew the difference between their clocks.
	stagger, skew time.Duration
	// perSecond is the rate of random arrivals at each gateway. Without it, requests are always waiting.
	perSecond float64
	// The result covers the time between from and until.
	from, until time.Duration
}

type result struct {
	// used is the part of the workers' time that went into requests.
	used float64
	// latency is the mean at the shop, and wait the mean at the gateway. slowest covers the whole run.
	latency, wait, slowest time.Duration
	// leastShare is the part of the requests that went through the least busy gateway.
	leastShare float64
	limit      int
}

type modelGateway struct {
	*Limiter
	skew             time.Duration
	inFlight, served int
	nextArrival      time.Duration
	waiting          []time.Duration
}

type job struct {
	gateway    *modelGateway
	kind       int
	sent, work time.Duration
	// doneAt is the shop's progress at which the job ends.
	doneAt float64
}

// simulation is one run of a model.
type simulation struct {
	model
	random           *rand.Rand
	epoch            time.Time
	now              time.Duration
	progress         float64
	running, backlog []job
	took, waited     time.Duration
	served           int
	result
}

func (m model) run(seed uint64) result {
	s := &simulation{model: m, random: rand.New(rand.NewPCG(seed, 1))}
	s.epoch = time.Unix(1_800_000_000, s.random.Int64N(int64(time.Minute)))
	gateways := make([]*modelGateway, max(1, m.gateways))
	for i := range gateways {
		gateways[i] = &modelGateway{Limiter: New(1024, sec, 10*sec), skew: time.Duration(i) * m.skew, nextArrival: time.Duration(i) * m.stagger}
	}
	for tick := Patience; s.now < m.until; {
		g := slices.MinFunc(gateways, func(a, b *modelGateway) int { return int(a.nextArrival - b.nextArrival) })
		switch {
		case s.advance(min(g.nextArrival, tick)):
			s.finish()
		case s.now == tick:
			tick += Patience
			for _, g := range gateways {
				if len(g.waiting) > 0 && s.now-g.waiting[0] >= Patience {
					g.Stalled(s.epoch.Add(s.now+g.skew), g.inFlight)
					s.send(g)
				}
			}
		default:
			g.waiting, g.nextArrival = append(g.waiting, s.now), math.MaxInt64/2
			if m.perSecond > 0 {
				g.nextArrival = s.now + time.Duration(s.random.ExpFloat64()/m.perSecond*float64(sec))
			}
			s.send(g)
		}
	}
	served := max(1, s.served)
	s.latency, s.wait, s.limit = s.took/time.Duration(served), s.waited/time.Duration(served), gateways[0].Limit()
	s.leastShare = float64(slices.MinFunc(gateways, func(a, b *modelGateway) int { return a.served - b.served }).served) / float64(served)
	return s.result
}

func (s *simulation) speed() float64 {
	n, workers := float64(len(s.running)), float64(s.workers)
	if s.discipline == contends {
		return workers / (workers + n)
	}
	if n <= workers {
		return 1
	}
	return workers / n / (1 + (n-workers)/200)
}

// advance runs the shop until the time given, or reports that a job ended first.
func (s *simulation) advance(to time.Duration) (ended bool) {
	speed, step := s.speed(), to-s.now
	if len(s.running) > 0 {
		if left := time.Duration(max(0, s.running[0].doneAt-s.progress) / speed); left < step {
			step, ended = left, true
		}
	}
	if s.now >= s.from {
		s.used += float64(step) * speed * float64(len(s.running)) / float64(s.workers) / float64(s.until-s.from)
	}
	s.now, s.progress = s.now+step, s.progress+float64(step)*speed
	return ended
}

func (s *simulation) finish() {
	j := s.running[0]
	s.running = s.running[1:]
	if len(s.backlog) > 0 {
		s.begin(s.backlog[0])
		s.backlog = s.backlog[1:]
	}
	g, took := j.gateway, s.now-j.sent
	s.slowest = max(s.slowest, took)
	if s.now >= s.from {
		s.took, s.served, g.served = s.took+took, s.served+1, g.served+1
	}
	g.Observe(Reply{At: s.epoch.Add(s.now + g.skew), Kind: j.kind, Took: took, InFlight: g.inFlight})
	g.inFlight--
	s.send(g)
}

func (s *simulation) send(g *modelGateway) {
	for len(g.waiting) > 0 && g.inFlight < g.Allowed() {
		if s.perSecond > 0 {
			if s.now >= s.from {
				s.waited += s.now - g.waiting[0]
			}
			g.waiting = g.waiting[1:]
		}
		g.inFlight++
		j := job{gateway: g, sent: s.now}
		j.kind, j.work = s.costs(s.random, s.now)
		if s.discipline == queues && len(s.running) >= s.workers {
			s.backlog = append(s.backlog, j)
		} else {
			s.begin(j)
		}
	}
}

func (s *simulation) begin(j job) {
	j.doneAt = s.progress + float64(j.work)*(1+s.random.Float64()/100)
	at, _ := slices.BinarySearchFunc(s.running, j, func(a, b job) int { return int(a.doneAt - b.doneAt) })
	s.running = slices.Insert(s.running, at, j)
}
