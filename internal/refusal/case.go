package refusal

// Case is a variant of a reason that has wording of its own, because the shopper must do something else about it.
type Case uint8

// The cases.
const (
	Usual Case = iota
	BadQuantity
	EmptyCart
	StaleForm
	ExpiredSignIn
	QuantityOverLimit
	OtherRequest
	NoTicket
	UnreadTicket
	TakenPass
	UnreadRoom
	UnknownCart
	Misconfigured
	ChangedOrder
	OverdueOrder
	Cases
)

// Topic is what the case's keys start with in package wording. It is empty for Usual.
func (c Case) Topic() string {
	return [Cases]string{
		BadQuantity: "bad_request.quantity", EmptyCart: "bad_request.empty_cart", StaleForm: "bad_request.stale_form",
		ExpiredSignIn: "no_buyer.expired", QuantityOverLimit: "buyer_limit.quantity", OtherRequest: "in_progress.other",
		NoTicket: "ticket.missing", UnreadTicket: "ticket.unread",
		TakenPass: "waiting.taken", UnreadRoom: "room.unread",
		UnknownCart: "bad_request.unknown_cart", Misconfigured: "unavailable.misconfigured",
		ChangedOrder: "idempotency_mismatch.changed", OverdueOrder: "ended.overdue",
	}[c]
}

// As returns the refusal as a special case of its reason.
func (f Refusal) As(c Case) Refusal {
	f.Case = c
	return f
}

// Detail is the message if that says more than the reason's usual one, and otherwise "".
func (f Refusal) Detail() string {
	if f.Message == f.Reason.describe().message {
		return ""
	}
	return f.Message
}
