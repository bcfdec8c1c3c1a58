package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/gateway/internal/eventloop"
)

// phase is where a connection is in the life of a request.
type phase = int32

const (
	idle      phase = iota // between requests
	receiving              // the headers and the start of the body are arriving
	handling               // the handler is running
	replying               // the reply is going out; what is left of the body is then skipped
	tunneling              // taken over by a WebSocket
	closed
)

// conn is a client's connection. It applies the server's timeouts without reading the clock or
// moving a deadline for each request: the socket's deadline fires once a tick, and only then is
// the client judged. So a timeout may be up to a tick late, and is never early.
type conn struct {
	eventloop.Conn
	tls    *tls.Conn // over Conn, once the handshake is done; nil for plain HTTP
	server *Server
	peer   netip.Addr // at the other end of the socket, whatever a PROXY header says
	phase  atomic.Int32

	seat seat
	size requestSize
	// evicted ends the connection: every read fails, and the reply in hand is the last.
	evicted atomic.Bool

	// mu orders a tick against a deadline that the handler sets from another goroutine.
	mu            sync.Mutex
	reads, writes stallTimer

	// received and sent say that the client has done its part since the last tick.
	received, sent atomic.Bool
	// uploading means that the body is streamed to the shop, so only a pause counts against it.
	uploading atomic.Bool

	greeted  bool // what comes before the first request has been read
	answered bool // a request has had its reply
	streamed bool // the request's body is read after the handler has begun
	unread   bool // the client may still be sending the request that was answered

	// pending has been read from TLS, and not yet passed on.
	pending []byte
}

// stallTimer is how long a client has kept one direction waiting.
type stallTimer struct {
	since    time.Time
	deadline time.Time // set by the handler, in place of the ticks
}

func (p *stallTimer) explicit() bool { return !p.deadline.IsZero() }

// expired is called at each tick, and reports whether the client has stalled for the whole limit.
func (p *stallTimer) expired(now time.Time, moved bool, limit time.Duration) bool {
	if moved || p.since.IsZero() {
		p.since = now
	}
	return now.Sub(p.since) >= limit
}

// forFastHTTP returns c with the methods by which fasthttp recognizes TLS, if c has TLS.
func (c *conn) forFastHTTP() net.Conn {
	if c.tls != nil {
		return tlsConn{c}
	}
	return c
}

// connOf undoes forFastHTTP.
func connOf(outward net.Conn) (c *conn, ok bool) {
	if secure, ok := outward.(tlsConn); ok {
		return secure.conn, true
	}
	c, ok = outward.(*conn)
	return c, ok
}

// enter moves to the next phase, unless the connection has been closed.
func (c *conn) enter(next phase) bool {
	old := c.phase.Load()
	return old != closed && c.phase.CompareAndSwap(old, next)
}

// errEvicted is the error of a read on a connection that has had to give way.
var errEvicted = errors.New("there is no memory for this unfinished request, or its client is banned")

// evict may be called from any goroutine.
func (c *conn) evict() {
	c.evicted.Store(true)
	_ = c.Conn.SetReadDeadline(time.Unix(1, 0)) // this wakes a read, and fails only on a closed socket
}

// Read does not wait between requests. It returns eventloop.ErrWouldWait instead.
func (c *conn) Read(p []byte) (n int, err error) {
	now := c.phase.Load()
	switch {
	case len(c.pending) > 0:
		n = copy(p, c.pending)
		c.pending = c.pending[n:]
	case now == idle && c.evicted.Load():
		err = errEvicted
	case now == idle:
		n, err = c.receive(p)
	case now == tunneling && !c.streamed:
		n, err = c.readInTime(p)
	default:
		n, err = c.readRest(p, c.readInTime)
	}
	if now == idle || now == receiving {
		c.size.addHead(p[:n])
	}
	return n, err
}

// readRest waits for more of an unfinished request, within the bound on the memory of all such requests.
func (c *conn) readRest(p []byte, read func([]byte) (int, error)) (n int, err error) {
	if c.server.pool.beginStall(c) {
		n, err = read(p)
		c.server.pool.endWait(c)
	} else {
		err = net.ErrClosed
	}
	if c.evicted.Load() {
		return 0, errEvicted
	}
	return n, err
}

// readInTime reads under the timeout of the connection's phase.
func (c *conn) readInTime(p []byte) (int, error) {
	for {
		if c.evicted.Load() {
			return 0, errEvicted
		}
		now := c.phase.Load()
		if now == handling && c.server.overdue.Load() {
			return 0, os.ErrDeadlineExceeded
		}
		n, err := c.receive(p)
		switch {
		case err == nil:
			if c.uploading.Load() {
				c.received.Store(true)
			}
			return n, nil
		case now == handling && errors.Is(err, io.EOF):
			return n, io.ErrUnexpectedEOF // fasthttp would treat half a body as a whole one
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return n, err
		case !c.keepReading():
			return n, err
		}
	}
}

