// Package demo sends one crowd at a small shop that oversells, first directly and then through the real gateway.
// Then it has scripts race people, without a waiting room and with one.
//
// It knows the gateway only as an operator does: a config file, the listener and the admin API.
// Start with Run in demo.go; the shop's mistake is in shop.go.
package demo

import (
	"context"
	"fmt"
	"io"
	"os"
)

// Run plays the demo and prints it to out. It leaves no file or process behind, also when ctx ends early.
func Run(ctx context.Context, o Options, out io.Writer) error {
	if err := o.check(); err != nil {
		return err
	}
	connections, err := connectionsWithin(descriptorLimit())
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "stockgate-demo-")
	if err != nil {
		return fmt.Errorf("the demo needs a temporary folder; set TMPDIR to one that is writable: %w", err)
	}
	defer os.RemoveAll(dir)

	d := &demo{Options: o, dir: dir, screen: newScreen(out), crowd: crowd{o.Buyers, min(connections, o.Buyers)}}
	if o.JSON {
		d.screen = newScreen(io.Discard)
	}
	return d.play(ctx, out)
}

type demo struct {
	Options
	dir    string
	crowd  crowd
	screen *screen
}

func (d *demo) play(ctx context.Context, out io.Writer) error {
	redisURL, stopRedis := d.chooseRedis(ctx)
	defer stopRedis()

	// The gateway starts first, so that a mistake in --redis shows before the crowd has been waited for.
	guarded, err := openShop(d.inventory())
	if err != nil {
		return err
	}
	defer guarded.close()
	gate, err := startGate(ctx, d.dir, guarded.url, redisURL, d.inventory())
	if err != nil {
		return err
	}
	defer gate.stop()

	report := Report{Stock: d.Stock, Buyers: d.Buyers, Connections: d.crowd.connections}
	d.screen.introduce(report)
	if report.Direct, err = d.sellBare(ctx); err != nil {
		return err
	}
	if err = d.sellGated(ctx, guarded, gate, &report); err != nil {
		return err
	}
	d.screen.conclude(report, redisURL != "")
	if d.Race {
		if report.Race, err = d.race(ctx); err != nil {
			return err
		}
	}
	if d.Keep {
		gate.fillLine(ctx)
		report.Kept = &Kept{
			Shop: guarded.url, Gateway: gate.url, Admin: gate.adminURL, Token: gate.token, Sale: gate.sale,
			Dashboard: gate.adminURL + "/#token=" + gate.token, Line: gate.url + linePath,
		}
		d.screen.printNextSteps(report.Kept, report.Gated.Orders+1)
	}
	if d.JSON {
		if err := report.writeJSON(out); err != nil {
			return err
		}
	}
	if d.Keep {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go gate.keepLineFull(ctx)
		return gate.wait(ctx)
	}
	return nil
}

func (d *demo) inventory() map[string]int {
	return map[string]int{crowdSKU: d.Stock, spareSKU: spareStock, pageSKU: pageStock}
}

func (d *demo) sellBare(ctx context.Context) (Result, error) {
	bare, err := openShop(d.inventory())
	if err != nil {
		return Result{}, err
	}
	defer bare.close()
	return d.sell(ctx, "Straight at the shop", bare.url, bare)
}

func (d *demo) sellGated(ctx context.Context, s *shop, g *gate, report *Report) error {
	before, err := g.status(ctx)
	if err != nil {
		return err
	}
	if report.Gated, err = d.sell(ctx, "Through Stockgate", g.url, s); err != nil {
		return err
	}
	after, err := g.status(ctx)
	if err != nil {
		return err
	}
	report.Mode, report.LedgerClaims = after.Mode, after.Ledger.Claims
	if before.Mode != after.Mode {
		report.Mode = modeMixed
	}
	return nil
}

// sell sends the crowd to url, and takes the counts from the shop that is there or behind it.
func (d *demo) sell(ctx context.Context, label, url string, s *shop) (Result, error) {
	seen, err := d.crowd.rush(ctx, url, func(answered int) { d.screen.progress(label, answered, d.Buyers) })
	d.screen.endProgress(label, seen)
	if err != nil {
		return Result{}, err
	}
	return newResult(s.totals(), seen), nil
}
