package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

const (
	// maxSeconds of load for one contender keeps a row within its stock, and within the buyer ids that buy.lua can make.
	maxSeconds = 1000
	plenty     = 100_000_000
)

// row is one path through a gateway, with the load that takes it and the answer that is right.
type row struct {
	name, title string
	// pool is how many buyers take turns; 0 means that none comes twice.
	pool int
	// stock is the units on sale, when the row's paths sell any.
	stock int
	// status is what a buyer gets once the row is warm; reason is Stockgate's name for it, if it is a refusal.
	status int
	reason string
	// entrants are compared with the first of them.
	entrants []entrant
	// connections replaces -connections, and count, the requests of a turn, replaces -seconds.
	connections, count int
	// limit replaces the settings of Stockgate's limit.
	limit string
	// With reconnects, wrk sends each request on a new connection. With crowd, sendCrowd does so in its place.
	tls, reconnects, crowd bool

	run     func(context.Context, options, row, *report) error
	targets func(heat) []target
	charted bool
}

// entrant is a program, and the path at which it does the row's job.
type entrant struct {
	name  string
	start func(context.Context, *rig) (*contender, error)
	path  string
}

func allRows() []row {
	flagged := entrant{"nginx, Lua, sold-out flag", startNginx, "/flagged"}
	textbook := entrant{"nginx, Lua, Redis per request", startNginx, "/textbook"}
	stockgate := entrant{"Stockgate", startStockgate, orderPath}
	// These rows differ from "soldout" only in how the buyers connect.
	soldOut := func(r row) row {
		r.stock, r.status, r.reason, r.entrants, r.run = 1, http.StatusConflict, "sold_out", []entrant{flagged, stockgate}, race
		return r
	}
	return append([]row{{
		name: "limit", title: "Refuse by limit", pool: 1000, stock: 1, status: http.StatusTooManyRequests, reason: "rate_limited",
		entrants: []entrant{{"nginx limit_req", startNginx, "/limit"}, {"HAProxy", startHAProxy, "/limit"}, {"Stockgate", startStockgate, limitPath}},
		run:      race, targets: limitTargets, charted: true,
	}, {
		name: "proxy", title: "Plain proxy", stock: 1, status: http.StatusOK,
		entrants: []entrant{{"nginx", startNginx, "/proxy"}, {"HAProxy", startHAProxy, "/proxy"}, {"Stockgate", startStockgate, proxyPath}},
		run:      race, targets: proxyTargets, charted: true,
	}, {
		name: "soldout", title: "Sold out", stock: 1, status: http.StatusConflict, reason: "sold_out",
		entrants: []entrant{flagged, textbook, stockgate},
		run:      race, targets: soldOutTargets, charted: true,
	}, {
		name: "new", title: "Refuse by limit, on a new connection", pool: 1000, stock: 1, status: http.StatusTooManyRequests, reason: "rate_limited",
		entrants:   []entrant{{"nginx limit_req", startNginx, "/limit"}, {"Stockgate", startStockgate, limitPath}},
		reconnects: true, run: race, targets: newConnectionTargets, charted: true,
	},
		soldOut(row{name: "tls", title: "Sold out, over TLS", tls: true, charted: true}),
		soldOut(row{name: "tlsnew", title: "Sold out, on a new TLS connection", tls: true, crowd: true, count: 2000, charted: true}),
		soldOut(row{name: "opening", title: "The opening second", crowd: true, count: openingBuyers, connections: connectedAtOnce()}),
		winnersRow("winners", "Winners", 0), winnersRow("winners256", "Winners, 256 at once", 256), {
			name: "sale", title: "A whole sale", stock: saleUnits, status: http.StatusConflict, reason: "sold_out",
			entrants: []entrant{textbook, flagged, stockgate},
			run:      raceSales,
		}, {
			name: "idle", title: "Memory", run: measureIdle,
		}, {
			// No bucket refills and every shard has room, so no key may be forgotten.
			name: "keys", title: "Memory", limit: "rate: 1/h, max_keys: 1100000", run: measureKeys,
		}}, growthRows()...)
}

func winnersRow(name, title string, connections int) row {
	return row{
		name: name, title: title, stock: plenty, status: http.StatusOK, connections: connections,
		entrants: []entrant{
			{"nginx, Lua, Redis (nothing durable)", startNginx, "/flagged"},
			{"Stockgate on SQLite", startStockgate, orderPath},
			{"Stockgate on PostgreSQL", startOnPostgres, orderPath},
		},
		run: race, targets: winnersTargets, charted: true,
	}
}

// sells says whether every request of the row buys a unit.
func (r row) sells() bool { return r.stock == plenty }

func rowNames() string {
	var names []string
	for _, r := range allRows() {
		names = append(names, r.name)
	}
	return strings.Join(names, ",")
}

func chooseRows(names string) ([]row, error) {
	all := allRows()
	var chosen []row
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(all, func(r row) bool { return r.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; choose from %s", name, rowNames())
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
