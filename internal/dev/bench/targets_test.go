package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestEachTargetCanBeMetAndMissed(t *testing.T) {
	// turn is a round of a second, in which the contender had a second of CPU time.
	turn := func(requests int, redisMillis int, allocations float64) []sample {
		return []sample{{requests: requests, took: time.Second, cpu: time.Second, redisCPU: time.Duration(redisMillis) * time.Millisecond, allocations: allocations}}
	}
	peer := turn(100, 300, 0)
	for _, c := range []struct {
		row     string
		samples [][]sample
		met     []bool
	}{
		{"limit", [][]sample{peer, turn(80, 0, 0), turn(96, 0, 1)}, []bool{true, true, true}},
		{"limit", [][]sample{peer, turn(99, 0, 0), turn(94, 0, 94)}, []bool{false, false, false}},
		{"proxy", [][]sample{peer, turn(50, 0, 0), turn(94, 0, 0)}, []bool{false}},
		{"new", [][]sample{peer, turn(91, 0, 0)}, []bool{true}},
		{"new", [][]sample{peer, turn(89, 0, 0)}, []bool{false}},
		{"soldout", [][]sample{peer, turn(30, 0, 0), turn(106, 0, 0)}, []bool{true, false, true}},
		{"winners", [][]sample{peer, turn(71, 72, 0), turn(69, 68, 0)}, []bool{true, false, false, true}},
		{"routes", [][]sample{peer, turn(84, 0, 0)}, []bool{true}},
		{"routes", [][]sample{peer, turn(83, 0, 0)}, []bool{false}},
	} {
		var rep report
		rep.addRace(heat{rowNamed(t, c.row), c.samples}, 64)
		if !slices.EqualFunc(rep.targets, c.met, func(got target, met bool) bool { return got.met == met }) {
			t.Errorf("%s: got %v, want %v", c.row, rep.targets, c.met)
		}
	}
}

func TestASaleOfAnyOtherNumberIsNoResult(t *testing.T) {
	for counts, right := range map[[2]int]bool{{1000, 1000}: true, {1000, 1001}: false, {1000, 999}: false, {999, 1000}: false} {
		if err := checkSale(counts[0], counts[1]); (err == nil) != right {
			t.Errorf("sold and ordered %v: %v", counts, err)
		}
	}
	for result, right := range map[loadResult]bool{
		{Requests: 5000, Refused: 4000}:            true,
		{Requests: 5000, Refused: 3999}:            false,
		{Requests: 4999, Refused: 3999}:            false,
		{Requests: 5000, Refused: 4000, Broken: 1}: false,
	} {
		if err := result.checkPassed(5000, 1000); (err == nil) != right {
			t.Errorf("%+v: %v", result, err)
		}
	}
}

func TestTheChartsBarsAreInProportion(t *testing.T) {
	p := panel{Title: "<Sold & out>"}
	p.add("nginx", 80, "80")
	p.add("Stockgate", 20, "20")
	path := filepath.Join(t.TempDir(), "chart.svg")
	if err := writeChart(path, []panel{p}); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Bars []struct {
			Width int `xml:"width,attr"`
		} `xml:"g>g>rect"`
	}
	if err := xml.Unmarshal(text, &svg); err != nil || len(svg.Bars) != 2 || svg.Bars[0].Width != longestBar || svg.Bars[1].Width != longestBar/4 {
		t.Errorf("got %v, %v", svg.Bars, err)
	}
}
