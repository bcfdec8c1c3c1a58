package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/internal/ctl"
)

// setting is a flag that becomes a member of a patch.
type setting struct {
	flag, usage string
	parse       ctl.Parser
}

// patcher makes a command that patches the resource named by its argument with the flags that were given.
func (c *console) patcher(use, short string, apply func(context.Context, string, ctl.Patch) error, names ctl.Names, settings ...setting) *cobra.Command {
	var cmd *cobra.Command
	cmd = c.command(use, short, func(ctx context.Context, args []string) error {
		patch, flags := ctl.Patch{}, []string{}
		for _, s := range settings {
			flags = append(flags, "--"+s.flag)
			if flag := cmd.Flag(s.flag); flag.Changed {
				if err := patch.Set(strings.ReplaceAll(s.flag, "-", "_"), flag.Value.String(), s.parse); err != nil {
					return err
				}
			}
		}
		if len(patch) == 0 {
			return ctl.Usagef("nothing to change; add %s", strings.Join(flags, " or "))
		}
		return apply(ctx, args[0], patch)
	}, names)
	for _, s := range settings {
		c.textFlag(cmd, s.flag, s.usage+`, or "file"`, nil)
	}
	return cmd
}

// setter is the action of a command whose arguments are a name and the value of one key.
func setter(apply func(context.Context, string, ctl.Patch) error, key string, parse ctl.Parser) ctlAction {
	return func(ctx context.Context, args []string) error {
		patch := ctl.Patch{}
		if err := patch.Set(key, args[1], parse); err != nil {
			return err
		}
		return apply(ctx, args[0], patch)
	}
}

func (c *console) saleCommands() []*cobra.Command {
	pause := func(paused bool) ctlAction {
		return func(ctx context.Context, args []string) error {
			return c.PatchSale(ctx, args[0], ctl.Patch{"paused": paused})
		}
	}
	return []*cobra.Command{
		c.command("sales [SALE]", "Show each item's stock", func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return c.Sales(ctx)
			}
			return c.Sale(ctx, args[0])
		}, ctl.SaleNames),
		c.command("pause SALE", "Refuse new orders", pause(true), ctl.SaleNames),
		c.command("resume SALE", "Take orders again", pause(false), ctl.SaleNames),
		c.patcher("window SALE", "Move a sale's start or end", c.PatchSale, ctl.SaleNames,
			setting{"starts", "a `TIME` such as 2027-01-01T10:00:00+08:00, now or +10m", ctl.Moment},
			setting{"ends", "a `TIME`, likewise", ctl.Moment}),
		c.command("per-buyer SALE N|file", "Set how many units of an item one buyer may have", setter(c.PatchSale, "per_buyer", ctl.Count), ctl.SaleNames),
		c.totalCommand(),
		c.asks(c.command("reset SALE", "Release every hold of a paused sale, after a rehearsal", func(ctx context.Context, args []string) error {
			return c.Reset(ctx, args[0])
		}, ctl.SaleNames)),
	}
}

func (c *console) totalCommand() (cmd *cobra.Command) {
	cmd = c.command("total SALE ITEM N|file", "Set an item's total, sold units included", func(ctx context.Context, args []string) error {
		patch := ctl.Patch{}
		if err := patch.Set("total", args[2], ctl.Count); err != nil {
			return err
		}
		if from := cmd.Flag("from"); from.Changed {
			seen, err := ctl.Count(from.Value.String())
			if err != nil {
				return err
			}
			patch["from"] = seen
		}
		return c.PatchItem(ctx, args[0], args[1], patch)
	}, ctl.SaleNames, ctl.ItemNames)
	c.textFlag(cmd, "from", "refuse if the total is no longer `N`", nil)
	return cmd
}

func (c *console) trafficCommands() []*cobra.Command {
	routes := c.command("routes", "List the routes, put one in shadow, or set its queue's rate", plain(c.Routes))
	routes.Aliases = []string{"route"}
	routes.AddCommand(c.command("shadow ROUTE on|off|file", "Have a route count refusals and forward everything",
		setter(c.PatchRoute, "shadow", ctl.Switch), ctl.RouteNames, ctl.FixedNames("on", "off", ctl.FromFile)))
	routes.AddCommand(c.command("queue-rate ROUTE RATE|file", "Set how fast the fleet delivers queued orders, such as 50/s",
		setter(c.PatchRoute, "queue_rate", ctl.Text), ctl.RouteNames, ctl.FixedNames(ctl.FromFile)))
	return []*cobra.Command{
		c.limitsCommand(), c.roomsCommand(), routes, c.overridesCommand(),
		c.patcher("upstream NAME", "Set how many requests each gateway sends the shop at once", c.PatchUpstream, ctl.UpstreamNames,
			setting{"max-in-flight", "a number `N`", ctl.Count}),
		c.command("mode db_lock|auto", "Send every claim straight to the ledger, or use Redis again", func(ctx context.Context, args []string) error {
			switch args[0] {
			case "db_lock", "db-lock":
				return c.PatchMode(ctx, ctl.Patch{"db_lock": true})
			case "auto":
				return c.PatchMode(ctx, ctl.Patch{"db_lock": nil})
			}
			return ctl.Usagef("there is no mode %q; write db_lock or auto", args[0])
		}, ctl.FixedNames("db_lock", "auto")),
	}
}

