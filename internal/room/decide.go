package room

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"
)

const (
	// MaxCalls bounds the visitors who are called in one commit.
	MaxCalls = 500
	// maxMisses is how many calls a visitor may miss. The next call is collected at once and is the last, so that
	// nobody can keep the line still by coming back late for ever.
	maxMisses = 3
)

// Reasons why the room does not do what it is asked.
var (
	ErrNoPlace    = errors.New("the token is no place in this round")
	ErrOtherBuyer = errors.New("the pass serves another buyer")
	ErrExpired    = errors.New("the pass has expired")
	ErrBusy       = errors.New("too many visitors are waiting for the ledger")
)

// action is what a job asks of the ledger.
type action int

const (
	// refresh only reads the round again.
	refresh action = iota
	// join takes a number.
	join
	// come collects a pass, or else asks for another call.
	come
	// reserve gives a pass to a buyer, before an order may take a hold. release undoes it if the order took none.
	reserve
	release
)

// job is one visitor's part of a commit.
type job struct {
	action action
	// round is Round.Opened, and number and position are the visitor's. A join fills in round and number.
	round, number, position int64
	// who is empty in a room without by. If who already has a number, that is the answer, unless it equals replaces.
	who      string
	replaces int64
	buyer    string

	pass Pass
	err  error
	done chan struct{}
}

// decision is the work on one snapshot. It has no clock and does no I/O.
type decision struct {
	terms
	now   time.Time
	round Round
	alive int64
	// limit is how many passes may be alive. It is 0 while nobody may be let in.
	limit int64

	places        map[string]int64
	passes        map[int64]Pass
	changedPlaces map[string]bool
	changedPasses map[int64]bool
}

// decide applies every rule of the room. It leaves each job's answer in the job.
func decide(s Snapshot, t terms, calls bool, jobs []*job) *decision {
	d := &decision{
		terms: t, now: s.Now, round: s.Round, alive: s.Alive,
		places: map[string]int64{}, passes: map[int64]Pass{}, changedPlaces: map[string]bool{}, changedPasses: map[int64]bool{},
	}
	for _, p := range s.Places {
		d.places[p.Who] = p.Number
	}
	for _, p := range slices.Concat(s.Passes, s.Ordered) {
		d.passes[p.Position] = p
	}
	if !d.round.Drawn && t.known && !t.early(s.Now) {
		d.round.Drawn, d.round.Entrants = true, d.round.Joined
	}
	if calls && d.round.Drawn && d.round.Sale == t.Sale {
		d.limit = t.limit(t.supply(s.Items, s.Now).available, s.Now)
	}
	for _, p := range s.Ordered {
		p.State, p.Expires, p.Bound = Used, 0, 0
		d.put(p)
		d.round.Bought++
	}
	for _, j := range jobs {
		j.err = d.do(j)
	}
	d.call()
	for _, j := range jobs {
		j.pass = d.passes[j.position]
		if j.err == nil && j.action == come && j.pass.State == Called {
			j.pass = d.collect(j.pass, j.number)
		}
	}
	return d
}

func (d *decision) do(j *job) error {
	switch {
	case j.action == refresh:
		return nil
	case j.action == join:
		return d.join(j)
	case j.round != d.round.Opened:
		return ErrNoPlace
	}
	p, found := d.passes[j.position]
	switch {
	case !found && j.position > d.round.Front: // the ledger has lost commits
		return ErrNoPlace
	case !found: // it was so old that its row was deleted
		d.passes[j.position] = Pass{Position: j.position, State: Collected, Expires: 1}
		return ErrExpired
	case j.action == come:
		d.come(p, j.number)
	case j.action == reserve:
		return d.reserve(p, j.buyer)
	case p.State == Collected && p.Uses > 0:
		if p.Uses--; p.Uses == 0 {
			p.Buyer, p.Bound = "", 0
		}
		d.put(p)
	}
	return nil
}

func (d *decision) join(j *job) error {
	j.round = d.round.Opened
	if number := d.places[j.who]; number > 0 && number != j.replaces {
		j.number = number
		return nil
	}
	if !d.round.Drawn && d.round.Joined >= maxEntrants {
		return ErrBusy
	}
	d.round.Joined++
	j.number = d.round.Joined
	if j.who != "" {
		d.places[j.who], d.changedPlaces[j.who] = j.number, true
	}
	return nil
}

// come puts a visitor in the line of those who came back, unless the call still stands.
func (d *decision) come(p Pass, number int64) {
	if p.State != Called || d.isAlive(p) && d.limit > 0 {
		return
	}
	if !d.isAlive(p) {
		p.Misses++
	}
	d.round.Returned++
	p.State, p.Number, p.Expires, p.Turn = Late, number, 0, d.round.Returned
	d.put(p)
}

func (d *decision) reserve(p Pass, buyer string) error {
	switch {
	case p.State != Used && (p.State != Collected || !d.isAlive(p)):
		return ErrExpired
	case p.Uses > 0 && p.Buyer != buyer:
		return ErrOtherBuyer
	case p.State == Used:
		return nil
	}
	p.Buyer, p.Uses, p.Bound = buyer, p.Uses+1, cmp.Or(p.Bound, d.now.UnixMilli())
	d.put(p)
	return nil
}

// call gives as many passes as the limit and the rate allow. Those who came back go first.
func (d *decision) call() {
	interval := max(int64(float64(time.Second)/d.Rate.PerSecond()), 1)
	// A rate that was not used is saved for one second, or for one pass.
	paced := max(d.round.PacedUntil, d.now.UnixNano()-max(int64(time.Second), interval))
	byTurn := map[int64]Pass{}
	for _, p := range d.passes {
		byTurn[p.Turn] = p
	}
	for range min(d.limit-d.alive, (d.now.UnixNano()-paced)/interval, d.round.Waiting(), MaxCalls) {
		p, found := byTurn[d.round.Recalled+1]
		switch {
		case found:
			d.round.Recalled++
		case d.round.Recalled < d.round.Returned: // the next commit reads that row
			return
		default:
			d.round.Front++
			p = Pass{Position: d.round.Front}
		}
		p.State, p.Expires, p.Turn = Called, d.now.Add(d.ClaimWithin).UnixMilli(), 0
		d.put(p)
		if p.Misses >= maxMisses {
			d.collect(p, p.Number)
		}
		paced += interval
		d.round.PacedUntil = paced
	}
}

func (d *decision) collect(p Pass, number int64) Pass {
	p.State, p.Number, p.Expires = Collected, number, d.now.Add(d.PassFor).UnixMilli()
	d.put(p)
	d.round.LetIn++
	return p
}

// put replaces a pass, and keeps the count of those that are alive.
func (d *decision) put(p Pass) {
	if d.isAlive(d.passes[p.Position]) {
		d.alive--
	}
	if d.isAlive(p) {
		d.alive++
	}
	d.passes[p.Position], d.changedPasses[p.Position] = p, true
}

func (d *decision) isAlive(p Pass) bool { return p.Expires > d.now.UnixMilli() }

// changes are sorted by key, which is the order in which a database inserts fastest.
func (d *decision) changes() Changes {
	c := Changes{Round: d.round}
	for _, who := range slices.Sorted(maps.Keys(d.changedPlaces)) {
		c.Places = append(c.Places, Place{who, d.places[who]})
	}
	for _, position := range slices.Sorted(maps.Keys(d.changedPasses)) {
		c.Passes = append(c.Passes, d.passes[position])
	}
	return c
}
