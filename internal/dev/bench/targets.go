package main

import (
	"fmt"
	"strconv"
)

// strayAllocations is what "no allocation" allows for each request. The count is the whole process's, so it has
// the syncs with the ledger, the new connections and the scrape itself; an allocation in the path would make it 1.
const strayAllocations = 0.1

// target is one line of the verdict.
type target struct {
	row, what, got, want string
	met                  bool
}

func atLeast(row, what string, f figure, bound float64) target {
	return target{row, what, f.spread(), "at least " + strconv.FormatFloat(bound, 'g', 3, 64), f.ratio >= bound}
}

func atMost(row, what string, f figure, bound float64) target {
	return target{row, what, f.spread(), "at most " + strconv.FormatFloat(bound, 'g', 3, 64), f.ratio <= bound}
}

// heat is a race's samples: by entrant, then by round.
type heat struct {
	row
	samples [][]sample
}

// Entrants are given by their place in the row.
func (h heat) ratio(of func(sample) float64, ours, peer int) figure {
	return compare(h.samples[ours], h.samples[peer], of)
}

// costsLike compares Stockgate, which is the last entrant.
func (h heat) costsLike(peer int, bound float64) target {
	ours := len(h.entrants) - 1
	return atLeast(h.title, "Requests/CPU s, to "+h.entrants[peer].name, h.ratio(sample.perCPUSecond, ours, peer), bound)
}

func (h heat) allocatesNothing(ours int) target {
	each := h.ratio(sample.allocationsEach, ours, ours).value
	return target{h.title, "Allocations per request", fmt.Sprintf("%.3f", each), fmt.Sprint("under ", strayAllocations), each < strayAllocations}
}

func limitTargets(h heat) []target {
	const nginx, haproxy, ours = 0, 1, 2
	return []target{h.costsLike(nginx, 0.95), h.costsLike(haproxy, 1), h.allocatesNothing(ours)}
}

func proxyTargets(h heat) []target {
	const nginx = 0
	return []target{h.costsLike(nginx, 0.95)}
}

func newConnectionTargets(h heat) []target {
	const nginx = 0
	return []target{h.costsLike(nginx, 0.9)}
}

func soldOutTargets(h heat) []target {
	const flagged, textbook, ours = 0, 1, 2
	return []target{h.costsLike(flagged, 1.05), h.costsLike(textbook, 3.8), h.allocatesNothing(ours)}
}

func winnersTargets(h heat) (targets []target) {
	const peer = 0
	for ours := 1; ours < len(h.entrants); ours++ {
		name := h.entrants[ours].name
		targets = append(targets,
			atLeast(h.title, name+": requests/s, to Lua with Redis", h.ratio(sample.perSecond, ours, peer), 0.7),
			atMost(h.title, name+": Redis CPU per winner, to Lua's", h.ratio(sample.redisMicrosEach, ours, peer), 1.0/3))
	}
	return targets
}

func growthTargets(h heat) []target {
	const small, large = 0, 1
	what := fmt.Sprintf("CPU per request, %s to %s", h.entrants[large].name, h.entrants[small].name)
	return []target{atMost(h.title, what, h.ratio(sample.cpuMicrosEach, large, small), 1.2)}
}
