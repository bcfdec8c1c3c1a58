package demo

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/gateway"
	"github.com/stockgate/stockgate/internal/rehearse"
)

// Chromium's network tab saved the recording, from which the page's own text was removed.
func TestTheManualsRehearsalPassesOnTheShop(t *testing.T) {
	s, err := openShop(map[string]int{pageSKU: pageStock})
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	page, err := os.ReadFile("../../docs/start/rehearse.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(page), "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	text = strings.NewReplacer("${SHOP_URL}", s.url, "${ADMIN_TOKEN}", strings.Repeat("t", 32),
		"admin: {", "listen: 127.0.0.1:0\nlog: {level: error}\nadmin: {listen: \"127.0.0.1:0\", ").Replace(text)
	path := filepath.Join(t.TempDir(), "sale.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	g, err := gateway.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- g.Run(ctx) }()
	select {
	case <-g.Ready():
	case err := <-ended:
		t.Fatal(err)
	}
	defer func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()

	checkout, err := rehearse.Load(path, "testdata/checkout.har", "")
	if err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	report, err := checkout.Rehearse(ctx, rehearse.Options{
		Buyers: 10, URL: g.Addr(), Admin: g.AdminAddr(), Env: os.LookupEnv, In: strings.NewReader("yes\n"), Out: &printed, Err: &printed, Patience: 2 * time.Second,
	})
	if err != nil || !report.OK || len(report.Orders) != 4 || s.totals().Orders != 4 {
		t.Errorf("%v; the shop has %d orders:\n%s", err, s.totals().Orders, &printed)
	}
}
