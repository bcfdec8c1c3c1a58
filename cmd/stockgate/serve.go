package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/gateway"
)

func newServeCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "serve -c FILE",
		Short: "Run the gateway",
		Long: `Run the gateway, logging to standard error.

SIGHUP or a change to the file reloads it. A file with problems is not applied.

SIGTERM or Ctrl-C drains it: requests in flight finish and their orders are settled.
A second one ends it at once, which leaves those orders unknown.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A log reader that has exited must not stop a sale.
			signal.Ignore(syscall.SIGPIPE)
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
			defer stop()
			context.AfterFunc(ctx, stop) // the second signal then has its default effect

			g, err := gateway.Load(path)
			if err != nil {
				return err
			}
			go reloadOn(ctx, hangups, g)
			return g.Run(ctx)
		},
	}
	needConfig(cmd, &path)
	return cmd
}

// reloadOn keeps a signal that comes during the start until the gateway is serving.
func reloadOn(ctx context.Context, signals <-chan os.Signal, g *gateway.Gateway) {
	select {
	case <-ctx.Done():
		return
	case <-g.Ready():
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			_, _ = g.Reload() // it logs and shows the outcome
		}
	}
}
