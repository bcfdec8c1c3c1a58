package rehearse

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/rehearse/visitor"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// roomPatience is how long the race waits for a room to let more visitors in.
const roomPatience = 3 * time.Second

// racer is one visitor's part in the race.
type racer struct {
	*visitor.Visitor
	// stumble is nil if it got through every step.
	stumble *stumble
	// latency is that of its order, and zero if it did not get so far.
	latency time.Duration
}

// race takes every racer up to the order, and then lets them all order at once. Those whom a room still holds back
// follow when they are let in.
func (r *rehearsal) race(ctx context.Context, racers []racer) {
	var ready, inLine, done atomic.Int64
	var all sync.WaitGroup
	start, order := make(chan struct{}), r.script.OrderStep()
	for i := range racers {
		racer := &racers[i]
		racer.InCrowd, racer.SKU = true, r.item.SKU
		racer.Waits = func(waits bool) { inLine.Add(map[bool]int64{true: 1, false: -1}[waits]) }
		all.Go(func() {
			defer done.Add(1)
			if racer.stumble = r.walk(ctx, racer.Visitor, 0, order); racer.stumble != nil {
				return
			}
			ready.Add(1)
			<-start
			began := time.Now()
			racer.stumble = r.walk(ctx, racer.Visitor, order, order+1)
			racer.latency = time.Since(began)
			if racer.stumble == nil {
				racer.stumble = r.walk(ctx, racer.Visitor, order+1, len(r.script.Steps))
			}
		})
	}
	total := int64(len(racers))
	for moved := time.Now(); ready.Load()+done.Load() < total && time.Since(moved) < roomPatience && sleep.For(ctx, 20*time.Millisecond); {
		if ready.Load() == 0 || ready.Load()+done.Load()+inLine.Load() < total {
			moved = time.Now()
		}
		r.progress("%d of %d visitors are ready to order, and %d wait in line", ready.Load(), total, inLine.Load())
	}
	close(start)
	for done.Load() < total && sleep.For(ctx, 20*time.Millisecond) {
		r.progress("%d of %d visitors have their answer", done.Load(), total)
	}
	all.Wait()
}

// checkCrowd is the third check.
func (r *rehearsal) checkCrowd(ctx context.Context, check *Check) error {
	before, err := r.books.item(ctx, r.item)
	if err != nil {
		return err
	}
	racers := make([]racer, r.Buyers-1)
	switch winners := before.Available / r.quantity; {
	case winners == 0:
		check.fail("", "raise the total, or buy fewer units in the recording", "nobody could win, with %s left for orders of %d", count(before.Available, "unit"), r.quantity)
		return nil
	case winners >= len(racers):
		check.fail("", "raise --buyers, or lower the total", "nobody could lose, with %s left for %d visitors", count(before.Available, "unit"), len(racers))
		return nil
	}
	earlier, err := r.settled(ctx)
	if err != nil {
		return err
	}
	had, err := r.ordered(ctx, 0)
	if err != nil {
		return err
	}
	for i := range racers {
		racers[i].Visitor = r.newVisitor()
	}
	forwarded, answered := r.gateway.Forwarded.Load(), r.gateway.Answered.Load()
	r.race(ctx, racers)
	forwarded, answered = r.gateway.Forwarded.Load()-forwarded, r.gateway.Answered.Load()-answered
	holds, err := r.settled(ctx)
	if err != nil {
		return err
	}
	holds = holds[min(len(earlier), len(holds)):]
	want := had + before.Available/r.quantity*r.quantity
	units, err := r.ordered(ctx, want)
	if err != nil {
		return err
	}

	var latencies []time.Duration
	var troubled []racer
	reached := 0
	for _, racer := range racers {
		s := racer.stumble
		if racer.latency > 0 {
			latencies = append(latencies, racer.latency)
			if s == nil || s.step != r.script.OrderStep() || s.Reason() == "" && s.Status != 0 {
				reached++
			}
		}
		switch {
		case s == nil:
		case !s.Lost():
			troubled = append(troubled, racer)
		case s.step == r.script.OrderStep():
			r.prepared = append(r.prepared, racer.Visitor)
		}
	}
	slices.Sort(latencies)
	milliseconds := func(percent int) int {
		if len(latencies) == 0 {
			return 0
		}
		return int(latencies[(len(latencies)-1)*percent/100].Milliseconds())
	}
	counted, total := r.before[r.item]+units, r.before[r.item]+want
	check.Figures = map[string]int{
		"visitors": len(racers), "units_left": before.Available, "shop_count": counted, "expected_count": total, "troubled_visitors": len(troubled),
		"orders_to_shop": reached, "requests_to_shop": int(forwarded), "requests_refused": int(answered),
		"median_ms": milliseconds(50), "slowest_ms": milliseconds(100),
	}
	check.say("%d visitors for %s; the shop counts %d of %d. It got %d of %s, and %s in all. An order took %d ms (median), at most %d ms",
		len(racers), count(before.Available, "unit"), counted, total, reached, count(len(latencies), "order"), count(int(forwarded), "request"), milliseconds(50), milliseconds(100))
	order := r.script.Describe(r.script.OrderStep())
	doubtful := slices.IndexFunc(holds, func(h rules.Hold) bool { return h.State != rules.Unpaid && h.State != rules.Sold })
	switch {
	case units > want && doubtful >= 0:
		check.fail(order, fixOutcome, "the shop has %s too many, and a hold is %s (%s)", count(units-want, "unit"), holds[doubtful].State, holds[doubtful].Cause)
	case units > want:
		check.fail(order, fmt.Sprintf("some orders passed route %q without a hold; under load, its lookup must fail rather than give an empty cart", r.route.Name),
			"the shop has %s too many", count(units-want, "unit"))
	case units < want && len(troubled) > 0:
		r.blame(check, troubled[0].Visitor, troubled[0].stumble, fmt.Sprintf("%s did not get through; for one, ", count(len(troubled), "visitor")))
	case units < want && doubtful >= 0:
		check.fail(order, "the shop may have too little stock of its own, or fail under load; the gateway's log has its replies",
			"%s went unsold, and a hold is %s (%s)", count(want-units, "unit"), holds[doubtful].State, holds[doubtful].Cause)
	case units < want:
		check.fail(order, "if the visitors got one order between them, give each its own cart and idempotency key: "+fixScript, "%s went unsold", count(want-units, "unit"))
	case len(troubled) > 0:
		s := troubled[0].stumble
		check.Summary += fmt.Sprintf(". %s stopped early, as at %s: %s", count(len(troubled), "visitor"), r.script.Describe(s.step), s.Problem)
	}
	return nil
}
