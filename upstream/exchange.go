package upstream

import (
	"errors"
	"net"
	"time"

	"github.com/valyala/fasthttp"
)

// maxKeptBuffer bounds the buffer that an unused exchange keeps.
const maxKeptBuffer = 128 << 10

// The first five errors mean that no byte was written. After any other, the shop may have acted.
var (
	errNoSlot      = errors.New("no slot came free in time")
	errClientLeft  = errors.New("the client left before a slot came free")
	errUnhealthy   = errors.New("no server is healthy")
	errTooLate     = errors.New("the order may no longer be sent")
	errUnreachable = errors.New("no server could be connected to")

	errTimeout    = errors.New("no reply within the upstream's timeout")
	errConnClosed = errors.New("the connection ended before the reply")
	errBigHead    = errors.New("the reply's headers are too large; raise server.max_header_size")
	errMalformed  = errors.New("the reply is not valid HTTP/1")
)

// exchange is one request and its reply. Fill in the request,
// then call start, readHead and readBody, and always finish.
type exchange struct {
	pool *Pool

	// out is the request's head and any small body; once that is written, the reply's body.
	out        []byte
	tail       []byte // a large body, written after out
	isHead     bool
	upgrade    bool // 101 is a final reply
	closesConn bool // the shop is told to close the connection
	isOrder    bool
	order      Order
	lane       lane
	client     net.Conn // nil for the gateway's own requests
	// mayBlock lets start wait until the reply begins, because the caller has nothing to do before readHead.
	mayBlock bool

	hasSlot bool
	sentAt  time.Time // zero if the time in the slot says nothing about the shop's speed
	served  bool      // the shop has replied, and not with a server error
	trialOf *server   // set while this order is the trial order of that server
	conn    *conn
	// mustClose means that the connection cannot take another request, however the reply ends.
	mustClose bool
	head      fasthttp.ResponseHeader
	body      body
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

// finish returns the connection before the slot, so that the next request in the queue can reuse it.
func (x *exchange) finish() {
	if c := x.conn; c != nil {
		if x.body.done && !x.mustClose && !x.head.ConnectionClose() && c.in.Buffered() == 0 {
			c.server.putIdle(c, keepAlive(&x.head, c.server.idleTimeout))
		} else {
			c.close()
		}
	}
	x.endTrial()
	x.releaseSlot()
	if cap(x.out) > maxKeptBuffer {
		x.out = nil
	}
	x.out, x.tail, x.conn, x.order, x.body = x.out[:0], nil, nil, Order{}, body{}
	x.mayBlock, x.isHead, x.upgrade, x.closesConn, x.isOrder, x.mustClose = false, false, false, false, false, false
	x.lane, x.client, x.sentAt, x.served = ordinaryLane, nil, time.Time{}, false
	x.pool.exchanges.Put(x)
}

// start waits for a slot and writes the request to one server. It returns nil as soon as a byte
// may have left, even if the write then failed: the shop may have replied early.
func (x *exchange) start() error {
	p := x.pool
	wait := p.timeout
	if x.isOrder && !p.Healthy() {
		return errUnhealthy
	}
	if !x.order.SendBy.IsZero() {
		wait = min(wait, time.Until(x.order.SendBy))
	}
	if err := x.takeSlot(wait); err != nil {
		return err
	}
	first, anyHealthy := p.nextServer()
	err := errUnhealthy
	for i := range p.servers {
		s := p.servers[(first+i)%len(p.servers)]
		// An ordinary request puts no stock at risk, so it tries an unhealthy server if there is no healthy one.
		if x.isOrder && !x.admitTo(s) || !x.isOrder && anyHealthy && !s.healthy() {
			continue
		}
		if err = x.startOn(s); !errors.Is(err, errUnreachable) {
			return err
		}
		x.endTrial()
	}
	if !x.isOrder {
		return errUnreachable
	}
	return err
}

func (x *exchange) admitTo(s *server) bool {
	ok, trial := s.admit()
	if trial {
		x.trialOf = s
	}
	return ok
}

func (x *exchange) endTrial() {
	if x.trialOf != nil {
		x.trialOf.endTrial()
		x.trialOf = nil
	}
}

func (x *exchange) startOn(s *server) error {
	useAsk := x.mayBlock && len(x.tail) == 0
	for {
		now := time.Now()
		c, reused, err := s.connect(now, x.isOrder, useAsk)
		if err != nil {
			return errUnreachable
		}
		allowed := x.order.Allowed == nil || x.order.Allowed()
		if x.isOrder || !reused {
			now = time.Now()
		}
		if !allowed || (!x.order.SendBy.IsZero() && now.After(x.order.SendBy)) {
			if reused {
				s.putIdle(c, c.expires.Sub(now))
			} else {
				c.close()
			}
			return errTooLate
		}
		x.conn = c
		if x.write(now, useAsk && reused) {
			x.sentAt = now
			return nil
		}
		c.close()
		x.conn = nil
		if !reused {
			return errUnreachable
		}
	}
}

// write reports false only if the kernel took no byte. TLS does not reveal that, so with TLS it always reports true.
func (x *exchange) write(now time.Time, useAsk bool) (written bool) {
	c := x.conn
	_ = c.socket.SetDeadline(now.Add(x.pool.timeout))
	var n int
	var err error
	if useAsk && c.asker != nil {
		n, err = c.asker.Ask(x.out)
	} else {
		n, err = c.wire.Write(x.out)
	}
	if err == nil && len(x.tail) > 0 {
		_, err = c.wire.Write(x.tail)
	}
	x.mustClose = err != nil || x.upgrade || x.closesConn
	return err == nil || n > 0 || c.server.tls != nil
}

// takeSlot waits for a slot. It drops an ordinary request whose client left meanwhile, to save the shop's time. It
// drops such an order only under overload, when a buyer who is still there can have its turn. A payment callback is
// always sent.
func (x *exchange) takeSlot(wait time.Duration) error {
	if x.hasSlot {
		return nil
	}
	p := x.pool
	ok, waited := p.slots.take(x.lane, wait)
	x.hasSlot = ok
	if !ok {
		p.markOverloaded(x.lane)
		return errNoSlot
	}
	if waited && hasLeft(x.client) {
		drop := x.lane == ordinaryLane || x.lane == orderLane && p.isOverloaded(orderLane)
		p.markOverloaded(x.lane)
		if drop {
			return errClientLeft
		}
	}
	return nil
}

func (x *exchange) releaseSlot() {
	if !x.hasSlot {
		return
	}
	var u usage
	if !x.sentAt.IsZero() {
		u = usage{lane: x.lane, sent: x.sentAt, ended: time.Now(), failed: !x.served}
	}
	x.hasSlot = false
	x.pool.slots.release(u)
}
