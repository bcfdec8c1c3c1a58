package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// size is how much a gateway has in it when it is measured.
type size struct {
	// routes are guards that come before the one that is asked for.
	routes int
	// items are on sale beside the first, and the load is spread over all.
	moreItems int
	// holds are sold before the race, each to another buyer.
	holds int
	// stock, if set, replaces the row's.
	stock int
}

// growthRows race Stockgate against itself with ten times as much of one thing.
func growthRows() []row {
	soldOut := func(name, title string, entrants ...entrant) row {
		return row{
			name: name, title: title, stock: 1, status: http.StatusConflict, reason: "sold_out",
			entrants: entrants, run: race, targets: growthTargets,
		}
	}
	return []row{
		soldOut("routes", "Growth: routes (sold out)", sized("100 routes", size{routes: 100}), sized("1,000 routes", size{routes: 1000})),
		{
			name: "items", title: "Growth: items (winners, spread)", stock: plenty, status: http.StatusOK, run: race, targets: growthTargets,
			entrants: []entrant{sized("100 items", size{moreItems: 99}), sized("1,000 items", size{moreItems: 999})},
		},
		soldOut("holders", "Growth: holders (sold out)",
			sized("10,000 holders", size{holds: 10_000, stock: 10_000}), sized("100,000 holders", size{holds: 100_000, stock: 100_000})),
		{
			name: "holds", title: "Growth: stored holds (winners)", stock: plenty, status: http.StatusOK,
			count: 2500, run: raceStoredHolds, targets: growthTargets,
		},
	}
}

// raceStoredHolds has short turns, since every winner is one more stored hold. The large ledger starts with ten times
// what the small one ends with.
func raceStoredHolds(ctx context.Context, o options, r row, into *report) error {
	const first = 10_000
	last := first + (o.rounds+1)*r.count
	r.entrants = []entrant{
		sized("under "+commas(last)+" holds", size{holds: first}),
		sized("over "+commas(10*last)+" holds", size{holds: 10 * last}),
	}
	return race(ctx, o, r, into)
}

func sized(name string, s size) entrant {
	return entrant{name, func(ctx context.Context, r *rig) (*contender, error) {
		c, err := r.runStockgate(ctx, sqliteLedger, s)
		if err != nil || s.holds == 0 {
			return c, err
		}
		progress("%-10s selling %s units first", r.row.name, commas(s.holds))
		c.path = orderPath
		got, err := r.send(ctx, c, s.holds)
		if err != nil {
			return nil, err
		}
		return c, got.checkPassed(s.holds, s.holds)
	}, orderPath}
}

// routeLines mixes the kinds of path, all under the prefix of the one that is asked for.
func (s size) routeLines() string {
	kinds := []string{`path: /backend/order%d`, `path: "/backend/shop%d/{id}/order"`, `path_prefix: /backend/area%d`}
	var lines strings.Builder
	for i := range s.routes {
		fmt.Fprintf(&lines, "  - {match: {"+kinds[i%len(kinds)]+"}, upstream: shop, filters: [{limit: per-buyer}]}\n", i)
	}
	return lines.String()
}

// itemLines go on from 1001, as buy.lua does.
func (s size) itemLines(total int) string {
	var lines strings.Builder
	for i := range s.moreItems {
		fmt.Fprintf(&lines, "      \"%d\": {total: %d}\n", 1002+i, total)
	}
	return lines.String()
}
