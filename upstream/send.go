package upstream

import (
	"bytes"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// maxOrderReply is the most of a reply that Send reads before it returns.
const maxOrderReply = 4 << 20

// Order is what Send needs to know about the hold that a request has won.
type Order struct {
	// Hold reaches the shop as Stockgate-Hold.
	Hold string
	// SendBy is the last moment at which the first byte may be written. Zero means any.
	SendBy time.Time
	// Allowed, unless nil, is called just before writing. If it reports false, nothing is sent.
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
	x.mayBlock = true
	if err := x.start(); err != nil {
		return NotSent, refuse(r, err)
	}
	err := x.readHead()
	if err == nil {
		err = x.readBody(maxOrderReply)
	}
	x.conn.server.recordOrder(x.head.StatusCode(), err)
	x.endTrial()
	if err != nil {
		x.conn.server.log.Warn("an order got no whole reply", zap.String("hold", o.Hold), zap.Error(err))
		return Unknown, refuse(r, err)
	}
	streaming = x.respond(r, false)
	return Answered, refusal.None()
}

// Pack returns the bytes that Send would write, so that the order can be queued and sent later. The hold's id is not
// known yet, so SendPacked adds it.
func (p *Pool) Pack(r *request.Request) ([]byte, refusal.Refusal) {
	body, refused := r.Body()
	if refused.IsSet() {
		return nil, refused
	}
	x := exchange{pool: p, isOrder: true}
	if refused := x.compose(r, len(body)); refused.IsSet() {
		return nil, refused
	}
	return append(x.out, body...), refusal.None()
}

// SendPacked is like Send, for bytes from Pack. It uses r only for the response.
func (p *Pool) SendPacked(r *request.Request, packed []byte, o Order) (Delivery, refusal.Refusal) {
	return p.send(r, o, func(x *exchange) refusal.Refusal {
		head, body, _ := bytes.Cut(packed, []byte("\r\n\r\n"))
		x.isHead = bytes.HasPrefix(head, []byte("HEAD "))
		x.closesConn = bytes.Contains(head, []byte("\n"+connectionClose))
		x.out = append(append(x.out, head...), "\r\n"...)
		x.out = append(appendField(x.out, "Stockgate-Hold", o.Hold), "\r\n"...)
		x.attach(body)
		return refusal.None()
	})
}
