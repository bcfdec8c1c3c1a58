package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/orders/audit"
)

func newAuditCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "audit -c FILE",
		Short: "Replay the journal against the holds and the counts",
		Long: `Replay the ledger's journal against its holds and its counts, and repeat the draw of
each waiting room.

It only reads, from one snapshot, so it is safe in mid-sale. The exit status is 1 if anything
disagrees or the ledger cannot be read; standard error then names the first entry that disagrees.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, _, err := config.Load(path)
			if err != nil {
				return err
			}
			if cfg.Ledger == nil {
				return fmt.Errorf("%s has no ledger to audit; name the file that the gateways run with", path)
			}
			var limits []audit.BuyerLimit
			for _, name := range slices.Sorted(maps.Keys(cfg.Sales)) {
				if units := cfg.Sales[name].PerBuyerTotal; units > 0 {
					limits = append(limits, audit.BuyerLimit{Sale: name, Units: units})
				}
			}
			summary, err := audit.Run(cmd.Context(), cfg.Ledger.URL, limits...)
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), summary)
			return nil
		},
	}
	needConfig(cmd, &path)
	return cmd
}
