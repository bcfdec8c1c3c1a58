package main

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/internal/ctl"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func (c *console) holdCommands() []*cobra.Command {
	report := func(verb, short string) *cobra.Command {
		return c.command(verb+" SALE ORDER_ID", short, func(ctx context.Context, args []string) error {
			return c.ReportOrder(ctx, verb, args[0], args[1])
		}, ctl.SaleNames)
	}
	sell := c.settleCommand("sell", "Count holds as sold")
	c.textFlag(sell, "order-id", "record the shop's order `ID` with one hold", nil)
	return []*cobra.Command{
		c.holdsCommand(), c.journalCommand(), sell,
		c.settleCommand("release", "Put the units of holds back on sale; the shop is not told"),
		report("paid", "Report, for the shop, that an order is paid"),
		report("closed", "Report, for the shop, that an order is cancelled or refunded"),
		c.reportCommand(),
		c.asks(c.command("erase BUYER", "Erase a buyer from the holds and the journal", func(ctx context.Context, args []string) error {
			return c.Erase(ctx, args[0])
		})),
	}
}

func (c *console) reportCommand() (cmd *cobra.Command) {
	names := []string{"placed", "failed", "paid", "closed"}
	var asCSV bool
	cmd = c.command("report SALE|WORD [HOLD]", "Show how a sale went, or report an order for a broker's consumer", func(ctx context.Context, args []string) error {
		query, err := flagQuery(cmd)
		switch {
		case err != nil:
			return err
		case len(args) == 1 && !query.Has("order_id") && !slices.Contains(names, args[0]):
			return c.Report(ctx, args[0], asCSV)
		case len(args) == 1, asCSV:
			return ctl.Usagef("write either report SALE [--csv], or report %s HOLD [--order-id ID]", strings.Join(names, "|"))
		case !slices.Contains(names, args[0]):
			return ctl.Usagef("%q is not a kind of report; write one of %s", args[0], strings.Join(names, ", "))
		case args[0] == "placed" && !query.Has("order_id"):
			return ctl.Usagef("an order that was placed has an id; give it with --order-id")
		}
		return c.ReportHold(ctx, args[0], args[1], query.Get("order_id"))
	}, func(ctx context.Context, client *ctl.Client, args []string) []string {
		return append(ctl.SaleNames(ctx, client, args), names...)
	})
	cmd.Long = `With a sale, show how it went: each item's units sold, attempts and returns, the refusals, and a timeline.

With placed, failed, paid or closed and a hold's id, report for a broker's consumer what became of that order.`
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print a sale's items as CSV that is safe to open in a spreadsheet")
	c.textFlag(cmd, "order-id", "the shop's order `ID`, which placed needs", nil)
	return cmd
}

func stateNames() ctl.Names {
	var names []string
	for _, state := range rules.States() {
		names = append(names, string(state))
	}
	return ctl.FixedNames(names...)
}

// listFlags adds the flags that holds and journal share.
func (c *console) listFlags(cmd *cobra.Command, asCSV *bool) {
	c.textFlag(cmd, "buyer", "only this `BUYER`", nil)
	c.textFlag(cmd, "order-id", "only the shop's order with this `ID`", nil)
	c.textFlag(cmd, "limit", "show one page of `N`, up to 1000 (default all)", nil)
	c.textFlag(cmd, "cursor", "go on from the `CURSOR` that the page before gave", nil)
	cmd.Flags().BoolVar(asCSV, "csv", false, "print CSV that is safe to open in a spreadsheet")
}

// flagQuery turns the flags that were given into the API's parameters of the same names.
func flagQuery(cmd *cobra.Command) (url.Values, error) {
	query := url.Values{}
	for _, name := range []string{"sale", "state", "from", "search", "sku", "hold-id", "buyer", "order-id", "limit", "cursor"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed {
			if flag.Value.String() == "" && name != "cursor" {
				return nil, ctl.Usagef("--%s is empty; give it a value, or leave it out", name)
			}
			query.Set(strings.ReplaceAll(name, "-", "_"), flag.Value.String())
		}
	}
	return query, nil
}

func (c *console) holdsCommand() (cmd *cobra.Command) {
	var asCSV bool
	cmd = c.command("holds [HOLD]", "List holds, oldest first, or show one", func(ctx context.Context, args []string) error {
		query, err := flagQuery(cmd)
		switch {
		case err != nil:
			return err
		case query.Has("search") && (len(args) > 0 || asCSV || query.Has("sale") || query.Has("buyer") || query.Has("order_id")):
			return ctl.Usagef("--search looks at every sale, buyer and order id; of the other flags, it takes only --state, --limit and --cursor")
		case query.Has("search"):
			query["text"] = query["search"]
			query.Del("search")
			return c.Search(ctx, query)
		case len(args) == 0:
			return c.Holds(ctx, query, asCSV)
		case len(query) > 0 || asCSV:
			return ctl.Usagef("give a hold's id or flags that select holds, not both")
		}
		return c.Hold(ctx, args[0])
	})
	c.textFlag(cmd, "search", "only this buyer, order id or hold id, as pasted `TEXT`, newest first", nil)
	c.textFlag(cmd, "sale", "only this `SALE`", ctl.SaleNames)
	c.textFlag(cmd, "state", "only this `STATE`, such as unknown", stateNames())
	c.listFlags(cmd, &asCSV)
	return cmd
}

func (c *console) journalCommand() (cmd *cobra.Command) {
	var asCSV bool
	cmd = c.command("journal SALE", "List every change to a sale's items", func(ctx context.Context, args []string) error {
		query, err := flagQuery(cmd)
		if err != nil {
			return err
		}
		return c.Journal(ctx, args[0], query, asCSV)
	}, ctl.SaleNames)
	c.textFlag(cmd, "sku", "only this `ITEM`", ctl.ItemNames)
	c.textFlag(cmd, "hold-id", "only this `HOLD`", nil)
	c.listFlags(cmd, &asCSV)
	return cmd
}

func (c *console) settleCommand(verb, short string) (cmd *cobra.Command) {
	cmd = c.command(verb+" [HOLD...]", short, func(ctx context.Context, args []string) error {
		query, err := flagQuery(cmd)
		switch {
		case err != nil:
			return err
		case len(args) == 1 && !query.Has("sale") && !query.Has("state"):
			return c.Settle(ctx, verb, args[0], query.Get("from"), query.Get("order_id"))
		case query.Has("order_id"):
			return ctl.Usagef("--order-id goes with one hold; name it, and no other")
		case len(args) > 1 && !query.Has("sale") && !query.Has("state"):
			return c.SettleIDs(ctx, verb, args, query.Get("from"))
		case query.Has("from"):
			return ctl.Usagef("--from goes with holds' ids; name them, and leave out --sale and --state")
		case len(args) == 0 && query.Has("sale") && query.Has("state"):
			return c.SettleState(ctx, verb, query.Get("sale"), query.Get("state"))
		}
		return ctl.Usagef("say which holds: either their ids, or both --sale and --state")
	})
	c.textFlag(cmd, "from", "refuse a hold that is no longer in this `STATE`", stateNames())
	c.textFlag(cmd, "sale", "with --state, every such hold of this `SALE`", ctl.SaleNames)
	c.textFlag(cmd, "state", "with --sale, every hold in this `STATE`", stateNames())
	return c.asks(cmd)
}
