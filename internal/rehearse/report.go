package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Verdict is how a check ended.
type Verdict string

// The verdicts.
const (
	Passed  Verdict = "passed"
	Failed  Verdict = "failed"
	Skipped Verdict = "skipped"
)

// Report is what --json prints.
type Report struct {
	OK     bool    `json:"ok"`
	Sale   string  `json:"sale,omitempty"`
	SKU    string  `json:"sku,omitempty"`
	Checks []Check `json:"checks"`
	// Orders has the ids of the orders that are left at the shop. Unlisted counts those whose id the ledger lacks.
	Orders   []string `json:"orders"`
	Unlisted int      `json:"unlisted_orders"`
	// Reset has the commands that put the sale back.
	Reset []string `json:"reset"`

	// unread says why the orders could not be listed.
	unread error
}

// Check is one of the five.
type Check struct {
	Number  int            `json:"number"`
	Name    string         `json:"name"`
	Verdict Verdict        `json:"verdict"`
	Summary string         `json:"summary"`
	Figures map[string]int `json:"figures,omitempty"`
	Faults  []Fault        `json:"faults,omitempty"`
}

// Fault is a request that went wrong, with the likely fix.
type Fault struct {
	Request string `json:"request,omitempty"`
	Problem string `json:"problem"`
	Fix     string `json:"fix,omitempty"`
}

func (c *Check) say(format string, args ...any) { c.Summary = fmt.Sprintf(format, args...) }

func (c *Check) skip(format string, args ...any) {
	c.Verdict = Skipped
	c.say(format, args...)
}

func (c *Check) fail(request, fix, format string, args ...any) {
	c.Verdict, c.Faults = Failed, append(c.Faults, Fault{request, fmt.Sprintf(format, args...), fix})
}

func (c *Check) write(w io.Writer) {
	verdict := map[Verdict]string{Passed: "ok", Failed: "FAIL", Skipped: "skip"}[c.Verdict]
	fmt.Fprintf(w, "%-4s  %d  %s\n", verdict, c.Number, printable(strings.TrimSuffix(c.Name+": "+c.Summary, ": ")))
	for i, f := range c.Faults {
		if i+1 < len(c.Faults) && c.Faults[i+1].Fix == f.Fix {
			f.Fix = "" // it is given once, after the last fault that it fixes
		}
		for _, line := range [][2]string{{"request", f.Request}, {"problem", f.Problem}, {"fix", f.Fix}} {
			if line[1] != "" {
				fmt.Fprintf(w, "         %-8s %s\n", line[0]+":", printable(line[1]))
			}
		}
	}
}

// leftBehind lists the orders that the rehearsal has made.
func (r *rehearsal) leftBehind(ctx context.Context, report *Report) {
	report.Sale, report.SKU, report.Orders, report.Reset = r.item.Sale, r.item.SKU, []string{}, []string{}
	holds, err := r.books.holds(ctx)
	report.unread = err
	listed := map[rules.ItemID]int{}
	for _, h := range holds {
		if h.State != rules.Released && h.OrderID != "" {
			report.Orders = append(report.Orders, h.OrderID)
			for _, line := range h.Lines {
				listed[rules.ItemID{Sale: line.Sale, SKU: line.SKU}] += line.Quantity
			}
		}
	}
	slices.SortFunc(report.Orders, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	for id, before := range r.before {
		if r.item.SKU == "" || id == r.item {
			units, err := r.books.count(ctx, id)
			if err != nil {
				report.unread = err
			}
			report.Unlisted += max(0, units-before-listed[id]) / max(1, r.quantity)
		}
	}
	if len(holds) > 0 {
		target := "-c " + shellWord(r.configPath)
		if r.Admin != "" { // without it, the commands would reset another gateway's sale
			target += " --admin " + shellWord(r.Admin)
		}
		for _, verb := range []string{"pause", "reset", "resume"} {
			report.Reset = append(report.Reset, fmt.Sprintf("stockgate ctl %s %s %s", target, verb, shellWord(holds[0].Sale)))
		}
	}
}

func (r *Report) writeEnd(w io.Writer) {
	fmt.Fprintln(w)
	if len(r.Orders) > 0 {
		fmt.Fprintf(w, "Left at the shop: %s (%s).\n", count(len(r.Orders), "order"), printable(strings.Join(r.Orders, ", ")))
	}
	switch {
	case r.unread != nil:
		fmt.Fprintf(w, "Look for orders at the shop, since they could not all be listed: %s\n", printable(r.unread.Error()))
	case r.Unlisted > 0:
		fmt.Fprintf(w, "The shop also has %s whose id the gateway does not know; look at its newest ones.\n", count(r.Unlisted, "order"))
	case len(r.Orders) == 0:
		fmt.Fprintln(w, "Neither the ledger nor orders.count shows an order that is left at the shop.")
	}
	if len(r.Reset) > 0 {
		fmt.Fprintf(w, "To reset the sale, cancel all its orders at the shop, the recorded one too, and then run:\n  %s\n", strings.Join(r.Reset, "\n  "))
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// printable keeps a shop's text from controlling the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
}

func shellWord(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("./_-:", r)
	}) {
		return "'" + strings.ReplaceAll(printable(text), "'", `'\''`) + "'"
	}
	return text
}
