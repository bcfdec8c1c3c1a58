package rules

import "time"

// Cause says why a hold or a total changed. Causes are stored, so they never change their spelling.
type Cause string

// The causes.
const (
	ByFile   Cause = "file"
	ByLookup Cause = "lookup"
	Claimed  Cause = "claimed"
	// ForPayment starts the hold of an order that had none when it was to be paid.
	ForPayment Cause = "payment"
	// PaymentFailed releases such a hold if the shop refused the payment. Its order may still be open.
	PaymentFailed Cause = "payment_failed"
	// Dispatched gives a queued order its sender.
	Dispatched Cause = "dispatched"
	// Published means that a broker has the order.
	Published Cause = "published"
	// WaitedTooLong and Unreadable release a queued order that was never sent.
	WaitedTooLong Cause = "waited_too_long"
	Unreadable    Cause = "unreadable"
	// ShopSaidYes, ShopSaidNo, NeverSent and NoClearAnswer are what the sender reports.
	ShopSaidYes   Cause = "shop_said_yes"
	ShopSaidNo    Cause = "shop_said_no"
	NeverSent     Cause = "never_sent"
	NoClearAnswer Cause = "no_clear_answer"
	// CommitLost releases a hold whose gateway never learned that it was granted.
	CommitLost Cause = "commit_lost"
	// LedgerRestored marks a hold that a restore put back in its queue after its order had been sent.
	LedgerRestored Cause = "ledger_restored"
	// SenderGone marks a hold that its gateway did not settle in time.
	SenderGone Cause = "sender_gone"
	// DuplicateOrder marks a hold that was answered with the order id of another live hold.
	DuplicateOrder Cause = "duplicate_order"
	// SecondOrder starts the hold of an order that the shop made under another order's hold.
	SecondOrder Cause = "second_order"
	// ByStatus follows the order's status. Paid and Closed come from that, or from the shop's own call.
	ByStatus Cause = "order_status"
	Paid     Cause = "paid"
	Closed   Cause = "closed"
	// Found gives an unknown hold the order that a search of the shop's orders has found.
	Found Cause = "found"
	// NotPlaced releases a hold whose order the shop still did not have when the grace was over.
	NotPlaced Cause = "not_placed"
	// Expired releases a hold that was not paid in time. Its order may still be open.
	Expired Cause = "expired"
	// UnitsFreed gives an oversold hold units that came free.
	UnitsFreed Cause = "units_freed"
	// ByOperator sets a total, or settles a hold by hand. OperatorUnpaid and OperatorPaid release a hold whose order was
	// known to be unpaid or paid. If the shop reports that status again, the hold stays released.
	ByOperator     Cause = "operator"
	OperatorUnpaid Cause = "operator_unpaid"
	OperatorPaid   Cause = "operator_paid"
)

// Entry is one change to one item. Replaying an item's entries gives its counts.
type Entry struct {
	Sale string    `json:"sale"`
	SKU  string    `json:"sku"`
	Seq  int64     `json:"seq"`
	At   time.Time `json:"at"`
	// HoldID is empty for a change of total.
	HoldID  string `json:"hold_id"`
	Buyer   string `json:"buyer"`
	OrderID string `json:"order_id"`
	// From is empty for a new hold.
	From     State `json:"from"`
	To       State `json:"to"`
	Quantity int   `json:"quantity"`
	Cause    Cause `json:"cause"`
	// Actor names the admin token behind the change, if there was one.
	Actor  string `json:"actor"`
	Before Counts `json:"before"`
	After  Counts `json:"after"`
}

// Item is the item that the entry changed.
func (e *Entry) Item() ItemID { return ItemID{e.Sale, e.SKU} }

// UnitsTaken is the units that the entry gave to its buyer, or took back if negative.
func (e *Entry) UnitsTaken() int { return e.After.Held + e.After.Sold - e.Before.Held - e.Before.Sold }
