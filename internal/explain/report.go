// Package explain is the report of stockgate explain: what was read from a request, and what would become of it.
//
// It decides nothing; the gateway and the filters fill it in. Start at Report.
package explain

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Report is filled in from top to bottom.
type Report struct {
	Route, Values, Lookups, Filters Section
	Notes                           []string
	Verdict                         string
	// LookupSkipped is set once a lookup or a key set was needed but not fetched. A failure that this causes is not a refusal.
	LookupSkipped bool
}

// Section is a list of named facts.
type Section []struct{ name, text string }

// Add appends a fact.
func (s *Section) Add(name, format string, args ...any) {
	*s = append(*s, struct{ name, text string }{name, fmt.Sprintf(format, args...)})
}

// NeedsLookup reports whether the only cause of the refusal is a lookup that was not run.
func (r *Report) NeedsLookup(refused refusal.Refusal) bool {
	return r.LookupSkipped && refused.Reason == refusal.Unavailable
}

// Why explains why a value could not be read.
func (r *Report) Why(refused refusal.Refusal) string {
	if r.NeedsLookup(refused) {
		return "not known without --connect"
	}
	return fmt.Sprintf("none (%s: %s)", refused.Reason, refused.Message)
}

// Write prints the report, without the sections that are empty.
func (r *Report) Write(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	titles := []string{"Route", "Values", "Lookups", "Filters"}
	for i, section := range []Section{r.Route, r.Values, r.Lookups, r.Filters} {
		if len(section) == 0 {
			continue
		}
		fmt.Fprintln(table, titles[i])
		for _, fact := range section {
			fmt.Fprintf(table, "  %s\t%s\n", fact.name, fact.text)
		}
		fmt.Fprintln(table)
	}
	if len(r.Notes) > 0 {
		fmt.Fprintf(table, "Notes\n  %s\n\n", strings.Join(r.Notes, "\n  "))
	}
	fmt.Fprintln(table, "Verdict:", r.Verdict)
	return table.Flush()
}
