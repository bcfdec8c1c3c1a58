// Package rehearse proves a config against a shop: it replays one checkout as many visitors, through a running gateway,
// and judges by the shop's own count.
//
// Start with Load and Checkout.Rehearse. plan.go decides whether a rehearsal can tell anything, and alone.go, crowd.go,
// spellings.go and cancel.go are the checks. Package learn makes the script, and package visitor follows it.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ctl"
	"github.com/stockgate/stockgate/internal/rehearse/visitor"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// minBuyers is the first visitor, a winner and a loser.
	minBuyers = 3
	// MaxBuyers bounds the crowd.
	MaxBuyers = 1000
	// maxTime bounds a whole rehearsal.
	maxTime = 20 * time.Minute
	// defaultPatience is how long the shop's books may lag behind its replies.
	defaultPatience = 10 * time.Second
)

// Options are the command's flags and its terminal.
type Options struct {
	Buyers int
	// URL and Admin replace the addresses in the config.
	URL, Admin  string
	Cancel, Yes bool
	Env         func(string) (string, bool)
	In          io.Reader
	// Out gets each check as it ends, and Err gets the questions.
	Out, Err io.Writer
	// Progress, if set, gets a line that is written over and over.
	Progress io.Writer
	// Patience replaces defaultPatience.
	Patience time.Duration
}

// rehearsal is one run. The checks follow each other, and each leaves here what the next ones need.
type rehearsal struct {
	*Checkout
	Options
	gateway *visitor.Gateway
	books   *books
	// route is the order's.
	route *config.Route
	// before has the shop's count, at the start, of each item that the script may buy.
	before map[rules.ItemID]int
	// accountsUsed counts the visitors who have been made.
	accountsUsed int

	// first is the visitor of the first check. It won hold, for quantity units of item.
	first    *visitor.Visitor
	hold     rules.Hold
	item     rules.ItemID
	quantity int
	// lag is how long the shop's count took to show the first order. It is zero for most shops.
	lag time.Duration
	// prepared are the visitors who got as far as the order, and lost the race.
	prepared []*visitor.Visitor
}

// Rehearse asks, and then places real orders. An error means that it sent nothing; what goes wrong later is in the report.
func (c *Checkout) Rehearse(ctx context.Context, options Options) (*Report, error) {
	r := &rehearsal{Checkout: c, Options: options}
	if r.Patience == 0 {
		r.Patience = defaultPatience
	}
	address, err := r.checkOffline()
	if err != nil {
		return nil, err
	}
	defer r.gateway.Close()
	admin, err := ctl.Target{ConfigPath: c.configPath, Address: r.Admin}.Client(r.Env)
	if err != nil {
		return nil, err
	}
	if r.books, err = openBooks(c.routes.config, admin); err != nil {
		return nil, err
	}
	defer r.books.close()
	if err := r.checkSale(ctx); err != nil {
		return nil, err
	}
	if err := r.confirm(ctx, address); err != nil {
		return nil, err
	}
	if err := r.books.watch(ctx, r.route.Order.Sale); err != nil {
		return nil, err
	}
	return r.run(ctx), nil
}

func (r *rehearsal) run(ctx context.Context) *Report {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errors.New("the rehearsal has used its 20 minutes"))
	defer cancel()
	report := &Report{OK: true}
	for i, c := range []struct {
		name string
		run  func(context.Context, *Check) error
		// needs is the number of the check that must have passed.
		needs int
	}{
		{"a new visitor orders", r.checkVisitor, 0},
		{"the same buyer again", r.checkRepeat, 1},
		{"the crowd races", r.checkCrowd, 1},
		{"other spellings", r.checkSpellings, 3},
		{"a cancelled order", r.checkCancel, 1},
	} {
		check := Check{Number: i + 1, Name: c.name, Verdict: Passed, Figures: map[string]int{}}
		if c.needs > 0 && report.Checks[c.needs-1].Verdict != Passed {
			check.skip("check %d did not pass", c.needs)
		} else if err := c.run(ctx, &check); ctx.Err() != nil {
			check.Faults = nil
			check.fail("", "", "it was cut short: %v", context.Cause(ctx))
		} else if err != nil {
			check.fail("", "", "%v", err)
		}
		r.progress("")
		check.write(r.Out)
		report.Checks, report.OK = append(report.Checks, check), report.OK && check.Verdict != Failed
	}
	last, stop := context.WithTimeout(context.WithoutCancel(ctx), defaultPatience)
	defer stop()
	r.leftBehind(last, report)
	report.writeEnd(r.Out)
	return report
}

func (r *rehearsal) newVisitor() *visitor.Visitor {
	var account map[string]string
	if r.accountsUsed < len(r.accounts.Rows) {
		account = r.accounts.Rows[r.accountsUsed]
	}
	r.accountsUsed++
	return visitor.New(r.gateway, r.script, account)
}

func (r *rehearsal) progress(format string, args ...any) {
	if r.Progress != nil {
		fmt.Fprintf(r.Progress, "\r\x1b[K"+format, args...)
	}
}

// await asks until the answer is yes, or the time is over. The caller then judges what was read last.
func await(ctx context.Context, limit time.Duration, ask func() (bool, error)) error {
	for end := time.Now().Add(limit); ; {
		done, err := ask()
		if done || err != nil || time.Now().After(end) || !sleep.For(ctx, min(limit/20, 250*time.Millisecond)) {
			return err
		}
	}
}

// ordered is how many units of the item the shop has gained in this rehearsal. It gives a count that lags the time to
// show every order so far, and then waits for the units to be at least want.
func (r *rehearsal) ordered(ctx context.Context, want int) (units int, err error) {
	sleep.For(ctx, min(2*r.lag, r.Patience))
	err = await(ctx, r.Patience, func() (bool, error) {
		total, err := r.books.count(ctx, r.item)
		units = total - r.before[r.item]
		return units >= want, err
	})
	return units, err
}
