package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestTheManualNamesEveryCommandAndFlag(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	code := strings.Join(regexp.MustCompile("`[^`\n]+`").FindAllString(string(page), -1), "")
	flag := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)
	var walk func(cmd *cobra.Command)
	walk = func(cmd *cobra.Command) {
		names := []string{cmd.Name()}
		for _, usage := range flag.FindAllStringSubmatch(cmd.LocalFlags().FlagUsages(), -1) {
			names = append(names, usage[1])
		}
		for _, name := range names {
			if !regexp.MustCompile(`[^\w-]` + name + `[^\w-]`).MatchString(code) {
				t.Errorf("docs/reference/commands.md lacks %s, of %s", name, cmd.CommandPath())
			}
		}
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk(newRootCommand())
}
