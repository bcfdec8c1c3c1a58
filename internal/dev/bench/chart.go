package main

import (
	"bytes"
	"os"
	"strings"
	"text/template"
)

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
