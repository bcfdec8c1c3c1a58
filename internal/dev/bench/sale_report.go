package main

import (
	"fmt"
	"time"
)

func (rep *report) addSales(o options, r row, runs [][]saleRun) {
	const textbook, ours = 0, 2
	h := heat{row: r, samples: make([][]sample, len(runs))}
	t := table{
		head: []string{"Contender", "Orders", "Seconds", "Ratio", "CPU s", "Everyone: p50 / p99 / p99.9, ms", "Winners: p50 / p99 / p99.9, ms"},
		note: fmt.Sprintf("A whole sale: %s requests for %s units at %d connections; medians of %d. Orders are counted by the shop.\n"+
			"Latency is of another sale's first %d s, at %s arrivals/s on up to %d connections, from when each request was due.",
			commas(o.saleRequests), commas(saleUnits), o.connections, len(runs[0]), openingSeconds, commas(o.arrivalRate), openingConnections),
	}
	p := panel{Title: "A whole sale", Unit: "seconds for " + commas(o.saleRequests) + " requests; shorter is better"}
	for i, e := range r.entrants {
		var everyone, winners []latencies
		for _, run := range runs[i] {
			h.samples[i] = append(h.samples[i], run.whole)
			everyone, winners = append(everyone, run.everyone), append(winners, run.winners)
		}
		took := h.ratio(sample.seconds, i, textbook)
		cpu := h.ratio(func(s sample) float64 { return s.cpu.Seconds() }, i, textbook)
		// holdSale has ended the run if the shop ever counted another number.
		t.add(e.name, commas(saleUnits), fmt.Sprintf("%.1f", took.value), took.ratioCell(i == textbook), fmt.Sprintf("%.1f", cpu.value),
			medianLatencies(everyone).String(), medianLatencies(winners).String())
		p.add(e.name, took.value, fmt.Sprintf("%.1f", took.value))
	}
	rep.tables, rep.panels = append(rep.tables, t), append(rep.panels, p)
	rep.targets = append(rep.targets,
		target{r.title, "Orders at the shop, in every round", commas(saleUnits), "exactly " + commas(saleUnits), true},
		atMost(r.title, "Time, to "+r.entrants[textbook].name, h.ratio(sample.seconds, ours, textbook), 1.0/3))
}

func medianLatencies(rounds []latencies) latencies {
	var p50, p99, p999 []float64
	for _, l := range rounds {
		p50, p99, p999 = append(p50, float64(l.p50)), append(p99, float64(l.p99)), append(p999, float64(l.p999))
	}
	return latencies{p50: time.Duration(median(p50)), p99: time.Duration(median(p99)), p999: time.Duration(median(p999))}
}
