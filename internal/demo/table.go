package demo

import (
	"fmt"
	"strings"

	"github.com/stockgate/stockgate/internal/demo/drop"
)

const labelWidth, cellWidth = 30, 14

type cell struct{ text, style string }

// table prints the two sales side by side.
func (s *screen) table(direct, gated Result) {
	row := func(label string, of func(Result) cell) { s.tableRow(label, of(direct), of(gated)) }

	s.tableRule("┌", "┬", "┐")
	s.tableRow("", cell{"Bare shop", bold}, cell{"With Stockgate", bold})
	s.tableRule("├", "┼", "┤")
	row("Orders taken", func(r Result) cell { return cell{commas(r.Orders), plain} })
	row("Units oversold", func(r Result) cell { return noneIsGood(r.Oversold) })
	row("Requests that reached the shop", func(r Result) cell { return cell{commas(r.Requests), plain} })
	s.tableRule("├", "┼", "┤")
	row("Buyers turned away", func(r Result) cell { return cell{commas(r.Refused), plain} })
	if direct.Failed+gated.Failed > 0 {
		row("Buyers who got an error", func(r Result) cell { return noneIsGood(r.Failed) })
	}
	row("Latency, median", func(r Result) cell { return cell{duration(r.MedianMS), plain} })
	row("Latency, 99th percentile", func(r Result) cell { return cell{duration(r.P99MS), plain} })
	s.tableRule("└", "┴", "┘")
}

func (s *screen) raceTable(r *Race) {
	row := func(label string, of func(drop.Result) string) {
		s.tableRow(label, cell{of(r.WithoutRoom), plain}, cell{of(r.WithRoom), plain})
	}
	s.tableRule("┌", "┬", "┐")
	s.tableRow("", cell{"No room", bold}, cell{"Waiting room", bold})
	s.tableRule("├", "┼", "┤")
	row("Orders taken", func(got drop.Result) string { return commas(got.Orders) })
	row("Scripts' share of the units", func(got drop.Result) string { return fmt.Sprintf("%d%%", 100*got.ScriptUnits/r.Units) })
	row("Requests that reached the shop", func(got drop.Result) string { return commas(got.Requests) })
	s.tableRule("└", "┴", "┘")
}

func noneIsGood(n int) cell {
	if n == 0 {
		return cell{"0", green}
	}
	return cell{commas(n), red}
}

func (s *screen) tableRow(label string, direct, gated cell) {
	// Padding comes first, since colour codes have a length but no width.
	pad := func(c cell) string { return s.paint(c.style, fmt.Sprintf("%*s", cellWidth, c.text)) }
	s.printf("│ %-*s │ %s │ %s │\n", labelWidth, label, pad(direct), pad(gated))
}

func (s *screen) tableRule(left, middle, right string) {
	column := middle + strings.Repeat("─", cellWidth+2)
	s.printf("%s\n", left+strings.Repeat("─", labelWidth+2)+column+column+right)
}
