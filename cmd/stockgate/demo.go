package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/internal/demo"
)

func newDemoCommand() *cobra.Command {
	options := demo.Options{Race: true}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch a shop oversell without the gateway, and sell exactly with it",
		Long: `Starts a small shop that checks its stock and deducts it in two steps, sends a
crowd to it directly and then through the gateway, and prints both results.
Then scripts race people for the units, without a waiting room and with one.
Everything listens on 127.0.0.1, and is removed at the end.`,
		Example: "  stockgate demo --stock 10 --buyers 5000 --keep",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// The demo has a redis-server and a folder to clean up, also when its terminal or its pipe closes.
			signal.Ignore(syscall.SIGPIPE)
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			err := demo.Run(ctx, options, command.OutOrStdout())
			if err != nil && ctx.Err() != nil {
				return errors.New("the demo was interrupted")
			}
			return err
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.Stock, "stock", 100, "put `N` units on sale")
	flags.IntVar(&options.Buyers, "buyers", 20000, "send `N` buyers, who each order one unit")
	flags.StringVar(&options.Redis, "redis", "", "use the Redis at `URL` (default: start redis-server if it is on the PATH)")
	flags.BoolVar(&options.Keep, "keep", false, "leave the shop and the gateway up until Ctrl-C")
	flags.BoolVar(&options.JSON, "json", false, "print only the result, as JSON")
	return command
}
