//go:build linux && (amd64 || arm64)

package socket

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// conn saves CPU time in two ways. recvfrom and sendto skip the file layer that read and write pass through. And since
// they never block, they bypass the Go scheduler, which would wake its monitor thread and hand the processor to another
// thread during a long send.
type conn struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer

	ask  func(fd uintptr) bool // askOn, bound at the first Ask
	step askStep
}

// transfer is the call in progress in one direction. It is kept here so that a call allocates nothing.
type transfer struct {
	bytes []byte
	done  int
	errno syscall.Errno
	// try reports false when it has to wait for the socket.
	try func(fd uintptr) bool
}

func lean(tcp *net.TCPConn) net.Conn {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return tcp
	}
	c := &conn{TCPConn: tcp, raw: raw}
	c.in.try, c.out.try = c.in.receive, c.out.send
	return c
}

func (c *conn) NetConn() net.Conn { return c.TCPConn }

func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.in.bytes = p
	n, err := c.end(&c.in, "read", c.raw.Read(c.in.try))
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.out.bytes = p
	return c.end(&c.out, "write", c.raw.Write(c.out.try))
}

// end gives the result of t as package net would, and lets go of the caller's buffer.
func (c *conn) end(t *transfer, op string, err error) (int, error) {
	n := t.done
	if t.errno != 0 {
		err = &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: os.NewSyscallError(op, t.errno)}
	}
	t.bytes, t.done, t.errno = nil, 0, 0
	return n, err
}

func (t *transfer) receive(fd uintptr) bool { return t.call(syscall.SYS_RECVFROM, fd, 0) }

func (t *transfer) send(fd uintptr) bool {
	for t.done < len(t.bytes) && t.errno == 0 {
		if !t.call(syscall.SYS_SENDTO, fd, syscall.MSG_NOSIGNAL) {
			return false
		}
	}
	return true
}

// maxCall bounds the time for which the scheduler cannot stop this thread.
const maxCall = 256 << 10

// call moves some of the remaining bytes, or fails, or reports false because the socket is not ready.
func (t *transfer) call(trap, fd, flags uintptr) bool {
	rest := t.bytes[t.done:]
	for {
		n, _, errno := syscall.RawSyscall6(trap, fd,
			uintptr(unsafe.Pointer(&rest[0])), uintptr(min(len(rest), maxCall)), //nolint:gosec // the kernel stays within rest
			flags|syscall.MSG_DONTWAIT, 0, 0)
		switch errno { //nolint:exhaustive // every other errno is a failure
		case 0:
			t.done += int(n)
		case syscall.EINTR:
			continue
		case syscall.EAGAIN:
			return false
		default:
			t.errno = errno
		}
		return true
	}
}
