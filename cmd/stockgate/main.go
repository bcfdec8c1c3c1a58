// Stockgate is a flash-sale gateway: it stands in front of a shop and lets only the winners through.
//
// This package holds the commands, their flags and the signals. The work is in package gateway.
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/internal/version"
)

func main() {
	if err := newRootCommand().Execute(); err != nil {
		// No prefix: editors and CI read FILE:LINE:COLUMN at the start of a line.
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitStatus(err))
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "stockgate",
		Short:         "A flash-sale gateway: only the winners reach the shop",
		Version:       fmt.Sprintf("%s %s %s/%s", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("stockgate {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newDemoCommand(), newInitCommand(), newCheckCommand(), newExplainCommand(), newRehearseCommand(), newServeCommand(), newCtlCommand(), newAuditCommand(), newSchemaCommand(), newVersionCommand())
	return root
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "stockgate", cmd.Root().Version)
		},
	}
}

// needConfig gives cmd the flag -c, which is the only way to name its file.
func needConfig(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "config", "c", "", "the config `FILE`")
	cmd.DisableFlagsInUseLine = true
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case *path == "":
			return fmt.Errorf("no config file; name it with -c, as in: %s -c stockgate.yaml", cmd.CommandPath())
		case len(args) > 0:
			return fmt.Errorf("unexpected argument %q; %s takes only -c FILE", args[0], cmd.CommandPath())
		}
		return nil
	}
}
