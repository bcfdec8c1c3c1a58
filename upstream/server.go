package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/socket"
)

const (
	// maxDialTime leaves room for two lost SYNs.
	maxDialTime = 5 * time.Second
	// freshFor is how long a spare connection is good for an order. The shop may close an older
	// one just as the order is written, which would leave a hold in doubt; a new one costs less.
	freshFor = 500 * time.Millisecond
	// minReadBuffer lets one read take in a small reply, however low max_header_size is.
	minReadBuffer = 4 << 10
)

// server is one origin: its spare connections here, its health in health.go.
type server struct {
	origin, host, address string
	tls                   *tls.Config // nil for http
	dialTimeout           time.Duration
	idleTimeout           time.Duration
	maxSpare, readBuffer  int
	log                   *zap.Logger

	ailments   atomic.Uint32
	lostOrders atomic.Int32
	lastLoss   atomic.Pointer[time.Time]

	mu     sync.Mutex
	spare  []*conn // the newest last
	closed bool
}

func newServer(origin string, c *config.Upstream, t *tls.Config, maxHeader int, log *zap.Logger) (*server, bool) {
	u, err := url.Parse(origin)
	if err != nil || u.Hostname() == "" || u.User != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, false
	}
	s := &server{
		origin: origin,
		host:   u.Host,
		// A share of the timeout, so that a silent server leaves time for the next.
		dialTimeout: min(maxDialTime, c.Timeout/time.Duration(len(c.Servers))),
		idleTimeout: c.IdleTimeout,
		maxSpare:    c.MaxInFlight,
		readBuffer:  max(minReadBuffer, maxHeader),
		log:         log.With(zap.String("server", origin)),
	}
	port := "80"
	if u.Scheme == "https" {
		port = "443"
		s.tls = t.Clone()
		s.tls.ServerName = cmp.Or(t.ServerName, u.Hostname())
	}
	s.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return s, true
}

// connect returns a spare connection that is still open, or else a new one.
// If the caller asks, a spare with an asker is left for that to check.
func (s *server) connect(now time.Time, order, asks bool) (c *conn, reused bool, err error) {
	for c = s.takeSpare(now, order); c != nil; c = s.takeSpare(now, order) {
		if now.Before(c.expires) && (asks && c.asker != nil || c.quiet()) {
			return c, true, nil
		}
		c.close()
	}
	c, err = s.dial(context.Background())
	s.note(unreachable, err)
	return c, false, err
}

func (s *server) dial(ctx context.Context) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.dialTimeout)
	defer cancel()
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	wire := socket.Lean(tcp)
	if s.tls != nil {
		secure := tls.Client(wire, s.tls)
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = tcp.Close()
			return nil, err
		}
		wire = secure
	}
	return newConn(s, tcp, wire), nil
}

func (s *server) takeSpare(now time.Time, order bool) *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.spare) - 1
	if last < 0 || (order && now.Sub(s.spare[last].spareSince) > freshFor) {
		return nil
	}
	c := s.spare[last]
	s.spare[last] = nil
	s.spare = s.spare[:last]
	return c
}

// keep takes back a connection whose reply has been read to its end.
func (s *server) keep(c *conn, life time.Duration) {
	c.spareSince = time.Now()
	c.expires = c.spareSince.Add(life)
	s.mu.Lock()
	if !s.closed {
		s.spare = append(s.spare, c)
		c = nil
		if len(s.spare) > s.maxSpare {
			c = s.spare[0]
			s.spare = slices.Delete(s.spare, 0, 1)
		}
	}
	s.mu.Unlock()
	if c != nil {
		c.close()
	}
}

func (s *server) closeExpired(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spare = slices.DeleteFunc(s.spare, func(c *conn) bool {
		if now.Before(c.expires) {
			return false
		}
		c.close()
		return true
	})
}

func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.spare {
		c.close()
	}
	s.spare, s.closed = nil, true
}
