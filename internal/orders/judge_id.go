package orders

import (
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// NeedsIDFirst reports whether an order must not be sent before LookUpID has named it:
// only its status can settle it, and placing it may remove the cart that has its id.
func (j *Judge) NeedsIDFirst() bool {
	return j.order.Outcome.Kind == config.ByOrderStatus && j.order.LooksUpID()
}

// KnownID gives the order id if a lookup that has already run has it.
func (j *Judge) KnownID(r *request.Request) []byte {
	if j.order.LooksUpID() {
		if id, ok := j.orderID.Known(r); ok {
			return id
		}
	}
	return nil
}

// LookUpID gives the order id or a refusal.
func (j *Judge) LookUpID(r *request.Request) ([]byte, refusal.Refusal) {
	id, ok, refused := j.orderID.Read(r)
	if !refused.IsSet() && !ok {
		refused = refusal.New(refusal.BadRequest, "The shop has no order to place for this request.")
	}
	if refused.IsSet() {
		return nil, refused
	}
	return id, refusal.None()
}

// readID gives the id of an order that has been sent, or "". Reply is nil if none came.
func (j *Judge) readID(r *request.Request, reply *request.Reply) string {
	var id []byte
	if j.order.LooksUpID() {
		id, _ = j.LookUpID(r)
	} else if reply != nil {
		id, _ = j.orderID.ReadReply(reply)
	}
	return string(id)
}
