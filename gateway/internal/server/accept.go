package server

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"regexp"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/internal/refusal"
)

const (
	// busyReplies are made beforehand for the connections that find no room, each with its own Retry-After.
	busyReplies = 32
	// acceptPause lets connections end when there are no file descriptors left.
	acceptPause = 50 * time.Millisecond
	// warnEvery spaces out the warnings about a state that lasts.
	warnEvery = 10 * time.Second
)

// Serve accepts connections until the listener is closed.
func (s *Server) Serve(listener eventloop.Listener) {
	stopped := make(chan struct{})
	defer close(stopped)
	go s.keepTime(stopped)
	var busy [busyReplies][]byte
	for i := range busy {
		busy[i] = fixedReply(refusal.Busy, "The gateway has too many connections. Try again in a moment.")
	}
	var warned time.Time
	warn := func(message string, field zap.Field) {
		if time.Since(warned) >= warnEvery {
			warned = time.Now()
			s.log.Warn(message, field)
		}
	}
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			warn("cannot accept a connection; if files have run out, raise ulimit -n or lower server.max_connections", zap.Error(err))
			outOfFiles := errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
			if !outOfFiles || !s.pool.makeRoom() {
				time.Sleep(acceptPause)
			}
		case !s.admit(socket):
			warn("refusing new connections; none is idle, so raise server.max_connections and ulimit -n if there is memory for more",
				zap.Int("max_connections", s.pool.maxConns))
			s.observe(EarlyRefusal{Reason: refusal.Busy, Cause: "the gateway has server.max_connections open, and none is idle", Peer: socket.RemoteAddr()})
			s.refuseConn(socket, busy[rand.N(busyReplies)])
		}
	}
}

func (s *Server) admit(socket eventloop.Conn) bool {
	c := &conn{Conn: s.expectProxyHeader(socket), server: s, peer: peerOf(socket)}
	if !s.pool.add(c) {
		return false
	}
	if c.Park(c) != nil {
		_ = c.closeNow()
	}
	return true
}

// firstWait is how long a new connection may stay silent.
func (s *Server) firstWait() time.Duration { return min(s.limits.ReadTimeout, s.limits.IdleTimeout) }

// greet reads what comes before the first request: a PROXY protocol header, and a TLS handshake. They have one
// deadline and no ticks.
func (c *conn) greet() bool {
	c.greeted = true
	s := c.server
	if proxied, ok := c.Conn.(*proxiedConn); ok || s.tls != nil {
		_ = c.SetDeadline(time.Now().Add(s.firstWait())) // this fails only on a closed socket, and so will the read
		if ok && proxied.start() != nil || s.tls != nil && !c.startTLS() {
			return false
		}
	}
	return c.SetDeadline(time.Time{}) == nil
}

// dateLines are the header lines that the server adds to a prepared reply, for a connection that stays and one that ends.
type dateLines struct{ open, closing string }

// keepTime keeps the date, and closes connections that have been silent for too long, so that none needs its own timer.
func (s *Server) keepTime(stopped <-chan struct{}) {
	ticker := time.NewTicker(s.tick)
	defer ticker.Stop()
	defer s.date.Store(nil)
	for {
		date := "Date: " + string(fasthttp.AppendHTTPDate(nil, time.Now())) + "\r\n"
		s.date.Store(&dateLines{date, date + "Connection: close\r\n"})
		select {
		case <-stopped:
			return
		case <-ticker.C:
			s.pool.closeSilent(&s.pool.fresh, s.firstWait())
			s.pool.closeSilent(&s.pool.idle, s.limits.IdleTimeout)
		}
	}
}

func peerOf(socket net.Conn) netip.Addr {
	peer, _ := socket.RemoteAddr().(*net.TCPAddr)
	return peer.AddrPort().Addr().Unmap().WithZone("")
}

func (s *Server) refuseConn(socket eventloop.Conn, reply []byte) {
	if s.tls == nil {
		_, _ = socket.Write(reply) // cannot block: the socket is new and the reply small
	}
	if int(s.refusing.Load()) >= s.maxRefused {
		_ = socket.Close()
		return
	}
	s.refusing.Add(1)
	go func() {
		defer s.refusing.Add(-1)
		if s.tls != nil {
			s.refuseTLSConn(s.expectProxyHeader(socket), reply)
		} else {
			linger(socket)
		}
		_ = socket.Close()
	}()
}

// fixedReply is the whole reply to a connection whose request is never read.
func fixedReply(reason refusal.Reason, message string) []byte {
	var ctx fasthttp.RequestCtx
	refuse(&ctx, nil, reason, message)
	ctx.SetConnectionClose()
	var reply bytes.Buffer
	_, _ = ctx.Response.WriteTo(&reply)
	// The reply is made once, so its date would soon be wrong.
	return regexp.MustCompile(`(?m)^Date: .*\n`).ReplaceAll(reply.Bytes(), nil)
}
