package metrics

import "sync/atomic"

// Orders says what became of the orders that could have won.
type Orders struct {
	// Placed, Declined and Unknown are the shop's answers: yes, no, and nothing clear.
	Placed   uint64 `json:"placed"`
	Declined uint64 `json:"declined"`
	Unknown  uint64 `json:"unknown"`
	// Failed orders were not sent, because the shop, the ledger or a lookup could not be used. Shed orders are left out.
	Failed uint64 `json:"failed"`
}

// Plus returns the sums.
func (o Orders) Plus(p Orders) Orders {
	return Orders{o.Placed + p.Placed, o.Declined + p.Declined, o.Unknown + p.Unknown, o.Failed + p.Failed}
}

// Minus returns what was counted since an earlier reading.
func (o Orders) Minus(p Orders) Orders {
	return Orders{o.Placed - p.Placed, o.Declined - p.Declined, o.Unknown - p.Unknown, o.Failed - p.Failed}
}

// OrderCounts counts Orders.
type OrderCounts struct {
	Placed, Declined, Unknown, Failed atomic.Uint64
}

// Read takes a snapshot.
func (c *OrderCounts) Read() Orders {
	return Orders{c.Placed.Load(), c.Declined.Load(), c.Unknown.Load(), c.Failed.Load()}
}

func (o Orders) expose(s Scrape) {
	orders := s.Counter("orders_total", "Orders by result: placed, declined by the shop, unknown, or failed before they were sent.", "result")
	orders(float64(o.Placed), "placed")
	orders(float64(o.Declined), "declined")
	orders(float64(o.Unknown), "unknown")
	orders(float64(o.Failed), "failed")
}
