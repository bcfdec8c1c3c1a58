package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/demo/drop"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	// The race has a tenth of the buyers, within these bounds, because each of them sends a whole checkout.
	minVisitors, maxVisitors = 20, 2000
	visitorsPerScript        = 20
	raceCheckout             = time.Second

	// linePath is the product page behind the room "line", in which lineLength made-up visitors wait.
	linePath   = "/line"
	lineLength = 12
)

// Race is the sale in which scripts race people, through the gateway without a waiting room and with one.
type Race struct {
	drop.Plan
	WithoutRoom drop.Result `json:"without_room"`
	WithRoom    drop.Result `json:"with_room"`
}

// race has a gateway of its own, so that the one that --keep leaves up shows a single sale.
func (d *demo) race(ctx context.Context) (*Race, error) {
	visitors := min(max(d.Buyers/10, minVisitors), maxVisitors)
	scripts := visitors / visitorsPerScript
	sale, err := drop.Open(drop.Plan{Visitors: visitors, Scripts: scripts, Units: min(d.Stock, scripts), Checkout: raceCheckout, Connections: d.crowd.connections})
	if err != nil {
		return nil, err
	}
	defer sale.Close()
	dir, err := os.MkdirTemp(d.dir, "race")
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	g, err := runGate(ctx, dir, token, fmt.Sprintf(`listen: 127.0.0.1:0
admin: {listen: "127.0.0.1:0", token: %q}
ledger: {url: "sqlite:stockgate.db"}
log: {level: error}
%s`, token, sale.Config()))
	if err != nil {
		return nil, err
	}
	defer g.stop()

	through := drop.Gateway{Addr: strings.TrimPrefix(g.url, "http://"), Patch: func(ctx context.Context, path, body string) error {
		return g.call(ctx, http.MethodPatch, g.adminURL+"/api/v1/"+path, body, new(struct{}))
	}}
	r := &Race{Plan: sale.Plan}
	d.screen.introduceRace(r.Plan)
	if r.WithoutRoom, err = sale.Run(ctx, through, false); err != nil {
		return nil, err
	}
	if r.WithRoom, err = sale.Run(ctx, through, true); err != nil {
		return nil, err
	}
	d.screen.raceTable(r)
	return r, nil
}

// fillLine adds made-up visitors until the line has its length. They never come when they are called.
func (g *gate) fillLine(ctx context.Context) {
	status, err := g.status(ctx)
	for n := status.Rooms["line"].Waiting; n < lineLength && err == nil; n++ { // after a failure, the line is only shorter
		err = g.call(ctx, http.MethodPost, g.url+"/_stockgate/rooms/line", "", new(struct{}))
	}
}

func (g *gate) keepLineFull(ctx context.Context) {
	for sleep.For(ctx, time.Second) {
		g.fillLine(ctx)
	}
}
