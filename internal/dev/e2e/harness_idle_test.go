package e2e

import (
	"regexp"
	"strings"
)

// inFlightGauges matches each series that counts something which a request holds, and captures its value.
// Open streams are left out: if a stream is silent, its client may be gone for up to stream_timeout before it ends.
var inFlightGauges = regexp.MustCompile(`(?m)^stockgate_(?:\w*in_flight|upstream_waiting)\{.*\} (.+)$`)

// becomesIdle waits until every in-flight gauge is back at 0. One that stays above it shows a leak.
func (g *gateway) becomesIdle() {
	g.t.Helper()
	becomes(g.t, "the in-flight gauges that are not 0", func() string {
		gauges := inFlightGauges.FindAllStringSubmatch(g.scrape().hasStatus(200).body, -1)
		if len(gauges) == 0 {
			g.t.Fatal("/metrics has no in-flight gauges")
		}
		var busy []string
		for _, gauge := range gauges {
			if gauge[1] != "0" {
				busy = append(busy, gauge[0])
			}
		}
		return strings.Join(busy, "; ")
	}, "")
}

func (g *gateway) scrape() reply {
	if g.scrapeWith != nil {
		return g.scrapeWith()
	}
	return g.admin(get("/metrics"))
}
