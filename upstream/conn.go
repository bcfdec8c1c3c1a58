package upstream

import (
	"bufio"
	"errors"
	"net"
	"os"
	"time"

	"github.com/stockgate/stockgate/internal/socket"
)

// conn is one connection to a server. It has one user at a time, but anyone may close it.
type conn struct {
	server *server
	socket net.Conn
	wire   net.Conn     // socket, or TLS over it
	asker  socket.Asker // wire, if it is one
	in     *bufio.Reader
	// socketIsSilent reports that the peer has neither closed the socket nor sent anything.
	socketIsSilent func() bool

	idleSince, expires time.Time
}

func newConn(s *server, tcp, wire net.Conn) *conn {
	asker, _ := wire.(socket.Asker)
	return &conn{
		server:         s,
		socket:         tcp,
		asker:          asker,
		wire:           wire,
		in:             bufio.NewReaderSize(wire, s.readBuffer),
		socketIsSilent: newPeek(tcp),
	}
}

// isReusable reports whether an idle connection can take a request. It cannot if it is closed, or if the server has
// sent bytes unasked: those would be read as the next buyer's reply.
func (c *conn) isReusable() bool {
	if c.server.tls != nil {
		// TLS reads ahead, so a record or a close alert may have been taken from the socket already.
		c.readUntil(longAgo())
		if _, err := c.in.Peek(1); !isTimeout(err) {
			return false
		}
	}
	return c.socketIsSilent()
}

// readUntil can fail only on a closed connection, which the read then reports.
func (c *conn) readUntil(t time.Time) { _ = c.socket.SetReadDeadline(t) }

// close closes the socket directly, because sending TLS's close alert could block.
func (c *conn) close() { _ = c.socket.Close() }

// longAgo is a deadline under which reads return only what is already buffered.
func longAgo() time.Time { return time.Unix(1, 0) }

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// hasLeft reports whether the client has closed its end. It reports false if it cannot tell.
func hasLeft(client net.Conn) bool {
	// Under TLS a close starts with a record, which only TLS can tell from a request.
	secure, isSecure := client.(interface{ HasCloseAlert() bool })
	for {
		wrapper, ok := client.(interface{ NetConn() net.Conn })
		if !ok {
			closed, unread := peerClosed(client)
			return closed || unread && isSecure && secure.HasCloseAlert()
		}
		client = wrapper.NetConn()
	}
}
