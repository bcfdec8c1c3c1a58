package demo

import (
	_ "embed"
	"net/http"
)

// The product page has an item and order ids of its own, so the printed commands still work after a purchase there.
const (
	pageSKU      = "1003"
	pageStock    = 5
	pageSeries   = "W"
	checkoutPath = "/api/checkout"
)

//go:embed product.html
var productPage []byte

func (s *shop) addProductPage(routes *http.ServeMux) {
	page := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(productPage) // fails only if the buyer has left
	}
	routes.HandleFunc("GET /{$}", page)
	routes.HandleFunc("GET "+linePath, page)
	routes.HandleFunc("GET /api/product", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, struct {
			SKU   string `json:"sku"`
			Left  int    `json:"left"`
			Total int    `json:"total"`
		}{pageSKU, s.unitsLeft(pageSKU), pageStock})
	})
	routes.HandleFunc("POST "+checkoutPath, s.placeOrder)
}
