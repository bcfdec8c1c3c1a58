package eventloop

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// Portable takes over tcp. It works on every Unix, and gives each parked connection a small goroutine.
func Portable(tcp *net.TCPListener) Listener { return portableListener{tcp} }

type portableListener struct{ *net.TCPListener }

func (l portableListener) Accept() (Conn, error) {
	tcp, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	return &portableConn{tcp, raw}, nil
}

type portableConn struct {
	*net.TCPConn
	raw syscall.RawConn
}

// NetConn lets package upstream reach the socket.
func (c *portableConn) NetConn() net.Conn { return c.TCPConn }

func (c *portableConn) ReadNow(p []byte) (n int, err error) {
	if closed := c.raw.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), p) }); closed != nil {
		return 0, closed
	}
	switch {
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.EINTR):
		return 0, ErrWouldWait
	case err != nil:
		return 0, os.NewSyscallError("read", err)
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (c *portableConn) Park(h Handler) error {
	if err := c.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	go func() {
		// Both calls fail only in ways that the handler's read will find.
		_ = c.raw.Read(hasNews)
		_ = c.SetReadDeadline(time.Unix(1, 0))
		h.Ready()
	}()
	return nil
}

func (c *portableConn) HasNews() (news bool) {
	return c.raw.Control(func(fd uintptr) { news = hasNews(fd) }) == nil && news
}

// hasNews reports whether a read would give bytes, the end, or an error.
func hasNews(fd uintptr) bool {
	var one [1]byte
	_, _, err := syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK)
	return !errors.Is(err, syscall.EAGAIN)
}
