package demo

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/stockgate/stockgate/internal/demo/drop"
)

// ANSI styles.
const (
	plain = ""
	bold  = "1"
	faint = "2"
	red   = "1;31"
	green = "1;32"
)

// screen prints the demo. Only a terminal gets colour and a moving bar.
type screen struct {
	out      io.Writer
	terminal bool
	colour   bool
}

func newScreen(out io.Writer) *screen {
	s := &screen{out: out}
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		info, err := file.Stat()
		s.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	s.colour = s.terminal && os.Getenv("NO_COLOR") == ""
	return s
}

func (s *screen) printf(format string, args ...any) { _, _ = fmt.Fprintf(s.out, format, args...) }

func (s *screen) paint(style, text string) string {
	if !s.colour || style == plain {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (s *screen) note(text string) { s.printf("%s\n", s.paint(faint, text)) }

func (s *screen) introduce(r Report) {
	s.printf("\n%s\n", s.paint(bold, fmt.Sprintf("A flash sale: %s, %s, %d at a time.",
		counted(r.Stock, "unit"), counted(r.Buyers, "buyer"), r.Connections)))
	s.printf("The shop has %d workers. Each checks the stock (%v), then writes the order\nand deducts (about %v), with no lock between the two.\n\n",
		shopWorkers, checkTime, orderTime)
}

func (s *screen) progress(label string, done, total int) {
	if s.terminal {
		const width = 24
		full := width * done / total
		s.printf("\r  %-21s %s%s %s\x1b[K", label, strings.Repeat("█", full), strings.Repeat("░", width-full), commas(done))
	}
}

// endProgress replaces the bar with a line that stays; e is empty if the crowd was interrupted.
func (s *screen) endProgress(label string, e crowdResult) {
	if s.terminal {
		s.printf("\r\x1b[K")
	}
	if len(e.waits) > 0 {
		s.printf("  %-21s %s in %s\n", label, counted(len(e.waits), "buyer"), duration(milliseconds(e.took)))
	}
}

func (s *screen) conclude(r Report, redisConfigured bool) {
	s.printf("\n")
	s.table(r.Direct, r.Gated)
	s.printf("\n")
	if failure := cmp.Or(r.Gated.Failure, r.Direct.Failure); failure != "" {
		s.printf("One of the errors: %s\n", failure)
	}
	if r.Buyers <= r.Stock {
		s.printf("Overselling needs a bigger crowd to show: give more --buyers than --stock.\n")
	}
	switch {
	case r.Mode == modeRedis:
		s.printf("Mode: Redis pre-deduction in front of a SQLite ledger.\n")
	case r.Mode == modeMixed:
		s.printf("Mode: Redis for part of the sale, and DB-lock on the SQLite ledger while Redis did not answer.\n")
	case redisConfigured:
		s.printf("Mode: DB-lock on a SQLite ledger, because Redis did not answer.\n")
	default:
		s.printf("Mode: DB-lock on a SQLite ledger, with no Redis.\n")
	}
	s.printf("%s reached the ledger. The first three rows are the shop's own counts.\n", counted(r.LedgerClaims, "claim"))
}

func (s *screen) introduceRace(p drop.Plan) {
	s.printf("\n%s\n", s.paint(bold, fmt.Sprintf("Scripts against people: %s, %s, %s among them.",
		counted(p.Units, "unit"), counted(p.Visitors, "visitor"), counted(p.Scripts, "script"))))
	s.printf("A checkout is %d requests, and a script is %d times as fast as a person.\nBoth sales go through Stockgate.\n\n", drop.Steps, drop.ScriptSpeed)
}

func (s *screen) printNextSteps(k *Kept, nextOrder int) {
	s.printf("\n%s\n", s.paint(bold, "Still running; Ctrl-C stops everything."))
	s.printf("  Shop     %s\n  Gateway  %s\n  Admin    %s\n  Token    %s\n", k.Shop, k.Gateway, k.Admin, k.Token)
	s.printf("\nWatch the sale on the dashboard: %s\n", s.paint(bold, k.Dashboard))
	s.printf("Stand in a waiting room's line, behind a dozen made-up visitors: %s\n", s.paint(bold, k.Line))
	s.printf("Open %s in a browser to buy through the captcha. Or, from a terminal:\n", s.paint(bold, k.Gateway+"/"))
	try := func(what, command string) { s.printf("\n%s\n%s\n", s.paint(faint, "# "+what), command) }
	buy := func(buyer, sku string) string {
		return fmt.Sprintf("curl -i %s%s -H '%s: %s' -H 'Content-Type: application/json' -d '%s'",
			k.Gateway, orderPath, buyerHeader, buyer, orderBody(sku))
	}
	tell := func(order int, action string) string {
		return fmt.Sprintf("curl -X POST %s%s/%d/%s", k.Shop, orderPath, order, action)
	}
	admin := func(path string) string {
		return fmt.Sprintf("curl -H 'Authorization: Bearer %s' '%s/api/v1/%s'", k.Token, k.Admin, path)
	}
	hold := func(buyer string) string { return admin("holds?sale=" + k.Sale + "&buyer=" + buyer) }
	try(fmt.Sprintf("Win the one unit that the crowd left alone, as order %d. Your hold is unpaid", nextOrder), buy("you", spareSKU)+"\n"+hold("you"))
	try("A friend is too late", buy("friend", spareSKU))
	try("Cancel at the shop. The gateway notices within seconds, and your hold is released", tell(nextOrder, "cancel")+"\n"+hold("you"))
	try("Now the unit sells again", buy("friend", spareSKU))
	try("Your friend pays, and that hold goes from unpaid to sold", tell(nextOrder+1, "pay")+"\n"+hold("friend"))
	try("The sale, as the ledger has it", admin("sales/"+k.Sale))
	try("The shop's own counts", "curl "+k.Shop+"/api/books")
	s.printf("\n%s\n", s.paint(bold, "To put your own gateway in front of this shop, as the guide does:"))
	s.printf("export SHOP_URL=%s\n", k.Shop)
	s.printf("Sell item %s, which has %s in stock. The crowd has bought item %s.\n", pageSKU, counted(pageStock, "unit"), crowdSKU)
}

func commas(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return commas(n) + " " + noun
}

func duration(ms float64) string {
	if ms >= 1000 {
		return fmt.Sprintf("%.2f s", ms/1000)
	}
	return fmt.Sprintf("%.1f ms", ms)
}