func (c *console) limitsCommand() *cobra.Command {
	onClient := func(verb, short string, action func(ctx context.Context, limit, client string) error) *cobra.Command {
		return c.command(verb+" LIMIT CLIENT", short, func(ctx context.Context, args []string) error { return action(ctx, args[0], args[1]) }, ctl.LimitNames)
	}
	exempt := func(on bool) func(context.Context, string, string) error {
		return func(ctx context.Context, limit, client string) error { return c.Exempt(ctx, limit, client, on) }
	}
	limits := c.command("limits", "List the limits, change one, or ban a client", plain(c.Limits))
	limits.Aliases = []string{"limit"}
	limits.AddCommand(
		c.command("show LIMIT", "Show a limit, with its exempt and banned clients", func(ctx context.Context, args []string) error {
			return c.Limit(ctx, args[0])
		}, ctl.LimitNames),
		c.patcher("set LIMIT", "Change a limit", c.PatchLimit, ctl.LimitNames,
			setting{"rate", "a `RATE` such as 50/s", ctl.Text},
			setting{"burst", "a number `N`", ctl.Count},
			setting{"shadow", "`on` to count without refusing, off", ctl.Switch}),
		onClient("ban", "Refuse a value, an address or a network", c.Ban),
		onClient("unban", "End a ban", c.Unban),
		onClient("exempt", "Let a value, an address or a network past the limit", exempt(true)),
		onClient("unexempt", "End an exemption", exempt(false)),
	)
	return limits
}

func (c *console) roomsCommand() *cobra.Command {
	pause := func(paused bool) ctlAction {
		return func(ctx context.Context, args []string) error {
			return c.PatchRoom(ctx, args[0], ctl.Patch{"paused": paused})
		}
	}
	rooms := c.command("rooms", "List the waiting rooms, change one, or pause it", plain(c.Rooms))
	rooms.Aliases = []string{"room"}
	rooms.AddCommand(
		c.command("show ROOM", "Show a room, with the seed of its draw", func(ctx context.Context, args []string) error {
			return c.Room(ctx, args[0])
		}, ctl.RoomNames),
		c.command("pause ROOM", "Call nobody new; visitors still join, and passes stay good", pause(true), ctl.RoomNames),
		c.command("resume ROOM", "Call visitors again", pause(false), ctl.RoomNames),
		c.patcher("set ROOM", "Change a room", c.PatchRoom, ctl.RoomNames,
			setting{"rate", "the most passes that the fleet gives, as a `RATE` such as 600/m", ctl.Text},
			setting{"max-active", "at most `N` passes are alive", ctl.Count},
			setting{"per-unit", "`N` passes may be alive for each available unit", ctl.Count},
			setting{"min-active", "`N` passes may be alive while any unit is available", ctl.Count},
			setting{"claim-within", "a visitor who is called has this `DURATION` to come, such as 30s", ctl.Text},
			setting{"pass-for", "a new pass lasts this `DURATION`, such as 10m", ctl.Text},
			setting{"join-rate", "the joins from each address, as a `RATE` such as 120/m", ctl.Text}),
	)
	return rooms
}

func (c *console) overridesCommand() *cobra.Command {
	var all bool
	undo := c.asks(c.command("clear [SCOPE] [NAME] [SETTING]", "Give one setting, or all, back to the config file", func(ctx context.Context, args []string) error {
		switch {
		case all && len(args) == 0:
			return c.ClearOverrides(ctx)
		case !all && len(args) == 3:
			return c.ClearOverride(ctx, args[0], args[1], args[2])
		}
		return ctl.Usagef("give the SCOPE, NAME and SETTING that stockgate ctl overrides lists, or else --all")
	}, ctl.OverrideNames, ctl.OverrideNames, ctl.OverrideNames))
	undo.Flags().BoolVar(&all, "all", false, "clear every override, pauses and bans too")
	overrides := c.command("overrides", "List or clear what was changed, and see who changed it", plain(c.Overrides))
	overrides.AddCommand(undo,
		c.command("list", "List the overrides in force, with the file's values that they hide", plain(c.Overrides)),
		c.command("history", "List every change, and who made it", plain(c.History)))
	return overrides
}
