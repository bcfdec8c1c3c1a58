package upstream

import (
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// maxOrderReply is the most of a reply that Send reads before it returns.
const maxOrderReply = 4 << 20

// Order is what makes a request a winner's.
type Order struct {
	// Hold reaches the shop as Stockgate-Hold.
	Hold string
	// SendBy is the last moment at which the first byte may be written. Zero means any.
	SendBy time.Time
	// Allowed, unless nil, is asked just before writing.
	Allowed func() bool
}

// Delivery is what became of an order.
type Delivery uint8

const (
	// NotSent means that no byte was written: the refusal is shop_unreachable or busy.
	NotSent Delivery = iota
	// Unknown means that the shop may have acted, and gave no whole reply.
	Unknown
	// Answered means that the shop's reply is in the request's response.
	Answered
)

// Send writes an order at most once, ahead of ordinary requests, and reads the reply whole.
// A reply above 4 MB is Answered with a body that is still a stream.
func (p *Pool) Send(r *request.Request, o Order) (Delivery, refusal.Refusal) {
	body, refused := r.Body()
	if refused.IsSet() {
		return NotSent, refused
	}
	return p.send(r, o, func(x *exchange) refusal.Refusal {
		refused := x.compose(r, len(body))
		x.attach(body)
		return refused
	})
}

func (p *Pool) send(r *request.Request, o Order, load func(*exchange) refusal.Refusal) (Delivery, refusal.Refusal) {
	x := p.newExchange()
	streaming := false
	defer func() {
		if !streaming {
			x.finish()
		}
	}()
	x.isOrder, x.order, x.lane, x.client = true, o, orderLane, r.HTTP.Conn()
	if refused := load(x); refused.IsSet() {
		return NotSent, refused
	}
	x.onlyWaits = true
	if err := x.start(); err != nil {
		return NotSent, refuse(r, err)
	}
	err := x.readHead()
	if err == nil {
		err = x.gather(maxOrderReply)
	}
	x.conn.server.noteOrder(x.head.StatusCode(), err)
	x.endTrial()
	if err != nil {
		x.conn.server.log.Warn("an order got no whole reply", zap.String("hold", o.Hold), zap.Error(err))
		return Unknown, refuse(r, err)
	}
	streaming = x.answer(r.HTTP, false)
	return Answered, refusal.None()
}
