package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/internal/ctl"
)

func (c *console) gatewayCommands() []*cobra.Command {
	gateways := c.command("gateways", "List the gateways that are running", plain(c.Gateways))
	gateways.AddCommand(c.command("forget GATEWAY", "End the alarm about a lost gateway", func(ctx context.Context, args []string) error {
		return c.Forget(ctx, args[0])
	}, ctl.LostGateways))
	return []*cobra.Command{
		c.command("status", "Show every gateway's health and alarms, and this one's upstreams and limits", plain(c.Status)),
		c.command("stats", "Show the fleet's outcomes, orders, funnel, latency and busiest clients", plain(c.Stats)),
		gateways,
		c.command("whoami", "Show the token's name and role", plain(c.Whoami)),
		c.command("reload", "Have this gateway read its config file again", plain(c.Reload)),
		c.command("metrics", "Print this gateway's Prometheus metrics", plain(c.Metrics)),
		c.command("openapi", "Print the admin API's OpenAPI file", plain(c.OpenAPI)),
		c.profileCommand(),
	}
}

func (c *console) profileCommand() *cobra.Command {
	var seconds uint16
	cmd := c.command("profile KIND", "Write a profile for go tool pprof to standard output", func(ctx context.Context, args []string) error {
		if out, err := os.Stdout.Stat(); err == nil && out.Mode()&os.ModeCharDevice != 0 {
			return ctl.Usagef("a profile is not text; add > FILE")
		}
		if args[0] != "cpu" {
			return c.Profile(ctx, args[0], 0)
		}
		return c.Profile(ctx, "profile", max(int(seconds), 1))
	}, ctl.FixedNames("cpu", "heap", "allocs", "goroutine"))
	cmd.Flags().Uint16Var(&seconds, "seconds", 10, "how long to sample the cpu")
	return cmd
}
