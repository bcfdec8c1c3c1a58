//go:build linux && (amd64 || arm64)

package eventloop

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// The bits of conn.state.
const (
	// readable means that a read may find something. It is cleared before each read, and set by each event.
	readable = 1 << iota
	// hungUp means that the end or an error may follow the bytes of a short read, with no further event.
	hungUp
	// parked means that the next event puts the connection in the workers' queue.
	parked
)

const (
	readEvents  = syscall.EPOLLIN | syscall.EPOLLRDHUP
	endEvents   = syscall.EPOLLRDHUP | syscall.EPOLLHUP | syscall.EPOLLERR
	writeEvents = syscall.EPOLLOUT

	// maxCall bounds the time for which the scheduler cannot stop this thread.
	maxCall = 256 << 10
)

// conn is a socket that only the loop watches. Its system calls never block, so they bypass the Go scheduler.
type conn struct {
	listener *listener
	handler  Handler
	next     *conn // in a queue

	// mu is held during each system call, so that none can reach a later connection with the same descriptor.
	mu     sync.Mutex
	fd     int32         // negative once closed
	events atomic.Uint32 // those that the loop watches for
	state  atomic.Uint32

	in, out waiter
	peer    net.TCPAddr
	ip      [net.IPv6len]byte
}

// newConn takes an IPv4 or an IPv6 address in peer.
func newConn(l *listener, fd int32, peer *syscall.RawSockaddrInet6) *conn {
	c := &conn{listener: l, fd: fd, ip: peer.Addr}
	c.peer.IP = c.ip[:]
	if peer.Family == syscall.AF_INET {
		c.peer.IP = binary.NativeEndian.AppendUint32(c.ip[:0], peer.Flowinfo) // where IPv4 has its address
	}
	c.peer.Port = int(binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(make([]byte, 0, 2), peer.Port)))
	c.state.Store(readable) // the request has often arrived, and a short connection is then never watched
	l.loop.users.Add(1)
	return c
}

// notice takes an event, and reports whether c was parked and is now to be queued.
func (c *conn) notice(events uint32) (wasParked bool) {
	if events&(writeEvents|endEvents) != 0 {
		c.out.notify()
	}
	if events&(readEvents|endEvents) == 0 {
		return false
	}
	news := uint32(readable)
	if events&endEvents != 0 {
		news |= hungUp
	}
	for {
		if old := c.state.Load(); c.state.CompareAndSwap(old, old&^parked|news) {
			c.in.notify()
			return old&parked != 0
		}
	}
}

func (c *conn) Park(h Handler) error {
	c.handler = h
	for {
		old := c.state.Load()
		if old&readable != 0 {
			c.listener.loop.workers.add(queueOf(c))
			return nil
		}
		if err := c.watch(readEvents); err != nil {
			return err
		}
		if c.state.CompareAndSwap(old, old|parked) {
			return nil
		}
	}
}

// watch adds to the events that the loop watches for. What has already happened is reported too.
func (c *conn) watch(events uint32) error {
	if c.events.Load()&events == events {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd < 0 {
		return net.ErrClosed
	}
	return c.listener.loop.watch(c, c.events.Load()|events)
}

func (c *conn) ReadNow(p []byte) (int, error) {
	if c.state.Load()&readable == 0 {
		return 0, ErrWouldWait
	}
	return c.receive(p)
}

func (c *conn) receive(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	old := c.state.And(^uint32(readable))
	n, err := c.transfer(syscall.SYS_RECVFROM, "read", p)
	if errors.Is(err, ErrWouldWait) {
		return 0, err
	}
	// Any other short read has emptied the socket, which saves the read that would find nothing.
	if n == 0 || n == min(len(p), maxCall) || old&hungUp != 0 {
		c.state.Or(readable)
	}
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *conn) Read(p []byte) (int, error) {
	for !c.in.isLate(c.listener.loop) {
		if n, err := c.receive(p); !errors.Is(err, ErrWouldWait) {
			return n, err
		}
		if err := c.watch(readEvents); err != nil {
			return 0, err
		}
		c.in.wait(c.listener.loop)
	}
	return 0, os.ErrDeadlineExceeded
}

func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) {
		if c.out.isLate(c.listener.loop) {
			return written, os.ErrDeadlineExceeded
		}
		n, err := c.transfer(syscall.SYS_SENDTO, "write", p[written:])
		written += n
		if errors.Is(err, ErrWouldWait) {
			if err = c.watch(writeEvents); err == nil {
				c.out.wait(c.listener.loop)
			}
		}
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// transfer makes one call of recvfrom or sendto, which skip the file layer that read and write pass through.
func (c *conn) transfer(trap uintptr, op string, p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.fd >= 0 {
		n, _, errno := syscall.RawSyscall6(trap, uintptr(c.fd),
			uintptr(unsafe.Pointer(&p[0])), uintptr(min(len(p), maxCall)), //nolint:gosec // the kernel stays within p
			syscall.MSG_NOSIGNAL, 0, 0)
		switch errno { //nolint:exhaustive // every other errno is a failure
		case 0:
			return int(n), nil
		case syscall.EINTR:
		case syscall.EAGAIN:
			return 0, ErrWouldWait
		default:
			return 0, &net.OpError{Op: op, Net: "tcp", Addr: &c.peer, Err: os.NewSyscallError(op, errno)}
		}
	}
	return 0, net.ErrClosed
}

func (c *conn) Close() error {
	c.mu.Lock()
	fd := c.fd
	c.fd = -1
	c.mu.Unlock()
	if fd < 0 {
		return net.ErrClosed
	}
	if c.events.Load() != 0 {
		c.listener.loop.setWatched(fd, nil)
	}
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOSE, uintptr(fd), 0, 0) // this also ends the watch, and frees fd even if it fails
	c.state.Or(readable)
	c.in.notify()
	c.out.notify()
	c.listener.loop.leave()
	return nil
}

// Control is that of syscall.RawConn. f must not block.
func (c *conn) Control(f func(fd uintptr)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd < 0 {
		return net.ErrClosed
	}
	f(uintptr(c.fd))
	return nil
}

func (c *conn) HasNews() (news bool) {
	return c.Control(func(fd uintptr) { news = hasNews(fd) }) == nil && news
}

func (c *conn) CloseWrite() (err error) {
	closed := c.Control(func(fd uintptr) { err = syscall.Shutdown(int(fd), syscall.SHUT_WR) })
	return errors.Join(closed, os.NewSyscallError("shutdown", err))
}

// SetLinger with 0 makes Close reset the connection. Any other value would make Close block, and is refused.
func (c *conn) SetLinger(seconds int) (err error) {
	if seconds != 0 {
		return errors.ErrUnsupported
	}
	closed := c.Control(func(fd uintptr) {
		err = syscall.SetsockoptLinger(int(fd), syscall.SOL_SOCKET, syscall.SO_LINGER, &syscall.Linger{Onoff: 1})
	})
	return errors.Join(closed, os.NewSyscallError("setsockopt", err))
}

func (c *conn) RemoteAddr() net.Addr { return &c.peer }

// LocalAddr is the listener's address, which may be a wildcard.
func (c *conn) LocalAddr() net.Addr { return c.listener.address }

func (c *conn) SetReadDeadline(t time.Time) error {
	c.in.setDeadline(c.listener.loop, t)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.out.setDeadline(c.listener.loop, t)
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}
