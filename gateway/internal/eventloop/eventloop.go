// Package eventloop accepts TCP connections that need no goroutine and no buffer while they are silent.
//
// On Linux one goroutine waits for all connections with epoll, and puts those that have bytes in a queue. Workers take
// them from the queue. A worker never runs a handler until another worker has been woken for the rest of the queue, so
// a handler may wait for anything, without notice: the Go scheduler then runs the other worker.
//
// It knows nothing of HTTP. Start with Conn, then workers_linux.go and loop_linux.go.
package eventloop

import (
	"net"
	"os"
)

// Listener is like net.Listener. Connections outlive its Close.
type Listener interface {
	// Accept is for one goroutine at a time.
	Accept() (Conn, error)
	Addr() net.Addr
	Close() error
}

// Conn is a connection for one reader and one writer at a time. Any goroutine may close it or set a deadline.
type Conn interface {
	net.Conn
	// ReadNow is like Read, but ignores the deadline and never waits. It returns ErrWouldWait instead.
	ReadNow(p []byte) (int, error)
	// Park calls h.Ready once, on some goroutine, when there may be something to read. Until then the caller must not
	// read. Ready may never be called if this end is closed. The read deadline may have been moved to the past.
	Park(h Handler) error
	// HasNews reports whether bytes, the end or an error wait to be read. Any goroutine may call it.
	HasNews() bool
	CloseWrite() error
}

// Handler serves a connection that was parked. It may take any time.
type Handler interface{ Ready() }

// ErrWouldWait is a timeout, because that is the only error after which a tls.Conn can be read again.
var ErrWouldWait = os.ErrDeadlineExceeded

// New takes over tcp, also if it fails. It uses the event loop where the system has one, and otherwise is Portable.
func New(tcp *net.TCPListener) (Listener, error) { return listen(tcp) }
