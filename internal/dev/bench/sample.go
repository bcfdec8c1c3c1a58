package main

import (
	"fmt"
	"slices"
	"time"
)

// sample is one contender's turn.
type sample struct {
	requests               int
	took, cpu, median, p99 time.Duration
	// redisCPU is a part of cpu.
	redisCPU    time.Duration
	allocations float64
}

func (s sample) seconds() float64         { return s.took.Seconds() }
func (s sample) perSecond() float64       { return float64(s.requests) / s.took.Seconds() }
func (s sample) perCPUSecond() float64    { return float64(s.requests) / s.cpu.Seconds() }
func (s sample) cpuMicrosEach() float64   { return 1e6 / s.perCPUSecond() }
func (s sample) redisMicrosEach() float64 { return 1e6 * s.redisCPU.Seconds() / float64(s.requests) }
func (s sample) allocationsEach() float64 { return s.allocations / float64(s.requests) }
func (s sample) medianMillis() float64    { return s.median.Seconds() * 1000 }
func (s sample) p99Millis() float64       { return s.p99.Seconds() * 1000 }

// figure is a median over the rounds, and the rounds' ratios to the peer.
type figure struct {
	value                  float64
	ratio, lowest, highest float64
}

// compare divides within each round, so that a slow spell of the machine cancels out.
func compare(samples, peer []sample, of func(sample) float64) figure {
	values, ratios := make([]float64, len(samples)), make([]float64, len(samples))
	for round, s := range samples {
		values[round], ratios[round] = of(s), of(s)/of(peer[round])
	}
	return figure{value: median(values), ratio: median(ratios), lowest: slices.Min(ratios), highest: slices.Max(ratios)}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (f figure) spread() string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", f.ratio, f.lowest, f.highest)
}

func (f figure) ratioCell(isPeer bool) string {
	if isPeer {
		return "1"
	}
	return f.spread()
}
