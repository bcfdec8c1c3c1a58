package upstream

import (
	"errors"
	"net"
	"time"

	"github.com/valyala/fasthttp"
)

// maxKeptBuffer bounds the buffer that an unused exchange keeps.
const maxKeptBuffer = 128 << 10

// After the first five errors no byte has been written. After any other, the shop may have acted.
var (
	errNoSlot      = errors.New("no slot came free in time")
	errClientLeft  = errors.New("the client left before a slot came free")
	errUnhealthy   = errors.New("no server is healthy")
	errWithdrawn   = errors.New("the order may no longer be sent")
	errUnreachable = errors.New("no server could be connected to")

	errTimeout   = errors.New("no reply within the upstream's timeout")
	errHungUp    = errors.New("the connection ended before the reply")
	errBigHead   = errors.New("the reply's headers are too large; raise server.max_header_size")
	errMalformed = errors.New("the reply is not valid HTTP/1")
)

// exchange is one request and its reply. Fill in the request,
// then call start, readHead and gather, and always finish.
type exchange struct {
	pool *Pool

	// out is the request's head and any small body; once that is written, the reply's body.
	out     []byte
	tail    []byte // a large body, written after out
	isHead  bool
	upgrade bool // 101 is a final reply
	isLast  bool // the shop is told to close the connection
	isOrder bool
	order   Order
	lane    lane
	client  net.Conn // nil for the gateway's own requests
	// onlyWaits lets start wait for the reply to begin: the caller has nothing to do before readHead.
	onlyWaits bool

	hasSlot bool
	sentAt  time.Time // zero unless the slot's time is the shop's
	trialOf *server   // set while this order is that server's trial
	conn    *conn
	// spoiled means that the connection cannot take another request, however the reply ends.
	spoiled bool
	head    fasthttp.ResponseHeader
	body    body
}

func newExchange(p *Pool) *exchange {
	x := &exchange{pool: p}
	x.head.SetNoDefaultContentType(true)
	return x
}

func (p *Pool) newExchange() *exchange {
	x, _ := p.exchanges.Get().(*exchange)
	return x
}

// finish returns the connection before the slot, so that the next in line finds it.
func (x *exchange) finish() {
	if c := x.conn; c != nil {
		if x.body.done && !x.spoiled && !x.head.ConnectionClose() && c.in.Buffered() == 0 {
			c.server.keep(c, keepAlive(&x.head, c.server.idleTimeout))
		} else {
			c.close()
		}
	}
	x.endTrial()
	x.giveSlot()
	if cap(x.out) > maxKeptBuffer {
		x.out = nil
	}
	x.out, x.tail, x.conn, x.order, x.body = x.out[:0], nil, nil, Order{}, body{}
	x.onlyWaits, x.isHead, x.upgrade, x.isLast, x.isOrder, x.spoiled = false, false, false, false, false, false
	x.lane, x.client, x.sentAt = ordinaryLane, nil, time.Time{}
	x.pool.exchanges.Put(x)
}
