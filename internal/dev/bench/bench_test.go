package main

import (
	"strings"
	"testing"
	"time"
)

func TestMedian(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 2: {9, 1, 2}, 2.5: {100, 3, 1, 2}} {
		if got := median(values); got != want {
			t.Errorf("median(%v) = %v, want %v", values, got, want)
		}
	}
}

func TestRatiosAreTakenWithinEachRound(t *testing.T) {
	rounds := func(cpu time.Duration, requests ...int) (samples []sample) {
		for _, n := range requests {
			samples = append(samples, sample{requests: n, took: 2 * time.Second, cpu: cpu})
		}
		return samples
	}
	// The ratio of the medians would be 1.
	ours, peer := rounds(time.Second, 100, 200, 300), rounds(4*time.Second, 200, 400, 100)
	if got, want := compare(ours, peer, sample.perSecond), (figure{value: 100, ratio: 0.5, lowest: 0.5, highest: 3}); got != want {
		t.Errorf("per second: %+v, want %+v", got, want)
	}
	if got, want := compare(ours, peer, sample.perCPUSecond), (figure{value: 200, ratio: 2, lowest: 2, highest: 12}); got != want {
		t.Errorf("per CPU second: %+v, want %+v", got, want)
	}
}

func TestCPUTimeIsReadPastAnAwkwardName(t *testing.T) {
	got, err := parseStat("42 (a) b (c) S 7 42 42 0 -1 4194560 100 0 0 0 150 20 3 2 20 0 1 0\n")
	if want := (stat{pid: 42, parent: 7, cpu: 1700 * time.Millisecond, reaped: 50 * time.Millisecond}); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func rowNamed(t *testing.T, name string) row {
	t.Helper()
	rows, err := chooseRows(name)
	if err != nil {
		t.Fatal(err)
	}
	return rows[0]
}

func TestAWrongAnswerIsNoResult(t *testing.T) {
	for _, c := range []struct {
		row, result string
		right       bool
	}{
		{"proxy", `{"requests":5000}`, true},
		{"proxy", `{"requests":5000,"refused":1}`, false},
		{"proxy", `{"requests":5000,"broken":1}`, false},
		{"proxy", `{"requests":0}`, false},
		{"soldout", `{"requests":5000,"refused":5000}`, true},
		{"soldout", `{"requests":5000,"refused":4999}`, false},
		{"limit", `{"requests":5000,"refused":4000}`, true},
		{"limit", `{"requests":5000,"refused":3999}`, false},
	} {
		result, err := parseLoad([]byte("Requests/sec: 1\nRESULT " + c.result + "\n"))
		if err != nil {
			t.Fatal(err)
		}
		if err := result.check(rowNamed(t, c.row)); (err == nil) != c.right {
			t.Errorf("%s with %s: %v", c.row, c.result, err)
		}
	}
}

func TestEveryWinnerAnsweredIsAUnitSold(t *testing.T) {
	for sold, right := range map[int]bool{999: false, 1000: true, 1064: true, 1065: false} {
		if err := checkSold(rowNamed(t, "winners"), sold, 1000, 64); (err == nil) != right {
			t.Errorf("%d sold to 1000 winners: %v", sold, err)
		}
	}
	if checkSold(rowNamed(t, "soldout"), 1, 1000, 64) == nil {
		t.Error("a unit sold after sell-out went unnoticed")
	}
}

func TestAnUnknownRowNamesTheKnownOnes(t *testing.T) {
	if _, err := chooseRows("limit,limt"); err == nil || !strings.Contains(err.Error(), `"limt"; choose from limit,proxy`) {
		t.Errorf("got %v", err)
	}
}
