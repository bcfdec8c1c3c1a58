package server

import (
	"bufio"
	"io"
	"net"

	"github.com/pires/go-proxyproto"

	"github.com/stockgate/stockgate/internal/refusal"
)

// proxyHeaderBuffer holds the longest header of version 1, which the library wants in one read.
const proxyHeaderBuffer = 256

// expectProxyHeader wraps a trusted proxy's connection if server.proxy_protocol is set. It reads nothing.
func (s *Server) expectProxyHeader(socket net.Conn) net.Conn {
	if !s.limits.ProxyProtocol || !s.isTrusted(peerOf(socket)) {
		return socket
	}
	return &proxiedConn{Conn: socket, server: s, client: socket.RemoteAddr()}
}

// proxiedConn is a connection that starts with a PROXY protocol header. The first Read takes the header, so that
// read's deadline bounds it. The library's own Conn would keep a buffer for each connection, and hide the socket.
type proxiedConn struct {
	net.Conn
	server *Server
	client net.Addr

	started bool
	failure error
	rest    []byte // what arrived together with the header
}

func (c *proxiedConn) Read(p []byte) (int, error) {
	if !c.started {
		c.started = true
		c.failure = c.readHeader()
	}
	switch {
	case c.failure != nil:
		return 0, c.failure
	case len(c.rest) > 0:
		n := copy(p, c.rest)
		c.rest = c.rest[n:]
		return n, nil
	}
	return c.Conn.Read(p)
}

func (c *proxiedConn) readHeader() error {
	reader := bufio.NewReaderSize(c.Conn, proxyHeaderBuffer)
	if _, err := reader.Peek(1); err != nil {
		return err // a TCP health check sends nothing, and is no refusal
	}
	header, err := proxyproto.Read(reader)
	if err != nil {
		c.server.observe(EarlyRefusal{
			Reason: refusal.BadRequest, Peer: c.client,
			Cause: "a trusted proxy sent no valid PROXY protocol header; turn it on there, or turn off server.proxy_protocol",
		})
		return err
	}
	if source, _, ok := header.TCPAddrs(); ok && header.Command.IsProxy() {
		c.client = source
	}
	c.rest = make([]byte, reader.Buffered())
	_, err = io.ReadFull(reader, c.rest)
	return err
}

// RemoteAddr is the client that the header names, or the proxy if it names none.
func (c *proxiedConn) RemoteAddr() net.Addr { return c.client }

// NetConn lets package upstream reach the socket.
func (c *proxiedConn) NetConn() net.Conn { return c.Conn }

func (c *proxiedConn) CloseWrite() error { return closeWrite(c.Conn) }
