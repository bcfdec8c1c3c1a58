package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestAFleetOnADatabaseServer(t *testing.T) {
	t.Parallel()
	for _, kind := range testenv.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := kind.Start(t)
			t.Run("a wrong password stops the start", func(t *testing.T) { wrongLedgerPassword(t, server.NewDatabase(t)) })
			t.Run("gateways that start together share the stock", func(t *testing.T) { startTogether(t, server.NewDatabase(t)) })
			// Not a subtest, because the server that it starts again belongs to this one.
			outlastLedgerOutages(t, server)
		})
	}
}

// configuredOn is a gateway with its file, not yet started.
func configuredOn(t *testing.T, ledgerURL string, s *shop, total int) *gateway {
	t.Helper()
	g := &gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()}
	g.configure(fmt.Sprintf("ledger: {url: %q}", ledgerURL), s.upstream(), buyerByHeader, launch(total), orderRoutes)
	return g
}

func (g *gateway) seesLedgerUp(up bool) {
	g.t.Helper()
	becomes(g.t, "whether the ledger is up", func() bool { return g.status().Ledger.Up }, up)
}

func wrongLedgerPassword(t *testing.T, ledgerURL string) {
	const password = "not-the-s3cret"
	u, err := url.Parse(ledgerURL)
	must(t, err)
	u.User = url.UserPassword(u.User.Username(), password)
	got := run(t, configuredOn(t, u.String(), startShop(t), 1).dir, "serve", "-c", "gateway.yaml")
	said := got.stdout + got.stderr
	if got.code == 0 || !strings.Contains(said, "password") || !strings.Contains(said, "check ledger.url") || strings.Contains(said, password) {
		t.Errorf("serve ended with code %d and said:\n%s", got.code, said)
	}
}

func startTogether(t *testing.T, ledgerURL string) {
	s := startShop(t)
	fleet := []*gateway{configuredOn(t, ledgerURL, s, 20), configuredOn(t, ledgerURL, s, 20), configuredOn(t, ledgerURL, s, 20)}
	for _, g := range fleet {
		g.launch(command(t, g.dir, "serve", "-c", "gateway.yaml"))
	}
	for _, g := range fleet {
		g.awaitStart()
		g.seesLedgerUp(true)
		equal(t, "the ledger's id", g.status().Ledger.ID, fleet[0].status().Ledger.ID)
	}

	// The shop keeps the first order waiting until the rest is sold, and then declines it.
	decline := make(chan struct{})
	s.answers(firstIsDeclined(t, decline))
	ana := fleet[0].begin(buy("ana"))
	s.awaits(1)
	equal(t, "winners", buyers("crowd", 200, 12).rush(fleet...)[won], 19)
	fleet[2].send(buy("bo")).isRefused("sold_out")
	close(decline)
	ana().hasStatus(402)
	fleet[2].soonWins(buy("bo"))

	s.saw(21)
	fleet[1].hasCounts("1001", counts{Total: 20, Sold: 20})
	fleet[1].agreesWith(s)
}

func firstIsDeclined(t *testing.T, when <-chan struct{}) answer {
	return func(w http.ResponseWriter, v visit) {
		if v.number > 1 {
			yes(w, v)
			return
		}
		select {
		case <-when:
		case <-t.Context().Done():
		}
		no(w, v)
	}
}

func outlastLedgerOutages(t *testing.T, server *testenv.Database) {
	ledgerURL, s := server.NewDatabase(t), startShop(t)
	first := configuredOn(t, ledgerURL, s, 10)
	first.start()
	first.soonWins(buy("ana"))
	sold := 1
	for _, outage := range []struct {
		name       string
		begin, end func()
	}{{"crashed", server.Crash, server.Start}, {"frozen", server.Freeze, server.Thaw}} {
		first.hasCounts("1001", counts{Total: 10, Available: 10 - sold, Sold: sold})
		outage.begin()
		caught := first.begin(buy("caught-" + outage.name))
		late := configuredOn(t, ledgerURL, s, 10)
		late.start()
		caught().isRefused("unavailable")
		visits := len(s.visits())
		for _, g := range []*gateway{first, late} {
			g.seesLedgerUp(false)
			g.send(buy("bo")).isRefused("unavailable")
			g.send(get("/catalogue")).passes()
			exchange(t, g.adminAddr, get("/healthz")).hasStatus(200)
			exchange(t, g.adminAddr, get("/readyz")).hasStatus(200)
		}
		s.saw(visits + 2)

		outage.end()
		first.soonWins(buy("first-" + outage.name))
		late.soonWins(buy("late-" + outage.name))
		late.stop()
		sold += 2
	}
	first.hasCounts("1001", counts{Total: 10, Available: 10 - sold, Sold: sold})
	s.saw(sold + 4)
}
