package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"
)

// contender is an entrant that is running.
type contender struct {
	port, path string
	trust      *tls.Config // nil for plain HTTP
	// processes are charged for their CPU time: the program and its Redis and PostgreSQL, but not the shop or the load.
	processes []*process
	redis     *process
	// sold waits for orders in flight, and gives the units sold. It fails if the program is not in the state to be measured.
	sold func(context.Context) (int, error)
	// admin is set for Stockgate.
	admin     *adminAPI
	moreItems int
	// tokens names a file with a waiting room's tokens. With one, the load polls the room.
	tokens string

	// buyersUsed keeps a buyer id from coming twice.
	buyersUsed int
}

func (c *contender) url() string {
	if c.trust != nil {
		return "https://127.0.0.1:" + c.port + c.path
	}
	return "http://127.0.0.1:" + c.port + c.path
}

// race starts the row's entrants afresh, warms them, and lets them take turns.
func race(ctx context.Context, o options, r row, into *report) error {
	o.connections = cmp.Or(r.connections, o.connections)
	rig, err := newRig(ctx, o, r)
	if err != nil {
		return err
	}
	defer rig.close()

	contenders := make([]*contender, len(r.entrants))
	for i, e := range r.entrants {
		if contenders[i], err = rig.enter(ctx, e); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	samples := make([][]sample, len(contenders))
	for round := range o.rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders) // nobody always goes first
			s, err := rig.measure(ctx, contenders[i])
			if err != nil {
				return fmt.Errorf("%s: %w", r.entrants[i].name, err)
			}
			samples[i] = append(samples[i], s)
			progress("%-10s %d/%d  %-36s %7.0f/s %7.0f/CPU s",
				r.name, round+1, o.rounds, r.entrants[i].name, s.perSecond(), s.perCPUSecond())
		}
	}
	into.addRace(heat{r, samples}, o.connections)
	return nil
}

func (r *rig) start(ctx context.Context, e entrant) (*contender, error) {
	c, err := e.start(ctx, r)
	if err != nil {
		return nil, err
	}
	c.path, c.trust = e.path, r.trust
	return c, nil
}

// enter starts an entrant and warms it, which also empties the buckets or sells the last unit.
func (r *rig) enter(ctx context.Context, e entrant) (*contender, error) {
	c, err := r.start(ctx, e)
	if err != nil {
		return nil, err
	}
	_, err = r.turn(ctx, c, 1)
	return c, err
}

func (r *rig) turn(ctx context.Context, c *contender, seconds int) (loadResult, error) {
	if r.row.crowd {
		return r.sendCrowd(ctx, c, r.row.count)
	}
	if r.row.count > 0 {
		return r.send(ctx, c, r.row.count)
	}
	return r.load(ctx, c, seconds)
}

// measure is one turn. A fast wrong answer is no result, so any of those is an error.
func (r *rig) measure(ctx context.Context, c *contender) (sample, error) {
	soldBefore, err := c.sold(ctx)
	if err != nil {
		return sample{}, err
	}
	stopMeter := c.startMeter(ctx)
	stopProbing := startProbing(ctx, r.row, c)
	result, loadErr := r.turn(ctx, c, r.seconds)
	probes, probeErr := stopProbing()
	s, meterErr := stopMeter(result)
	soldAfter, soldErr := c.sold(ctx)
	if err := errors.Join(loadErr, probeErr, meterErr, soldErr, result.check(r.row)); err != nil {
		return sample{}, err
	}
	return s, checkSold(r.row, soldAfter-soldBefore, result.Requests+probes, r.connections)
}

// startMeter notes what the contender has used so far. The function returned charges a load with what it has used since.
func (c *contender) startMeter(ctx context.Context) func(loadResult) (sample, error) {
	var failed error
	allocations := func() float64 {
		if c.admin == nil {
			return 0
		}
		count, err := c.admin.allocations(ctx)
		failed = cmp.Or(failed, err)
		return count
	}
	cpu := func(processes ...*process) time.Duration {
		used, err := cpuTime(processes)
		failed = cmp.Or(failed, err)
		return used
	}
	// The scrapes come first and last, so that their CPU time is not charged.
	allocated, redis, all := allocations(), cpu(c.redis), cpu(c.processes...)
	return func(l loadResult) (sample, error) {
		s := l.sample(cpu(c.processes...) - all)
		s.redisCPU, s.allocations = cpu(c.redis)-redis, allocations()-allocated
		return s, failed
	}
}

// checkSold wants a unit sold for every winner answered. When time is up, wrk drops one order on each connection unread.
func checkSold(r row, sold, answered, connections int) error {
	switch {
	case !r.sells() && sold != 0:
		return fmt.Errorf("%d units were sold where none should be", sold)
	case r.sells() && (sold < answered || sold > answered+connections):
		return fmt.Errorf("%d units were sold, but %d winners were answered and at most %d left unread", sold, answered, connections)
	}
	return nil
}

// steady repeats read until it gives the same count three times running, which lets the last orders of a turn land.
func steady(ctx context.Context, read func() (int, error)) (int, error) {
	count, same := -1, 0
	err := eventually(ctx, func() (bool, error) {
		now, err := read()
		if err != nil || now != count {
			count, same = now, 0
			return false, cmp.Or(err, errors.New("units go on selling with no load"))
		}
		same++
		return same == 2, nil
	})
	return count, err
}
