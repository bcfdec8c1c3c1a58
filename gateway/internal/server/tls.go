package server

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/internal/refusal"
)

// A connection with TLS is layered like this, from fasthttp down: tlsConn, conn, tls.Conn, underTLS, the socket.
//
// A tls.Conn survives a read that times out, and keeps what it has buffered. So the read ticks and parking stay
// in conn. A write that times out ruins it, so the write ticks are in underTLS.

// tlsConn is a conn with the methods by which fasthttp recognizes TLS.
type tlsConn struct{ *conn }

func (c tlsConn) Handshake() error                     { return nil } // done before fasthttp sees it
func (c tlsConn) ConnectionState() tls.ConnectionState { return c.tls.ConnectionState() }

// goodbyeWait is for the rest of a record that has begun to arrive.
const goodbyeWait = 10 * time.Millisecond

// HasCloseAlert tells package upstream whether the bytes that wait in the socket are the client's close.
// Any others are kept for the next Read.
func (c tlsConn) HasCloseAlert() bool {
	if len(c.pending) > 0 {
		return false
	}
	_ = c.SetReadDeadline(time.Now().Add(goodbyeWait)) // this fails only on a closed socket, and so will the read
	first := make([]byte, 1)
	n, err := c.receive(first)
	_ = c.SetReadDeadline(time.Time{})
	c.pending = first[:n]
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

// underTLS is the socket as TLS sees it.
type underTLS struct {
	net.Conn
	owner   *conn
	started bool  // the handshake has begun
	failure error // of a write, so that the close does not wait for the same client again
}

func (u *underTLS) Read(p []byte) (int, error) {
	if u.owner.tls == nil {
		return u.readHandshake(p)
	}
	n, err := u.owner.readSocket(p)
	if n > 0 && u.owner.uploading.Load() {
		u.owner.received.Store(true) // part of a record is progress too
	}
	return n, err
}

// readHandshake counts a handshake that has begun as an unfinished request.
func (u *underTLS) readHandshake(p []byte) (n int, err error) {
	c := u.owner
	if u.started {
		n, err = c.readRest(p, u.Conn.Read)
	} else if n, err = u.Conn.Read(p); n > 0 {
		u.started = true
		c.server.pool.endWait(c)
		c.enter(receiving)
	}
	c.size.addHead(p[:n])
	return n, err
}

func (u *underTLS) Write(p []byte) (n int, err error) {
	if u.failure == nil {
		n, u.failure = u.owner.send(p)
	}
	return n, u.failure
}

func (u *underTLS) SetWriteDeadline(t time.Time) error { return u.owner.SetWriteDeadline(t) }

// startTLS does the handshake of a connection that already counts against max_connections.
func (c *conn) startTLS() bool {
	secure := tls.Server(&underTLS{Conn: c.Conn, owner: c}, c.server.tls)
	if !c.server.handshake(secure, c.Conn) {
		return false
	}
	c.tls = secure
	c.server.pool.free(c)
	return c.enter(idle)
}

// handshake does the TLS handshake. A client that sends plain HTTP is told in plain HTTP to use HTTPS.
func (s *Server) handshake(secure *tls.Conn, socket eventloop.Conn) (ok bool) {
	err := secure.Handshake()
	if plain, is := errors.AsType[tls.RecordHeaderError](err); is && plain.Conn != nil {
		s.observe(EarlyRefusal{Reason: refusal.BadRequest, Cause: "the client sent plain HTTP to a port with TLS", Peer: socket.RemoteAddr()})
		_, _ = socket.Write(s.useHTTPS) // the client may have gone
		linger(socket)
	} else if errors.Is(err, errEvicted) {
		s.observe(EarlyRefusal{Reason: refusal.Busy, Cause: noMemory, Peer: socket.RemoteAddr()})
	} else if err != nil {
		s.log.Debug("a TLS handshake failed", zap.Stringer("peer", socket.RemoteAddr()), zap.Error(err))
	}
	return err == nil
}

// refuseTLSConn does a short handshake, so that the client can read why it is refused.
func (s *Server) refuseTLSConn(socket eventloop.Conn, reply []byte) {
	_ = socket.SetDeadline(time.Now().Add(min(lingerFor, s.limits.ReadTimeout)))
	if secure := tls.Server(socket, s.tls); s.handshake(secure, socket) {
		_, _ = secure.Write(reply) // the client may have gone
		_ = secure.CloseWrite()
		linger(socket)
	}
}
