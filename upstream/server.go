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
	// maxIdleForOrder is how long an idle connection may be reused for an order. The shop may close an older one just
	// as the order is written, which would leave the outcome unknown. A new connection costs less than that.
	maxIdleForOrder = 500 * time.Millisecond
	// minReadBuffer lets one read take in a small reply, however low max_header_size is.
	minReadBuffer = 4 << 10
)

// server is one address of the shop, with its idle connections. Its health is tracked in health.go.
type server struct {
	origin, host, address string
	tls                   *tls.Config // nil for http
	dialTimeout           time.Duration
	idleTimeout           time.Duration
	maxIdle, readBuffer   int
	log                   *zap.Logger

	unhealthy  atomic.Uint32
	lostOrders atomic.Int32
	lastLoss   atomic.Pointer[time.Time]

	mu     sync.Mutex
	idle   []*conn // the newest last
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
		// Each server gets a share of the timeout, so that one that does not answer leaves time for the next.
		dialTimeout: min(maxDialTime, c.Timeout/time.Duration(len(c.Servers))),
		idleTimeout: c.IdleTimeout,
		maxIdle:     c.MostInFlight(),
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

// connect returns an idle connection that is still open, or else a new one. If the caller will write with Ask, which
// makes that check itself, connect skips it.
func (s *server) connect(now time.Time, order, useAsk bool) (c *conn, reused bool, err error) {
	for c = s.takeIdle(now, order); c != nil; c = s.takeIdle(now, order) {
		if now.Before(c.expires) && (useAsk && c.asker != nil || c.isReusable()) {
			return c, true, nil
		}
		c.close()
	}
	c, err = s.dial(context.Background())
	s.setHealth(unreachable, err)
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

func (s *server) takeIdle(now time.Time, order bool) *conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 || (order && now.Sub(s.idle[last].idleSince) > maxIdleForOrder) {
		return nil
	}
	c := s.idle[last]
	s.idle[last] = nil
	s.idle = s.idle[:last]
	return c
}

// putIdle takes back a connection whose reply has been read to its end.
func (s *server) putIdle(c *conn, life time.Duration) {
	c.idleSince = time.Now()
	c.expires = c.idleSince.Add(life)
	s.mu.Lock()
	if !s.closed {
		s.idle = append(s.idle, c)
		c = nil
		if len(s.idle) > s.maxIdle {
			c = s.idle[0]
			s.idle = slices.Delete(s.idle, 0, 1)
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
	s.idle = slices.DeleteFunc(s.idle, func(c *conn) bool {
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
	for _, c := range s.idle {
		c.close()
	}
	s.idle, s.closed = nil, true
}
