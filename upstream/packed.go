package upstream

import (
	"bytes"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// Pack gives the bytes that Send would write for the order, to be sent when the request is gone.
// The hold's id is not known yet, so SendPacked adds it.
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

// SendPacked is Send for what Pack gave. Of r it uses only the response.
func (p *Pool) SendPacked(r *request.Request, packed []byte, o Order) (Delivery, refusal.Refusal) {
	return p.send(r, o, func(x *exchange) refusal.Refusal {
		head, body, _ := bytes.Cut(packed, []byte("\r\n\r\n"))
		x.isHead = bytes.HasPrefix(head, []byte("HEAD "))
		x.isLast = bytes.Contains(head, []byte("\n"+lastRequest))
		x.out = append(append(x.out, head...), "\r\n"...)
		x.out = append(appendField(x.out, "Stockgate-Hold", o.Hold), "\r\n"...)
		x.attach(body)
		return refusal.None()
	})
}
