package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/internal/rehearse"
)

func newRehearseCommand() *cobra.Command {
	var path, accounts, save string
	var asJSON bool
	options := rehearse.Options{Env: os.LookupEnv}
	cmd := &cobra.Command{
		Use:   "rehearse -c FILE [flags] CHECKOUT",
		Short: "Prove a config by replaying a recorded checkout against a copy of the shop",
		Long: `Replay one checkout as many new visitors, through the running gateway, and judge by the
shop's own count (orders.count). IT PLACES REAL ORDERS, so use a copy of the shop.

CHECKOUT is a HAR file or a script. Buy the sale item once in a browser, with Preserve log
on in the network tab, and save that as HAR. The exit status is 1 if any check fails.`,
		Example: `  stockgate rehearse -c sale.yaml --buyers 40 checkout.har
  stockgate rehearse -c sale.yaml --save checkout.yaml checkout.har`,
		RunE: func(cmd *cobra.Command, args []string) error {
			checkout, err := rehearse.Load(path, args[0], accounts)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("save") {
				return checkout.Save(save, cmd.ErrOrStderr())
			}
			options.In, options.Out, options.Err = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			if asJSON {
				options.Out = io.Discard
			}
			if stderr, err := os.Stderr.Stat(); err == nil && stderr.Mode()&os.ModeCharDevice != 0 {
				options.Progress = options.Err
			}
			// After Ctrl-C it still says which orders it has left.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			report, err := checkout.Rehearse(ctx, options)
			if err != nil {
				return errors.New(err.Error()) // the admin client's errors have the exit statuses of ctl
			}
			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				encoder.SetEscapeHTML(false)
				if err := encoder.Encode(report); err != nil {
					return err
				}
			}
			if !report.OK {
				return errors.New("the rehearsal failed")
			}
			return nil
		},
	}
	needConfig(cmd, &path)
	hasConfig := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("rehearse takes one HAR file or script, as in: stockgate rehearse -c sale.yaml checkout.har")
		}
		return hasConfig(cmd, nil)
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Buyers, "buyers", 40, "how many visitors try to buy")
	flags.StringVar(&accounts, "accounts", "", "a CSV `FILE` with an account for each visitor")
	flags.StringVar(&save, "save", "", "only write the steps to this new `FILE`, as a script")
	flags.BoolVar(&options.Cancel, "cancel", false, "also ask you to cancel an order, and wait for its unit")
	flags.StringVar(&options.URL, "url", "", "the gateway's `URL` (default: listen in the config)")
	flags.StringVar(&options.Admin, "admin", "", "the admin `ADDRESS` (default: admin.listen in the config)")
	flags.BoolVar(&asJSON, "json", false, "print only the result, as JSON")
	flags.BoolVarP(&options.Yes, "yes", "y", false, "do not ask first")
	return cmd
}
