package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	wallToken   = "e2e-wall-token-0123456789abcdef"
	onCallToken = "e2e-on-call-token-0123456789abcdef"
)

// operator runs stockgate ctl against one gateway, with the address and the token in the environment.
type operator struct {
	*gateway
	token, types string
}

// ctl splits the line at spaces, checks the exit status, and looks for each text with runs of spaces made one.
func (o operator) ctl(line string, code int, texts ...string) string {
	o.t.Helper()
	var stdout strings.Builder
	cmd := command(o.t, o.dir, strings.Split(line, " ")...)
	cmd.Env = append(cmd.Env, "STOCKGATE_ADMIN="+o.adminAddr, "STOCKGATE_TOKEN="+o.token)
	cmd.Stdin, cmd.Stdout = strings.NewReader(o.types), &stdout
	process := startWatched(o.t, cmd)
	got := process.Wait()
	shown := stdout.String() + process.Output()
	if got != code {
		o.t.Fatalf("%s: exit %d, want %d:\n%s", line, got, code, shown)
	}
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(shown), " "), text) {
			o.t.Errorf("%s does not show %q:\n%s", line, text, shown)
		}
	}
	return stdout.String()
}

func (g *gateway) editFile(old, replacement string) {
	g.t.Helper()
	path := filepath.Join(g.dir, "gateway.yaml")
	text, err := os.ReadFile(path)
	must(g.t, err)
	must(g.t, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
}

func TestAnOperatorRunsASaleWithCtl(t *testing.T) {
	t.Parallel()
	routes := strings.Replace(orderRoutes, "[stock_check,", `[{limit: "per/buyer"}, stock_check,`, 1)
	g, s := openSale(t, launch(2, "per_buyer: 1", "orders: {}"), `limits: {"per/buyer": {by: buyer, rate: 100/s}}`, routes)
	g.editFile("token: "+adminToken, "token: "+adminToken+
		", tokens: [{name: wall, role: read, token: "+wallToken+"}, {name: on-call, role: operate, token: "+onCallToken+"}]")
	o := operator{gateway: g, token: onCallToken}
	o.ctl("ctl reload -c gateway.yaml", 0, "Reloaded.")
	o.ctl("ctl whoami", 0, "on-call operate")

	sellAndSettle(o, s)
	turnTheDials(o)
	endTheRehearsal(o)

	o.ctl("ctl stats", 0, "sold_out 1", "FUNNEL")
	o.ctl("ctl gateways", 0, "db_lock", " yes")
	o.ctl("ctl metrics", 0, "stockgate_ledger_up 1")
	o.ctl("ctl openapi", 0, "openapi: 3.")
	o.ctl("ctl profile heap -c gateway.yaml", 0, "\x1f\x8b")
	o.ctl("__complete ctl pause ", 0, "launch :4")
	o.ctl("__complete ctl total launch 1", 0, "1001 :4")
	o.ctl("__complete ctl limits ban p", 0, "per/buyer :4")
	o.ctl("ctl puase launch", 2, "did you mean pause")
	o.ctl("ctl holds --buyer=", 2, "--buyer is empty")

	wall := operator{gateway: g, token: wallToken}
	wall.ctl("ctl pause launch", 4, `"wall" has the role read`)
	g.editFile("rate:", "rote:")
	o.ctl("ctl reload -c gateway.yaml", 1, `unknown key "rote"`)
	wall.ctl("ctl status", 0, "db_lock up", `unknown key "rote"`, s.url+" yes")
	g.editFile("rote:", "rate:")
	g.editFile(wallToken, wallToken+"-2")
	o.ctl("ctl reload", 0)
	wall.ctl("ctl status", 4, "does not know this token")
	g.stop()
	o.ctl("ctl status", 3, "is the gateway running?")
}

func sellAndSettle(o operator, s *shop) {
	o.send(buy("=ana/1")).wins()
	o.send(buy("bo")).wins()
	o.send(buy("cy")).isRefused("sold_out")
	o.hasHold("=ana/1", "unpaid")
	o.hasHold("bo", "unpaid")
	ana, bo := o.holds("")[0], o.holds("")[1]
	o.ctl("ctl paid launch "+ana.OrderID, 0, ana.ID+" launch sold")
	o.ctl("ctl closed launch "+bo.OrderID, 0, bo.ID+" launch released")
	o.ctl("ctl total launch 1001 0", 1)
	o.ctl("ctl total launch 1001 5", 0, "launch 1001 5 4 0 1")

	s.answers(badGateway)
	for _, buyer := range []string{"cy", "di", "ed"} {
		o.send(buy(buyer))
		o.hasHold(buyer, "unknown")
	}
	s.answers(yes)
	cy := o.holds("buyer=cy")[0].ID
	equal(o.t, "the lines of unknown holds", strings.Count(o.ctl("ctl holds --state unknown", 0, "cy - 1001*1"), "\n"), 4)
	o.ctl("ctl sell "+cy+" --order-id A7", 0, "cy A7")
	o.ctl("ctl sell "+cy+" none", 1, cy+" sold", "1 of 2 holds")
	o.ctl("ctl release --sale launch --state unknown", 1, "nothing was changed")
	o.ctl("ctl release --sale launch --state unknown --yes", 0, "released")
	o.hasCounts("1001", counts{Total: 5, Available: 3, Sold: 2})
	o.ctl("ctl holds --sale launch --state sold --csv", 0, ",'=ana/1,", ",A7,")
	o.ctl("ctl holds --json "+cy, 0, `"order_id": "A7"`)
	o.ctl("ctl journal launch --buyer cy", 0, "unknown sold", "on-call")
}

func turnTheDials(o operator) {
	o.ctl("ctl limits set per/buyer --rate 200/s --burst 300", 0, "200/s 300", "rate,burst")
	o.ctl("ctl limits ban per/buyer x/../y", 0, "x/../y banned")
	o.send(buy("x/../y")).isRefused("denied")
	o.ctl("ctl limits unban per/buyer x/../y", 0, "no no 0 0")
	o.ctl("ctl limits exempt per/buyer vip", 0, "vip exempt")
	o.ctl("ctl limits unexempt per/buyer vip", 0, "no no 0 0")
	o.ctl("ctl upstream shop --max-in-flight 7", 0, "shop 7")
	o.ctl("ctl route shadow order on", 0, "order shop yes")
	o.ctl("ctl route shadow order file", 0, "order shop no")
	o.ctl("ctl mode db_lock", 0, "db_lock yes")
	o.ctl("ctl per-buyer launch 2", 0, "launch open - - 2")
	o.ctl("ctl window launch --starts +1h", 0, "launch not_started")
	o.send(buy("flo")).isRefused("not_started")
	o.ctl("ctl overrides", 0, "limit per/buyer rate 200/s 100/s on-call")
	o.ctl("ctl overrides clear limit per/buyer rate", 0, "Cleared.")
	o.ctl("ctl limits", 0, "100/s 300")
	o.ctl("ctl overrides clear --all --yes", 0, "in force: 0")
	o.ctl("ctl overrides history", 0, "on-call upstream shop max_in_flight 7", "max_in_flight (cleared)")
}

func endTheRehearsal(o operator) {
	o.ctl("ctl reset launch", 1, "not paused")
	o.ctl("ctl pause launch", 0, "launch paused")
	o.types = "no\n"
	o.ctl("ctl reset launch", 1, "2 units sold", "nothing was changed")
	o.ctl("ctl erase =ana/1 --yes", 4, "admin.token")
	o.types = "yes\n"
	o.ctl("ctl erase =ana/1 -c gateway.yaml", 0, "Holds erased: 1.")
	o.ctl("ctl reset launch", 0, "Holds released: 2.")
	o.ctl("ctl resume launch", 0)
	o.ctl("ctl sales", 0, "launch open", "launch 1001 5 5 0 0")
}
