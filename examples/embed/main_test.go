package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestTheExampleSellsOnlyToItsCountries(t *testing.T) {
	var orders atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { orders.Add(1) }))
	defer shop.Close()
	addr := testenv.FreeAddr(t)
	t.Setenv("LISTEN", addr)
	t.Setenv("SHOP", shop.URL)
	t.Setenv("LEDGER", "sqlite:"+filepath.Join(t.TempDir(), "ledger.db"))
	if err := run(t.Context(), []string{"check", "stockgate.yaml"}); err != nil {
		t.Fatal(err)
	}

	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, []string{"serve", "stockgate.yaml"}) }()
	defer func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}()
	order := func(country string) int {
		body := `{"sku": 1001, "address": {"country": "` + country + `"}}`
		response, err := http.Post("http://"+addr+"/api/orders", "application/json", strings.NewReader(body))
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	for end := time.Now().Add(30 * time.Second); order("US") != http.StatusForbidden; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("an order from US was never refused")
		}
	}
	status := order("FR")
	for end := time.Now().Add(30 * time.Second); status == http.StatusServiceUnavailable && time.Now().Before(end); status = order("FR") {
		time.Sleep(20 * time.Millisecond) // the ledger may be ready later than the listener
	}
	if status != http.StatusOK || orders.Load() != 1 {
		t.Errorf("an order from FR got %d, and the shop has %d orders; want 200 and 1", status, orders.Load())
	}
}
