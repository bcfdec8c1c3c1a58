//go:build linux && (amd64 || arm64)

package eventloop

import (
	"errors"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// listener accepts with one system call. Package net would make four, and give the socket to Go's own poller.
type listener struct {
	loop    *loop
	address net.Addr
	file    *os.File
	raw     syscall.RawConn

	// The call in progress is kept here, so that it allocates only the connection.
	try      func(fd uintptr) bool
	accepted *conn
	errno    syscall.Errno
}

func listen(tcp *net.TCPListener) (Listener, error) {
	defer tcp.Close()
	file, err := tcp.File()
	if err != nil {
		return nil, err
	}
	l := &listener{address: tcp.Addr(), file: file}
	l.try = l.accept
	if l.raw, err = file.SyscallConn(); err == nil {
		err = l.sendAtOnce()
	}
	if err == nil {
		l.loop, err = startLoop()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

// sendAtOnce sets TCP_NODELAY, which accepted sockets inherit.
func (l *listener) sendAtOnce() (err error) {
	closed := l.raw.Control(func(fd uintptr) { err = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 1) })
	return errors.Join(closed, os.NewSyscallError("setsockopt", err))
}

func (l *listener) Accept() (Conn, error) {
	if l.raw.Read(l.try) != nil { // there is no deadline, so the file is closed
		return nil, net.ErrClosed
	}
	c := l.accepted
	if l.accepted = nil; c == nil {
		return nil, os.NewSyscallError("accept4", l.errno)
	}
	return c, nil
}

func (l *listener) accept(listening uintptr) (done bool) {
	for {
		var peer syscall.RawSockaddrInet6
		size := uint32(syscall.SizeofSockaddrInet6)
		fd, _, errno := syscall.RawSyscall6(syscall.SYS_ACCEPT4, listening,
			uintptr(unsafe.Pointer(&peer)), uintptr(unsafe.Pointer(&size)), //nolint:gosec // the kernel stays within size
			syscall.SOCK_NONBLOCK|syscall.SOCK_CLOEXEC, 0, 0)
		if errno == syscall.EINTR || errno == syscall.ECONNABORTED {
			continue
		}
		if l.errno = errno; errno == 0 {
			l.accepted = newConn(l, int32(fd), &peer) //nolint:gosec // a descriptor is a C int
		}
		return errno != syscall.EAGAIN
	}
}

func (l *listener) Addr() net.Addr { return l.address }

func (l *listener) Close() error {
	err := l.file.Close() // this waits for a call of accept, so no connection joins a loop that has ended
	if err == nil {
		l.loop.leave()
	}
	return err
}
