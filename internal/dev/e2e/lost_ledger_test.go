package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (g *gateway) showsAlarmThatSays(kind, words string) {
	g.t.Helper()
	becomes(g.t, "the alarm "+kind+" says "+words, func() bool {
		return slices.ContainsFunc(g.status().Alarms, func(a struct{ Kind, Message string }) bool {
			return a.Kind == kind && strings.Contains(a.Message, words)
		})
	}, true)
}

func TestAGatewaySellsNothingFromALedgerThatIsGone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lose func(t *testing.T, path string)
		says string
	}{
		"the file is deleted": {func(t *testing.T, path string) { must(t, os.Remove(path)) }, "deleted or replaced"},
		"the file is replaced": {func(t *testing.T, path string) {
			must(t, os.Rename(path, path+".old"))
			must(t, os.WriteFile(path, nil, 0o600))
		}, "deleted or replaced"},
		"the tables are dropped": {func(t *testing.T, path string) {
			execSQL(t, "sqlite:"+path, "BEGIN IMMEDIATE; DROP TABLE stockgate_overrides; DROP TABLE stockgate_items; COMMIT")
		}, "before you restart"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, path := startShop(t), filepath.Join(t.TempDir(), "ledger.db")
			g := startGateway(t, s.upstream(), fmt.Sprintf(`ledger: {url: "sqlite:%s"}`, path), buyerByHeader, launch(3), orderRoutes)
			g.soonWins(buy("ana"))
			g.hasCounts("1001", counts{Total: 3, Available: 2, Sold: 1})
			c.lose(t, path)
			g.send(buy("bo")).isRefused("unavailable")
			g.showsAlarmThatSays("ledger_down", c.says)
			s.saw(1)
		})
	}
}
