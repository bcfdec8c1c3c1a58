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
	// socketQuiet reports that the peer has neither closed the socket nor sent anything.
	socketQuiet func() bool

	spareSince, expires time.Time
}

func newConn(s *server, tcp, wire net.Conn) *conn {
	asker, _ := wire.(socket.Asker)
	return &conn{
		server:      s,
		socket:      tcp,
		asker:       asker,
		wire:        wire,
		in:          bufio.NewReaderSize(wire, s.readBuffer),
		socketQuiet: newPeek(tcp),
	}
}

// quiet reports whether a spare connection can take a request. Bytes that nobody asked for
// rule it out as a close does: they would be taken for the next buyer's reply.
func (c *conn) quiet() bool {
	if c.server.tls != nil {
		// TLS reads ahead, so a record or the peer's goodbye may have left the socket already.
		c.readUntil(longAgo())
		if _, err := c.in.Peek(1); !isTimeout(err) {
			return false
		}
	}
	return c.socketQuiet()
}

// readUntil can fail only on a closed connection, which the read then reports.
func (c *conn) readUntil(t time.Time) { _ = c.socket.SetReadDeadline(t) }

// close goes beneath TLS, whose goodbye could block.
func (c *conn) close() { _ = c.socket.Close() }

// longAgo is a deadline under which reads return only what is already buffered.
func longAgo() time.Time { return time.Unix(1, 0) }

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }
