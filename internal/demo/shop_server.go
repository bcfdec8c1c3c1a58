package demo

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"
)

const orderPath = "/api/orders"

// shop knows nothing of the gateway, like the shops that it stands for.
type shop struct {
	store
	url     string
	workers chan struct{}
	server  *http.Server
}

// openShop serves a shop on a free loopback port. It takes over inventory, the units of each SKU.
func openShop(inventory map[string]int) (*shop, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the demo shop cannot listen: %w", err)
	}
	s := &shop{
		store:   store{inventory: inventory},
		url:     "http://" + listener.Addr().String(),
		workers: make(chan struct{}, shopWorkers),
	}

	routes := http.NewServeMux()
	routes.HandleFunc("POST "+orderPath, s.placeOrder)
	routes.HandleFunc("GET "+orderPath+"/{id}", s.orderHandler(statusNew))
	routes.HandleFunc("POST "+orderPath+"/{id}/pay", s.orderHandler(statusPaid))
	routes.HandleFunc("POST "+orderPath+"/{id}/cancel", s.orderHandler(statusCancelled))
	routes.HandleFunc("GET /api/books", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, s.totals()) })
	routes.HandleFunc("GET /api/ordered/{sku}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, map[string]int{"units": s.unitsOrdered(r.PathValue("sku"))})
	})
	s.addProductPage(routes)
	s.server = &http.Server{Handler: routes, ReadTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }() // a shop that stops early shows as failed requests
	return s, nil
}

func (s *shop) close() { _ = s.server.Close() }

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the buyer has left
}
