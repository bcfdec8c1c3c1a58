package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockgate/stockgate/internal/ctl"
)

// completionTimeout keeps the Tab key from hanging on a gateway that does not answer.
const completionTimeout = 3 * time.Second

// console holds what every ctl command shares. Its session is ready once a command runs.
type console struct {
	ctl.Session
	target ctl.Target
}

type ctlAction func(ctx context.Context, args []string) error

func newCtlCommand() *cobra.Command {
	c := new(console)
	root := c.command("ctl", "Watch and tune a running gateway", nil)
	root.Long = `Watch and tune a running gateway, through its admin API.

The address and the token come from the flags, else from -c FILE, else from STOCKGATE_ADMIN and
STOCKGATE_TOKEN. A change applies to every gateway and overrides the config file, until you set it to "file".

Exit status: 0 done; 1 refused; 2 the command is wrong; 3 no answer, or the ledger is down;
4 the token is missing, wrong or may not do this.`
	flags := root.PersistentFlags()
	flags.StringVar(&c.target.Address, "admin", "", "the admin `ADDRESS`, as HOST:PORT or a URL (default 127.0.0.1:9090)")
	flags.StringVar(&c.target.Token, "token", "", "the `TOKEN`; other users can see a flag, so prefer STOCKGATE_TOKEN")
	flags.StringVarP(&c.target.ConfigPath, "config", "c", "", "take the address and the token from this config `FILE`")
	flags.StringVar(&c.target.CAFile, "ca-file", "", "speak TLS, and trust the authorities in this PEM `FILE`")
	flags.BoolVar(&c.JSON, "json", false, "print the API's JSON instead of a table")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return ctl.Usagef("%v; see %s --help", err, cmd.CommandPath())
	})
	group := func(title string, commands []*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Gateways:", c.gatewayCommands())
	group("Sales:", c.saleCommands())
	group("Holds:", c.holdCommands())
	group("Traffic and overrides:", c.trafficCommands())
	return root
}

// command makes a command whose use line gives its arguments: NAME, [NAME] or [NAME...].
// Each of names completes one argument. With no action it only holds other commands.
func (c *console) command(use, short string, action ctlAction, names ...ctl.Names) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: checkArguments, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if action == nil {
				return cmd.Help()
			}
			if c.Client, err = c.target.Client(os.LookupEnv); err != nil {
				return err
			}
			c.In, c.Out, c.Err = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
			return action(cmd.Context(), args)
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) >= len(names) {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return c.complete(names[len(args)])(cmd, args, typed)
		},
	}
}

// plain is an action that takes no argument.
func plain(action func(context.Context) error) ctlAction {
	return func(ctx context.Context, _ []string) error { return action(ctx) }
}

// checkArguments also refuses an empty one: a shell variable that was not set must not select everything.
func checkArguments(cmd *cobra.Command, args []string) error {
	wanted := strings.Fields(cmd.Use)[1:]
	least := len(wanted) - strings.Count(cmd.Use, "[")
	switch {
	case len(args) > 0 && cmd.HasSubCommands():
		if meant := cmd.SuggestionsFor(args[0]); len(meant) > 0 {
			return ctl.Usagef("%s has no command %q; did you mean %s?", cmd.CommandPath(), args[0], strings.Join(meant, " or "))
		}
		return ctl.Usagef("%s has no command %q; see %[1]s --help", cmd.CommandPath(), args[0])
	case len(args) < least, len(args) > len(wanted) && !strings.Contains(cmd.Use, "..."):
		return ctl.Usagef("wrong number of arguments; write %s", cmd.UseLine())
	case slices.Contains(args, ""):
		return ctl.Usagef("an argument is empty; write %s", cmd.UseLine())
	}
	return nil
}

func (c *console) complete(names ctl.Names) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		client, err := c.target.Client(os.LookupEnv)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		found := slices.DeleteFunc(names(ctx, client, args), func(name string) bool { return !strings.HasPrefix(name, typed) })
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// textFlag adds a flag that is read with cmd.Flag, and completed by names if there are any.
func (c *console) textFlag(cmd *cobra.Command, name, usage string, names ctl.Names) {
	cmd.Flags().String(name, "", usage)
	completion := cobra.NoFileCompletions
	if names != nil {
		completion = c.complete(names)
	}
	_ = cmd.RegisterFlagCompletionFunc(name, completion) // fails only for a flag that is not there
}

// asks marks a command that asks before it acts.
func (c *console) asks(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&c.Yes, "yes", "y", false, "do not ask first")
	return cmd
}

func exitStatus(err error) int {
	if failure, ok := errors.AsType[*ctl.Failure](err); ok {
		return failure.Exit
	}
	return 1
}
