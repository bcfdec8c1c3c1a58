package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"testing"
)

// stormOrders is how the storm's gateways follow the office.
const (
	stormLookups = `
lookups:
  order:   {upstream: office, get: "/orders/{order_id}"}
  placed:  {upstream: office, get: "/holds/{hold_id}"}
  ordered: {upstream: office, get: "/units/{sku}"}`

	stormOrders = `orders: {status: "lookup:order.state", unpaid: new, paid: paid, closed: [cancelled, expired], not_placed: missing,
  find: "lookup:placed.id", count: "lookup:ordered.units", every: 200ms, grace: 1s, follow_for: 1s,
  pay_within: 500ms, on_expiry: cancel, cancel: {upstream: office, post: "/orders/{order_id}/cancel"}}`
)

// office is what becomes of the shop's orders. An order pays or closes only as a gateway asks about it,
// which is the last moment that could justify what the gateway does next, and so the hardest on it.
type office struct {
	shop *shop
	url  string

	mu     sync.Mutex
	orders map[int]fate
	// lastFickle is the last order that may go unpaid, or 0 while any may.
	lastFickle int
}

// fate is an order's life so far. Its state is empty while it is new.
type fate struct {
	state string
	looks int
	// closedAfter is how many orders the shop had seen when this one closed.
	closedAfter int
}

func openOffice(t *testing.T, s *shop) *office {
	t.Helper()
	o := &office{shop: s, orders: map[int]fate{}}
	calls := http.NewServeMux()
	calls.HandleFunc("GET /orders/{id}", o.about(o.look))
	calls.HandleFunc("POST /orders/{id}/cancel", o.about(func(_ int, f *fate) { f.state = "expired" }))
	calls.HandleFunc("GET /holds/{id}", o.find)
	calls.HandleFunc("GET /units/{sku}", o.count)
	o.url = serve(t, calls.ServeHTTP)
	return o
}

// about lets change act on an order that is still new, and answers with its state.
func (o *office) about(change func(number int, f *fate)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		o.mu.Lock()
		defer o.mu.Unlock()
		visits := o.shop.visits()
		number, _ := strconv.Atoi(r.PathValue("id"))
		if number < 1 || number > len(visits) || !isPlaced(visits[number-1]) {
			http.NotFound(w, r)
			return
		}
		f := o.orders[number]
		if f.state == "" && (r.Method == http.MethodGet || o.fickle(number)) {
			if change(number, &f); f.state != "" && f.state != "paid" {
				f.closedAfter = len(visits)
			}
			o.orders[number] = f
		}
		if f.state == "" {
			f.state = "new"
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"state": f.state})
	}
}

func (o *office) fickle(number int) bool { return o.lastFickle == 0 || number <= o.lastFickle }

func (o *office) look(number int, f *fate) {
	f.looks++
	switch kind := number % 8; {
	case !o.fickle(number) || kind > 2:
		f.state = "paid"
	case kind == 0:
		f.state = "cancelled"
	case kind == 1 && f.looks >= 3: // about when it expires
		f.state = "paid"
	}
}

func (o *office) find(w http.ResponseWriter, r *http.Request) {
	for _, v := range o.shop.visits() {
		if v.hold == r.PathValue("id") && isPlaced(v) {
			_ = json.NewEncoder(w).Encode(map[string]int{"id": v.number})
			return
		}
	}
	http.NotFound(w, r)
}

func (o *office) count(w http.ResponseWriter, r *http.Request) {
	units, all := 0, o.record()
	for _, v := range all.liveAt(len(all.visits) + 1) {
		for _, l := range v.lines {
			if l.SKU == r.PathValue("sku") {
				units += l.Quantity
			}
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]int{"units": units})
}

// everyonePays holds for the orders to come, so that the sale can end.
func (o *office) everyonePays() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastFickle = len(o.shop.visits())
}

// record is all that the shop knows at one moment.
type record struct {
	visits []visit
	fates  map[int]fate
}

func (o *office) record() record {
	o.mu.Lock()
	defer o.mu.Unlock()
	return record{o.shop.visits(), maps.Clone(o.orders)}
}

// liveAt lists the orders that were live just as the nth arrived, itself included.
func (r record) liveAt(n int) (live []visit) {
	for _, v := range r.visits[:min(n, len(r.visits))] {
		if closed := r.fates[v.number].closedAfter; isPlaced(v) && (closed == 0 || closed >= n) {
			live = append(live, v)
		}
	}
	return live
}
