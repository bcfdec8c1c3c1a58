package server

import "bytes"

// These estimate a request's memory from what the client has sent. TestStalledRequestsCostNoMoreThanTheirEstimate checks them.
const (
	// awakeCost is the goroutine's stack and fasthttp's buffers, apart from the one for the headers.
	awakeCost = 32 << 10
	// Headers are copied several times as they are parsed, and each line gets an entry of its own.
	headByteCost, headLineCost = 5, 160
	// A body's buffer grows in steps, and leaves the smaller ones behind.
	bodyByteCost = 2

	// An ordinary request has about 8 KB of headers at most, and this much body.
	ordinaryHead, ordinaryBody = 48 << 10, 32 << 10
)

// requestSize is what a connection's request has cost so far. It belongs to the goroutine that reads the request.
type requestSize struct {
	// head is the estimate for all that arrives before the handler runs.
	head int64
	// earlier is the largest head since the connection woke, because fasthttp keeps the buffers that it grew.
	earlier int64
	// body is how many bytes the handler keeps.
	body int64
	// echoed means that a large body has a large reply, such as a page that keeps a form. It counts until that is sent.
	echoed bool
}

func (s *requestSize) addHead(received []byte) {
	lines := min(bytes.Count(received, []byte{'\n'}), len(received)/3) // no header is shorter
	s.head += int64(headByteCost*len(received) + headLineCost*lines)
}

func (s *requestSize) nextRequest() { *s = requestSize{earlier: max(s.earlier, s.head)} }

func (s *requestSize) isLarge() bool { return s.head > ordinaryHead || s.body > ordinaryBody }

// hasGrownBuffers reports whether fasthttp's buffers have outgrown what a new request is counted for.
func (s *requestSize) hasGrownBuffers() bool { return max(s.head, s.earlier) > ordinaryHead }

// memory is the estimate for c's unfinished request or TLS handshake.
func (c *conn) memory() int64 {
	total := awakeCost + max(c.size.head, c.size.earlier) + bodyByteCost*c.size.body
	if handshaking := c.server.tls != nil && c.tls == nil; !handshaking {
		total += int64(c.server.limits.MaxHeaderSize)
	}
	return total
}
