// Package socket reads and writes TCP connections with less CPU time than package net, where the system allows it.
//
// Waiting, deadlines and closing stay with the Go runtime. It knows nothing of HTTP. Start at Lean.
package socket

import "net"

// Lean returns a connection that behaves as c does, for one reader and one writer at a time.
// Its NetConn method gives c back. Anything but plain TCP is returned as it is, so TLS goes on top of the result.
func Lean(c net.Conn) net.Conn {
	if tcp, ok := c.(*net.TCPConn); ok {
		return lean(tcp)
	}
	return c
}

// Asker is what Lean returns where a request and its reply can do without the read that finds no reply yet.
type Asker interface {
	// Ask is Write, for a connection on which nothing should have come. If something has, even the peer's close,
	// it fails with no byte written. It may then wait, as a Read would, for the reply to begin.
	// It counts as both the reader and the writer.
	Ask(p []byte) (int, error)
}
