package stock

import (
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// countSent counts the shop's answer to an order. A publish to a broker is no answer, even if it fails.
func countSent(orders *metrics.OrderCounts, m *rules.Move) {
	switch {
	case m.Cause == rules.ShopSaidYes:
		orders.Placed.Add(1)
	case m.Cause == rules.ShopSaidNo, m.Cause == rules.PaymentFailed:
		orders.Declined.Add(1)
	case m.Cause == rules.NoClearAnswer && !m.Hold.Repeatable:
		orders.Unknown.Add(1)
	}
}

// countReported counts the first report on an order that a broker has.
func countReported(orders *metrics.OrderCounts, m *rules.Move, result rules.Result) {
	// A consumer may also have an order whose publish was never confirmed.
	unconfirmed := m.Hold.Repeatable && (m.Hold.State == rules.Unknown || m.Hold.State == rules.Queued)
	switch {
	case result != rules.Moved || !m.Hold.AwaitsReport() && !unconfirmed:
	case m.Cause == rules.ShopSaidYes, m.Cause == rules.Paid, m.Cause == rules.Closed:
		orders.Placed.Add(1)
	case m.Cause == rules.ShopSaidNo:
		orders.Declined.Add(1)
	}
}
