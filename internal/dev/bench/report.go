package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

// report gathers what the rows measure.
type report struct {
	races   [][]string
	tables  []table
	targets []target
	panels  []panel
}

// addRace compares each entrant with the first.
func (rep *report) addRace(h heat, connections int) {
	// Winners wait for a disk, so their target is a rate. Elsewhere the load would cap it, and CPU time is the measure.
	charted, p := sample.perCPUSecond, panel{Title: h.title, Unit: "requests per CPU second"}
	if h.sells() {
		charted, p.Unit = sample.perSecond, "requests per second"
	}
	for i, e := range h.entrants {
		rate, cost := h.ratio(sample.perSecond, i, 0), h.ratio(sample.perCPUSecond, i, 0)
		rep.races = append(rep.races, []string{
			h.title, e.name, strconv.Itoa(connections),
			commas(int(rate.value)), rate.ratioCell(i == 0), commas(int(cost.value)), cost.ratioCell(i == 0),
			fmt.Sprintf("%.1f", h.ratio(sample.redisMicrosEach, i, i).value), fmt.Sprintf("%.1f", h.ratio(sample.p99Millis, i, i).value),
		})
		value := h.ratio(charted, i, i).value
		p.add(e.name, value, commas(int(value)))
	}
	if h.charted {
		rep.panels = append(rep.panels, p)
	}
	if h.name == "opening" {
		rep.tables = append(rep.tables, openingTable(h))
	}
	if h.targets != nil {
		rep.targets = append(rep.targets, h.targets(h)...)
	}
}

// print writes Markdown.
func (rep *report) print(out io.Writer, o options) {
	races := table{
		head: []string{"Row", "Contender", "Connections", "Requests/s", "Ratio", "Requests/CPU s", "Ratio", "Redis µs each", "p99, ms"},
		rows: rep.races,
		note: fmt.Sprintf("Medians of %d × %d s. Ratios are taken within each round; their range is in brackets.\n"+
			"CPU time includes the contender's Redis and PostgreSQL. Cores for a contender: %d.", o.rounds, o.seconds, o.cores()),
	}
	for _, t := range slices.Concat([]table{races}, rep.tables, []table{verdicts(rep.targets)}) {
		t.print(out)
	}
}

func verdicts(targets []target) table {
	all := table{head: []string{"Row", "Measure", "Result", "Target", "Verdict"}}
	for _, t := range targets {
		all.add(t.row, t.what, t.got, t.want, verdict(t.met))
	}
	return all
}

type table struct {
	head []string
	rows [][]string
	note string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) print(out io.Writer) {
	if len(t.rows) == 0 {
		return
	}
	fmt.Fprintln(out)
	for _, cells := range slices.Concat([][]string{t.head, slices.Repeat([]string{"---"}, len(t.head))}, t.rows) {
		fmt.Fprintln(out, "|", strings.Join(cells, " | "), "|")
	}
	if t.note != "" {
		fmt.Fprintf(out, "\n%s\n", t.note)
	}
}

func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}

// The chart's measures, in pixels. files/chart.svg has the rest.
const (
	longestBar = 400
	barPitch   = 22
	panelHead  = 12
	panelGap   = 26
)

// panel is one row's bars, on a scale of its own that starts at 0.
type panel struct {
	Title, Unit string
	Bars        []bar
	Y           int
}

type bar struct {
	Name, Label string
	Ours        bool
	value       float64
	Y, Width    int
}

func (p *panel) add(name string, value float64, label string) {
	p.Bars = append(p.Bars, bar{Name: name, Label: label, Ours: strings.HasPrefix(name, "Stockgate"), value: value})
}

func writeChart(path string, panels []panel) error {
	y := 22
	for i := range panels {
		p, most := &panels[i], 0.0
		p.Y = y
		for _, b := range p.Bars {
			most = max(most, b.value)
		}
		for j := range p.Bars {
			p.Bars[j].Y, p.Bars[j].Width = panelHead+j*barPitch, int(longestBar*p.Bars[j].value/most)
		}
		y += panelHead + len(p.Bars)*barPitch + panelGap
	}
	chart, err := template.ParseFS(files, "files/chart.svg")
	if err != nil {
		return err
	}
	var svg bytes.Buffer
	if err := chart.Execute(&svg, struct {
		Height int
		Panels []panel
	}{y - panelGap + 4, panels}); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
