package main

import (
	"testing"
	"time"
)

func TestAStallDelaysNoArrivalAndIsChargedToEach(t *testing.T) {
	const count = 20
	allCame := make(chan struct{})
	got, err := arrivals{count: count, perSecond: 1000, timeout: waitLimit, send: func(i int, deadline time.Time) string {
		if i == count-1 {
			close(allCame)
		}
		select {
		case <-allCame:
			return "200"
		case <-time.After(time.Until(deadline)):
			return gaveUp
		}
	}}.run(t.Context())
	if err != nil || len(got.with("200")) != count {
		t.Fatalf("got %v, %v", got.tally(), err)
	}
	if worst, stall := got.latencies().worst, got[count-1].due; worst < stall {
		t.Errorf("the worst latency is %v, but the first request was kept for %v", worst, stall)
	}
}

func TestLatencyCountsFromWhenARequestWasDue(t *testing.T) {
	var all answers
	for i := range time.Duration(2000) {
		all = append(all, answer{due: i, came: 2000})
	}
	if got, want := all.latencies(), (latencies{1000, 1980, 1998, 2000}); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestAnOrderSentTwiceOrNeverIsNoResult(t *testing.T) {
	ana, bo := shopVisit{buyer: "ana", hold: "1"}, shopVisit{buyer: "bo", hold: "2"}
	if err := checkDeliveredOnce([]shopVisit{ana, bo}, 2, 2); err != nil {
		t.Error(err)
	}
	for _, visits := range [][]shopVisit{{ana}, {ana, ana}, {ana, bo, bo}, {ana, {buyer: "ana", hold: "2"}}} {
		if checkDeliveredOnce(visits, 2, 2) == nil {
			t.Errorf("%v went unnoticed", visits)
		}
	}
}

func TestTheBusiestSecondSlides(t *testing.T) {
	var visits []shopVisit
	for _, ms := range []int64{0, 900, 1100, 1800, 1900, 3000} {
		visits = append(visits, shopVisit{at: time.UnixMilli(ms)})
	}
	if got := busiestSecond(visits); got != 3 {
		t.Errorf("got %d, want 3", got)
	}
}
