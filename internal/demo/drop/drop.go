// Package drop has scripts and people race for a few units through a real gateway, with or without a waiting room.
//
// The demo and the benchmark both use it. Start with Drop.Run; crowd.go has what each visitor does.
package drop

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// Steps is the number of requests in a checkout. The last one is the order.
	Steps = 10
	// ScriptSpeed is how many times as fast as a person a script is.
	ScriptSpeed = 100

	// In a real sale a checkout takes about realCheckout, and a room gives realRate passes a minute by default.
	realCheckout = 90 * time.Second
	realRate     = 600

	buyerHeader  = "X-User-Id"
	scriptPrefix = "script-"
)

//go:embed drop.yaml
var configText string

// Plan is the size of a race.
type Plan struct {
	// Visitors includes Scripts.
	Visitors int `json:"visitors"`
	Scripts  int `json:"scripts"`
	Units    int `json:"units"`
	// Checkout is how long a person takes for all the steps.
	Checkout time.Duration `json:"-"`
	// Connections are shared by all the visitors.
	Connections int `json:"-"`
}

// Result has the shop's own counts.
type Result struct {
	Orders int `json:"orders"`
	// ScriptUnits is the part of Orders that scripts placed.
	ScriptUnits int `json:"script_units"`
	// Requests counts pages as well as orders.
	Requests int `json:"shop_requests"`
}

// Drop is a plan with its shop. The shop keeps no stock, so it would take any order too many.
type Drop struct {
	Plan
	shop                          *http.Server
	shopAddr                      string
	orders, scriptUnits, requests atomic.Int64
}

// Open serves the shop on a free loopback port, until Close.
func Open(p Plan) (*Drop, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the race's shop cannot listen: %w", err)
	}
	d := &Drop{Plan: p, shopAddr: listener.Addr().String()}
	d.shop = &http.Server{Handler: http.HandlerFunc(d.serve), ReadTimeout: time.Minute}
	go func() { _ = d.shop.Serve(listener) }() // a shop that stops early shows as failed requests
	return d, nil
}

// Close stops the shop.
func (d *Drop) Close() { _ = d.shop.Close() }

func (d *Drop) serve(_ http.ResponseWriter, r *http.Request) {
	d.requests.Add(1)
	if r.Method != http.MethodPost {
		return
	}
	d.orders.Add(1)
	if strings.HasPrefix(r.Header.Get(buyerHeader), scriptPrefix) {
		d.scriptUnits.Add(1)
	}
}

// Config is the gateway's file, except for its addresses and its ledger. The room's rate is sped up as much as the
// checkout is, so that the room lets in as many visitors as it would in a real sale.
func (d *Drop) Config() string {
	return strings.NewReplacer("@SHOP@", d.shopAddr, "@UNITS@", strconv.Itoa(d.Units), "@CONNECTIONS@", strconv.Itoa(d.Connections),
		"@RATE@", strconv.Itoa(int(realRate*realCheckout/d.Checkout))).Replace(configText)
}

// Gateway is a running gateway that has Config in its file.
type Gateway struct {
	// Addr is its listener's host and port.
	Addr string
	// Patch sends JSON to a path under /api/v1/ of its admin API.
	Patch func(ctx context.Context, path, body string) error
}

// Run plays one race to its end. A gateway's ledger serves one race with the room and one without it.
func (d *Drop) Run(ctx context.Context, g Gateway, withRoom bool) (Result, error) {
	err := newCrowd(d.Plan, g.Addr, withRoom).race(ctx, func(ctx context.Context) error {
		if !withRoom {
			return nil
		}
		return g.Patch(ctx, "sales/room", `{"starts": "2020-01-01T00:00:00Z"}`)
	})
	return Result{int(d.orders.Swap(0)), int(d.scriptUnits.Swap(0)), int(d.requests.Swap(0))}, err
}
