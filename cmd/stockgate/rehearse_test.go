package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/gateway"
	"github.com/stockgate/stockgate/internal/rehearse"
)

func TestAFailedRehearsalPrintsOnlyJSONAndExitsWith1(t *testing.T) {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/count" {
			w.WriteHeader(http.StatusTeapot)
		}
		fmt.Fprint(w, `{"units":0}`)
	}))
	defer shop.Close()
	folder := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	config := write("sale.yaml", `
listen: 127.0.0.1:0
admin: {listen: "127.0.0.1:0", token: 0123456789abcdef0123456789abcdef}
ledger: {url: "sqlite:ledger.db"}
log: {level: error}
upstreams: {shop: {servers: ["`+shop.URL+`"]}}
lookups: {ordered: {upstream: shop, get: "/count?sku={sku}"}}
sales: {launch: {items: {"1": {total: 3}}, orders: {count: "lookup:ordered.units"}}}
routes: [{upstream: shop, order: {sale: launch, sku: "query:sku", outcome: http_status, order_id: "json:id"}, filters: [stock]}]
`)
	g, err := gateway.Load(config)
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

	var out strings.Builder
	run := func(flag string) error {
		root := newRootCommand()
		root.SetOut(&out)
		root.SetErr(io.Discard)
		root.SetArgs([]string{"rehearse", "-c", config, "--url", g.Addr(), "--admin", g.AdminAddr(), flag, "-y", write("s.yaml", `steps: [{request: "POST /?sku=1", order: true}]`)})
		return root.Execute()
	}
	if err := run("--save="); err == nil || out.Len() > 0 {
		t.Fatalf("--save without a name began a rehearsal: %v:\n%s", err, &out)
	}
	err = run("--json")
	var report rehearse.Report
	if json.Unmarshal([]byte(out.String()), &report) != nil || err == nil || exitStatus(err) != 1 || report.OK || !strings.Contains(report.Checks[0].Faults[0].Problem, "418") {
		t.Errorf("%v:\n%s", err, &out)
	}
}
