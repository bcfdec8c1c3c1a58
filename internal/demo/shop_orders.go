package demo

import "net/http"

// An order's statuses.
const (
	statusNew       = "new"
	statusPaid      = "paid"
	statusCancelled = "cancelled"
)

// shopOrder is a row of the shop's orders.
type shopOrder struct {
	sku      string
	quantity int
	status   string
}

// advance moves a new order to a status, and gives the status that the order then has, or "" if there is none.
func (s *store) advance(id, to string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.orders[id]
	if o == nil {
		return ""
	}
	if o.status == statusNew {
		o.status = to
		if to == statusCancelled {
			s.inventory[o.sku] += o.quantity
		}
	}
	return o.status
}

// unitsOrdered is what a gateway's orders.count asks for.
func (s *store) unitsOrdered(sku string) (units int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orders {
		if o.sku == sku && o.status != statusCancelled {
			units += o.quantity
		}
	}
	return units
}

// orderHandler moves an order to a status. With statusNew it only shows the order.
func (s *shop) orderHandler(to string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id := r.PathValue("id")
		switch status := s.advance(id, to); {
		case status == "":
			reply(w, http.StatusNotFound, map[string]string{"error": "no such order"})
		case status != to && to != statusNew:
			reply(w, http.StatusConflict, map[string]string{"error": "the order is already " + status})
		default:
			reply(w, http.StatusOK, map[string]string{"order_id": id, "status": status})
		}
	}
}
