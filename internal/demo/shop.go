package demo

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// The shop behaves like a small application server in front of a database.
const (
	shopWorkers = 64
	checkTime   = 5 * time.Millisecond  // reading the session and the stock
	orderTime   = 30 * time.Millisecond // on average, for pricing and writing the order
)

// store is the shop's database. Each method is one statement: safe alone, and no transaction joins two of them.
type store struct {
	mu        sync.Mutex
	inventory map[string]int // goes below zero when the shop oversells
	orders    map[string]*shopOrder
	issued    map[string]int // how many ids of each series
	requests  int
}

// totals are the shop's own counts.
type totals struct {
	Orders   int `json:"orders"`
	Oversold int `json:"oversold"`
	// Requests counts requests to order, whatever came of them.
	Requests int `json:"shop_requests"`
}

func (s *store) countRequest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
}

func (s *store) unitsLeft(sku string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inventory[sku]
}

func (s *store) insertOrder(series, sku string, quantity int) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inventory[sku] -= quantity
	if s.orders == nil {
		s.orders, s.issued = map[string]*shopOrder{}, map[string]int{}
	}
	s.issued[series]++
	id = series + strconv.Itoa(s.issued[series])
	s.orders[id] = &shopOrder{sku, quantity, statusNew}
	return id
}

func (s *store) totals() totals {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := totals{Orders: len(s.orders), Requests: s.requests}
	for _, left := range s.inventory {
		b.Oversold += max(0, -left)
	}
	return b
}

// placeOrder has the classic race: whoever checks before the last unit is deducted gets an order too.
func (s *shop) placeOrder(w http.ResponseWriter, r *http.Request) {
	s.countRequest()
	var line struct {
		SKU      string `json:"sku"`
		Quantity int    `json:"quantity"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4096)).Decode(&line); err != nil || line.Quantity < 1 {
		reply(w, http.StatusBadRequest, map[string]string{"error": "send JSON with a sku and a quantity from 1 up"})
		return
	}
	s.workers <- struct{}{}
	defer func() { <-s.workers }()

	time.Sleep(checkTime)
	if s.unitsLeft(line.SKU) < line.Quantity {
		reply(w, http.StatusConflict, map[string]string{"error": "out of stock"})
		return
	}
	time.Sleep(orderTime/2 + rand.N(orderTime))
	series := ""
	if r.URL.Path == checkoutPath {
		series = pageSeries
	}
	id := s.insertOrder(series, line.SKU, line.Quantity)
	reply(w, http.StatusCreated, map[string]string{"order_id": id})
}