// receive gives bytes or an error, never both. TLS may, and then repeats the error at the next read.
func (c *conn) receive(p []byte) (int, error) {
	if c.tls == nil {
		return c.readSocket(p)
	}
	n, err := c.tls.Read(p)
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (c *conn) readSocket(p []byte) (int, error) {
	if c.phase.Load() == idle {
		return c.ReadNow(p)
	}
	return c.Conn.Read(p)
}

func (c *conn) keepReading() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.reads.explicit() {
		return now.Before(c.reads.deadline) // a tick may fire just as the deadline is set
	}
	if c.phase.Load() == tunneling {
		return c.Conn.SetReadDeadline(time.Time{}) == nil // the upstream's stream_timeout applies
	}
	return !c.reads.expired(now, c.received.Swap(false), c.server.limits.ReadTimeout) &&
		c.Conn.SetReadDeadline(now.Add(c.server.tick)) == nil
}

func (c *conn) Write(p []byte) (int, error) {
	if c.tls != nil {
		return c.tls.Write(p) // TLS writes its records through send
	}
	return c.send(p)
}

func (c *conn) send(p []byte) (int, error) {
	// A client that does not read such a reply gives way, like one that does not finish its request.
	echoes := c.phase.Load() == replying && c.size.echoed && !c.seat.listed.Load()
	if echoes && c.server.pool.beginStall(c) {
		defer c.server.pool.endWait(c)
	}
	written := 0
	for {
		n, err := c.Conn.Write(p[written:])
		written += n
		if n > 0 {
			c.sent.Store(true)
		}
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) || echoes && c.evicted.Load() || !c.keepWriting() {
			return written, err
		}
	}
}

func (c *conn) keepWriting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.writes.explicit() {
		return now.Before(c.writes.deadline)
	}
	limit := c.server.limits.WriteTimeout
	if c.evicted.Load() {
		limit = c.server.tick // its memory is already counted as free
	}
	return !c.writes.expired(now, c.sent.Swap(false), limit) &&
		c.Conn.SetWriteDeadline(now.Add(c.server.tick)) == nil
}

// SetReadDeadline holds until the end of the request. The zero time brings the ticks back.
func (c *conn) SetReadDeadline(t time.Time) error {
	return c.Conn.SetReadDeadline(c.override(&c.reads, t))
}

// SetWriteDeadline is like SetReadDeadline.
func (c *conn) SetWriteDeadline(t time.Time) error {
	return c.Conn.SetWriteDeadline(c.override(&c.writes, t))
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) override(p *stallTimer, t time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	*p = stallTimer{deadline: t}
	if p.explicit() {
		return t
	}
	return time.Now().Add(c.server.tick)
}

// finishRequest gives the next request its own time.
func (c *conn) finishRequest() {
	c.unread, c.answered = false, true
	c.size.nextRequest()
	c.server.pool.free(c)
	c.uploading.Store(false)
	c.mu.Lock()
	explicit := c.reads.explicit() || c.writes.explicit()
	c.reads, c.writes = stallTimer{}, stallTimer{}
	c.mu.Unlock()
	if explicit {
		_ = c.SetDeadline(time.Time{}) // fails only when closed, which the next read finds out
	}
	c.enter(idle)
}

// NetConn lets package upstream reach the socket, to reset it.
func (c *conn) NetConn() net.Conn { return c.Conn }

// Close ends the connection in good order, after its last reply.
func (c *conn) Close() error {
	if c.tls != nil {
		_ = c.tls.CloseWrite() // the client may have gone
	}
	if !c.unread {
		return c.closeNow()
	}
	c.server.pool.free(c)
	go func() { // so that the worker, with its large stack, is free meanwhile
		linger(c.Conn)
		_ = c.closeNow()
	}()
	return nil
}

// closeNow closes the socket at once, from any goroutine.
func (c *conn) closeNow() error {
	if c.phase.Swap(closed) == closed {
		return nil
	}
	return c.release()
}

// release is called once, by whoever has moved c to the phase closed.
func (c *conn) release() error {
	c.server.pool.remove(c)
	return c.Conn.Close()
}

// releaseInOrder is like release, but first tells a TLS client that the connection ends.
func (c *conn) releaseInOrder() {
	if c.tls == nil {
		_ = c.release()
		return
	}
	go func() { // the write may have to wait
		_ = c.tls.CloseWrite() // the client may have gone
		_ = c.release()
	}()
}

// lingerFor is the time a client has to notice a reply that came before the end of its request.
const lingerFor = time.Second

// linger skips what the client is still sending. Closing a socket with unread bytes resets it,
// and the client may then never see the reply.
func linger(socket eventloop.Conn) {
	if socket.CloseWrite() == nil && socket.SetReadDeadline(time.Now().Add(lingerFor)) == nil {
		_, _ = io.Copy(io.Discard, socket)
	}
}
