package upstream

import (
	"io"
	"sync"
	"time"
)

// stream is anything that outlives its handler.
type stream interface {
	// abort ends the stream from any goroutine, without waiting.
	abort()
}

// streams tracks the open streams, so that Close can end them. The server's shutdown would wait for a download for ever,
// and does not know about a hijacked connection.
type streams struct {
	mu     sync.Mutex
	open   map[stream]struct{}
	closed bool
}

func (s *streams) add(st stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		st.abort()
		return
	}
	if s.open == nil {
		s.open = map[stream]struct{}{}
	}
	s.open[st] = struct{}{}
}

func (s *streams) remove(st stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, st)
}

func (s *streams) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.open)
}

func (s *streams) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for st := range s.open {
		st.abort()
	}
}

// download is a reply's body on its way to the client. The server closes it, whatever happens,
// and on an error hangs up without the last chunk.
type download struct {
	x        *exchange // nil once closed
	conn     *conn
	buffered []byte
}

func newDownload(x *exchange) *download {
	d := &download{x: x, conn: x.conn, buffered: x.out}
	x.pool.streams.add(d)
	return d
}

func (d *download) Read(p []byte) (int, error) {
	if d.x == nil {
		return 0, io.ErrClosedPipe
	}
	if len(d.buffered) > 0 {
		n := copy(p, d.buffered)
		d.buffered = d.buffered[n:]
		return n, nil
	}
	d.conn.readUntil(time.Now().Add(d.x.pool.streamTimeout))
	return d.x.body.Read(p)
}

func (d *download) Close() error {
	if d.x != nil {
		d.x.pool.streams.remove(d)
		d.x.finish()
		d.x = nil
	}
	return nil
}

func (d *download) abort() { d.conn.close() }
