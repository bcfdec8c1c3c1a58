//go:build linux || darwin || freebsd || netbsd || openbsd

package upstream

import (
	"errors"
	"net"
	"syscall"
)

// newPeek returns a test, costing one system call, of whether socket is open with nothing to read.
func newPeek(socket net.Conn) func() bool {
	var raw syscall.RawConn
	if tcp, ok := socket.(*net.TCPConn); ok {
		raw, _ = tcp.SyscallConn()
	}
	var (
		one [1]byte
		err error
	)
	peek := func(fd uintptr) { err = peekSocket(fd, one[:]) }
	return func() bool {
		return raw != nil && raw.Control(peek) == nil && errors.Is(err, syscall.EAGAIN)
	}
}

// peerClosed reports whether the other end has closed or reset socket, with nothing left to read, or else
// whether there is something to read.
func peerClosed(socket net.Conn) (closed, unread bool) {
	raw, ok := socket.(interface{ Control(func(fd uintptr)) error })
	if tcp, isTCP := socket.(*net.TCPConn); isTCP {
		var err error
		raw, err = tcp.SyscallConn()
		ok = err == nil
	}
	if !ok {
		return false, false
	}
	_ = raw.Control(func(fd uintptr) { // fails only when this end is closed
		var one [1]byte
		n, _, err := syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		closed = err == nil && n == 0 || errors.Is(err, syscall.ECONNRESET)
		unread = err == nil && n > 0
	})
	return closed, unread
}

func peekSocket(fd uintptr, p []byte) error {
	_, _, err := syscall.Recvfrom(int(fd), p, syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
	return err
}
