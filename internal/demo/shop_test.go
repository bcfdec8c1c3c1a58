package demo

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

func newTestShop(units int) *shop {
	return &shop{store: store{inventory: map[string]int{crowdSKU: units}}, workers: make(chan struct{}, shopWorkers)}
}

func post(s *shop, body string) int {
	recorder := httptest.NewRecorder()
	s.placeOrder(recorder, httptest.NewRequest(http.MethodPost, orderPath, strings.NewReader(body)))
	return recorder.Code
}

func wantBooks(t *testing.T, got, want totals) {
	t.Helper()
	if got != want {
		t.Errorf("the shop counted %+v, want %+v", got, want)
	}
}

func TestTheShopIsRightWhenBuyersComeInTurn(t *testing.T) {
	s := newTestShop(2)
	for i, want := range []int{http.StatusCreated, http.StatusCreated, http.StatusConflict} {
		if got := post(s, orderBody(crowdSKU)); got != want {
			t.Errorf("buyer %d got %d, want %d", i, got, want)
		}
	}
	wantBooks(t, s.totals(), totals{Orders: 2, Requests: 3})
}

func TestTheShopOversellsWhenBuyersComeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newTestShop(2)
		var buyers sync.WaitGroup
		for range 10 {
			buyers.Go(func() { post(s, orderBody(crowdSKU)) })
		}
		buyers.Wait()
		wantBooks(t, s.totals(), totals{Orders: 10, Oversold: 8, Requests: 10})
	})
}

func TestTheShopRefusesABadOrder(t *testing.T) {
	s := newTestShop(2)
	for _, body := range []string{"", `{"sku":"1001"}`, `{"sku":"1001","quantity":-1}`} {
		if got := post(s, body); got != http.StatusBadRequest {
			t.Errorf("%q got %d", body, got)
		}
	}
	wantBooks(t, s.totals(), totals{Requests: 3})
}
