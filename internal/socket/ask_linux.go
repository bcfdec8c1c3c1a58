//go:build linux && (amd64 || arm64)

package socket

import (
	"errors"
	"syscall"
)

var errNotSilent = errors.New("the peer has closed the connection, or has sent unexpected bytes")

func (c *conn) Ask(p []byte) (int, error) {
	if c.ask == nil {
		c.ask = c.askOn
	}
	c.out.bytes, c.step = p, unchecked
	err := c.raw.Read(c.ask)
	switch c.step {
	case unchecked: // closed, or past the deadline
	case notSilent:
		err = errNotSilent
	case partlySent:
		return c.end(&c.out, "write", c.raw.Write(c.out.try))
	case sent:
		err = nil // whatever ended the wait is for the next Read to report
	}
	return c.end(&c.out, "write", err)
}

// askStep is how far Ask has got.
type askStep uint8

const (
	unchecked askStep = iota
	notSilent
	partlySent
	sent
)

// askOn runs inside one RawConn.Read, which clears the socket's readiness as it starts. askOn then sees that the socket
// is empty, so it is safe to wait without a read: any bytes that come later wake the poller.
func (c *conn) askOn(fd uintptr) (done bool) {
	if c.step == sent {
		return true
	}
	peek := transfer{bytes: make([]byte, 1)}
	switch {
	case peek.call(syscall.SYS_RECVFROM, fd, syscall.MSG_PEEK):
		c.step = notSilent
	case !c.out.send(fd):
		c.step = partlySent
	default:
		c.step = sent
		return c.out.errno != 0
	}
	return true
}
