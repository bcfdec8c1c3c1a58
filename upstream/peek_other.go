//go:build !(linux || darwin || freebsd || netbsd || openbsd)

package upstream

import (
	"net"
	"time"
)

// newPeek returns a test of whether socket is open with nothing to read. Without MSG_DONTWAIT it has to wait a moment.
// It may consume a byte, which is harmless because the connection is then dropped.
func newPeek(socket net.Conn) func() bool {
	var one [1]byte
	return func() bool {
		_ = socket.SetReadDeadline(time.Now().Add(time.Millisecond))
		_, err := socket.Read(one[:])
		return isTimeout(err)
	}
}

// peerClosed cannot tell here without consuming a byte of the client's next request.
func peerClosed(net.Conn) (closed, unread bool) { return false, false }
