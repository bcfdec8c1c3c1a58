package metrics

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxClientLength bounds, in bytes, a client's name in the table.
	MaxClientLength = 128

	// tableSize means that a client who sends more than 1/64 of a limit's requests is sure to be found.
	tableSize = 64
	// samplesPerSecond is about how many requests of one limit are looked at, however many come.
	samplesPerSecond = 512
	// halfLife is the age at which a request counts half.
	halfLife = 30 * time.Second

	shownPerLimit = 10
	shownInAll    = 100
)

// Clients estimates who has been sending one limit the most requests. It is the Space-Saving
// algorithm (Metwally, Agrawal and El Abbadi, 2005) over a sample that gets sparser as the traffic grows.
type Clients struct {
	// sampleShift says that one request in 2^sampleShift is sampled.
	sampleShift atomic.Uint32

	mu    sync.Mutex
	seed  maphash.Seed
	table *[tableSize]entry // made for the first request
	// since is the time of the last decay. samples and requests count from then.
	since             time.Time
	samples, requests int
}

type entry struct {
	hash uint64
	// rank includes that of the client whom this entry replaced. requests does not, so a new client is never overcounted.
	rank, requests, refused float64
	length                  int
	name                    [MaxClientLength]byte
}

// Clients returns the same table for as long as a limit keeps its name.
func (c *Counts) Clients(limit string) *Clients {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clients == nil {
		c.clients = map[string]*Clients{}
	}
	if c.clients[limit] == nil {
		c.clients[limit] = &Clients{seed: maphash.MakeSeed()}
	}
	return c.clients[limit]
}

// Sample returns how many requests this one stands for. If that is not 0, call Add.
func (c *Clients) Sample() int {
	weight := uint32(1) << c.sampleShift.Load()
	if rand.Uint32()&(weight-1) != 0 { //nolint:gosec // only a sample
		return 0
	}
	return int(weight)
}

// Add counts a sampled request. It drops the sample rather than wait for another.
func (c *Clients) Add(client []byte, weight int, refused bool, now time.Time) {
	if !c.mu.TryLock() {
		return
	}
	defer c.mu.Unlock()
	if c.table == nil {
		c.table, c.since = new([tableSize]entry), now
	}
	c.decay(now)
	c.requests += weight
	c.samples++
	if c.samples%samplesPerSecond == 0 {
		c.sampleShift.Store(min(c.sampleShift.Load()+1, 16))
	}
	s := c.entryOf(client)
	s.rank += float64(weight)
	s.requests += float64(weight)
	if refused {
		s.refused += float64(weight)
	}
}

func (c *Clients) entryOf(client []byte) *entry {
	hash, least := maphash.Bytes(c.seed, client), &c.table[0]
	for i := range c.table {
		s := &c.table[i]
		if s.hash == hash {
			return s
		}
		if s.rank < least.rank {
			least = s
		}
	}
	*least = entry{hash: hash, rank: least.rank}
	least.length = copy(least.name[:], client)
	return least
}

// decay reduces the counts by their age, and adjusts the sampling rate to the recent traffic.
func (c *Clients) decay(now time.Time) {
	passed := now.Sub(c.since)
	if passed < time.Second {
		return
	}
	left := math.Exp2(-float64(passed) / float64(halfLife))
	for i := range c.table {
		s := &c.table[i]
		s.rank, s.requests, s.refused = s.rank*left, s.requests*left, s.refused*left
	}
	excess := float64(c.requests) / passed.Seconds() / samplesPerSecond
	c.sampleShift.Store(uint32(min(math.Ceil(math.Log2(max(excess, 1))), 16)))
	c.since, c.samples, c.requests = now, 0, 0
}

// Client is an estimate of one client's recent requests to one limit.
type Client struct {
	Limit    string `json:"limit"`
	Client   string `json:"client"`
	Requests int    `json:"requests"`
	Refused  int    `json:"refused"`
}

func (c *Clients) top(limit string, now time.Time) []Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.table == nil {
		return nil
	}
	c.decay(now)
	// Under heavy traffic one sample stands for many requests, so a client needs several samples to be listed.
	least := 1
	if sampleShift := c.sampleShift.Load(); sampleShift > 0 {
		least = 3 << sampleShift
	}
	var top []Client
	for i := range c.table {
		s := &c.table[i]
		if n := int(math.Round(s.requests)); n >= least {
			top = append(top, Client{limit, string(s.name[:s.length]), n, int(math.Round(s.refused))})
		}
	}
	return busiest(top, shownPerLimit)
}

// Busiest lists the busiest clients of the limits that are still in force, the busiest first.
func (c *Counts) Busiest(inForce func(limit string) bool, now time.Time) []Client {
	c.mu.Lock()
	tables := maps.Clone(c.clients)
	c.mu.Unlock()
	all := []Client{}
	for limit, table := range tables {
		if inForce(limit) {
			all = append(all, table.top(limit, now)...)
		}
	}
	return busiest(all, shownInAll)
}

func busiest(clients []Client, n int) []Client {
	slices.SortFunc(clients, func(a, b Client) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Limit, b.Limit), cmp.Compare(a.Client, b.Client))
	})
	return clients[:min(n, len(clients))]
}
