package server

import (
	"bufio"
	"io"
	"net"

	"github.com/pires/go-proxyproto"

	"github.com/stockgate/stockgate/gateway/internal/eventloop"
	"github.com/stockgate/stockgate/internal/refusal"
)

// proxyHeaderBuffer holds the longest header of version 1, which the library wants in one read.
const proxyHeaderBuffer = 256

// expectProxyHeader wraps a trusted proxy's connection if server.proxy_protocol is set. It reads nothing.
func (s *Server) expectProxyHeader(socket eventloop.Conn) eventloop.Conn {
	if !s.limits.ProxyProtocol || !s.isTrusted(peerOf(socket)) {
		return socket
	}
	return &proxiedConn{Conn: socket, server: s, client: socket.RemoteAddr()}
}

// proxiedConn is a connection that starts with a PROXY protocol header. The first read waits for the header, until
// the read deadline. The library's own Conn would keep a buffer for each connection, and hide the socket.
type proxiedConn struct {
	eventloop.Conn
	server *Server
	client net.Addr

	started bool
	failure error
	rest    []byte // what arrived together with the header
}

// start reads the header, unless that has been tried.
func (c *proxiedConn) start() error {
	if !c.started {
		c.started = true
		c.failure = c.readHeader()
	}
	return c.failure
}

func (c *proxiedConn) Read(p []byte) (int, error)    { return c.readAfterHeader(p, c.Conn.Read) }
func (c *proxiedConn) ReadNow(p []byte) (int, error) { return c.readAfterHeader(p, c.Conn.ReadNow) }

func (c *proxiedConn) readAfterHeader(p []byte, read func([]byte) (int, error)) (int, error) {
	if err := c.start(); err != nil {
		return 0, err
	}
	if len(c.rest) == 0 {
		return read(p)
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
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
