// Package upstream forwards requests to the shop's servers. It sends each request unchanged, and at most once.
//
// For an order it reports whether nothing was written, or the shop may have acted. It knows nothing of sales or holds.
//
// Start with Pool, then Forward for ordinary requests and Send for orders. Both use an exchange, which is one request
// and its reply. slots.go, lanes.go and shed.go bound the load on the shop, internal/pace finds that bound if the
// config gives none, and health.go takes failing servers out of use.
//
// The package takes Stockgate's internal types, so other programs cannot use it, and its names may change in any release.
package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/upstream/internal/pace"
)

// Pool is the servers of one upstream. It is safe for concurrent use.
type Pool struct {
	timeout       time.Duration
	maxWait       time.Duration // at most timeout
	streamTimeout time.Duration
	writeTimeout  time.Duration // towards the client, for replies that the pool writes itself
	log           *zap.Logger

	servers []*server
	turn    atomic.Uint64
	slots   slots
	// uploads limits streamed uploads to half of the slots, so that slow senders cannot block orders.
	uploads   slots
	streams   streams
	exchanges sync.Pool

	created time.Time
	// overloadedUntil is, for each lane, the age of the pool until which the lane counts as overloaded.
	overloadedUntil [lanes]atomic.Int64
	// expected counts the orders that are waiting for the ledger, and may soon need a slot.
	expected atomic.Int64

	stop     context.CancelFunc
	watchers sync.WaitGroup
}

// Status is what a pool is doing.
type Status struct {
	Healthy  bool `json:"healthy"`
	InFlight int  `json:"in_flight"`
	// MaxInFlight is the limit in force. If it is Adaptive, it follows the shop's latency.
	MaxInFlight int  `json:"max_in_flight"`
	Adaptive    bool `json:"adaptive"`
	Waiting     int  `json:"waiting"`
	// Streams are the downloads, event streams and WebSockets, which hold no slot.
	Streams int            `json:"streams"`
	Servers []ServerStatus `json:"servers"`
}

// ServerStatus is one server's health.
type ServerStatus struct {
	URL     string `json:"url"`
	Healthy bool   `json:"healthy"`
	// Problem says why the server is not healthy.
	Problem string `json:"problem,omitempty"`
}

// New builds a pool from a checked config. It connects to nothing until it is used or a health check is due.
func New(name string, c *config.Upstream, s *config.Server, log *zap.Logger) (*Pool, error) {
	if len(c.Servers) == 0 || c.Timeout <= 0 || c.StreamTimeout <= 0 {
		return nil, fmt.Errorf("upstream %s: needs servers, and timeout and stream_timeout above zero", name)
	}
	tlsConfig, err := newTLSConfig(c.TLS)
	if err != nil {
		return nil, fmt.Errorf("upstream %s: %w", name, err)
	}
	p := &Pool{
		timeout:       c.Timeout,
		maxWait:       min(c.Timeout, cmp.Or(c.MaxWait, c.Timeout)),
		created:       time.Now(),
		streamTimeout: c.StreamTimeout,
		writeTimeout:  s.WriteTimeout,
		log:           log.With(zap.String("upstream", name)),
	}
	p.SetMaxInFlight(c.MaxInFlight)
	p.exchanges.New = func() any { return newExchange(p) }
	for i, origin := range c.Servers {
		srv, ok := newServer(origin, c, tlsConfig, int(s.MaxHeaderSize), p.log)
		if !ok {
			return nil, fmt.Errorf("upstream %s: server %d is not a valid address; write http://host:port or https://host:port", name, i+1)
		}
		p.servers = append(p.servers, srv)
	}
	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	for _, srv := range p.servers {
		p.watchers.Go(func() { srv.monitor(ctx) })
		if c.Health != nil {
			p.watchers.Go(func() { p.runHealthChecks(ctx, srv, *c.Health) })
		}
	}
	return p, nil
}

func newTLSConfig(c config.UpstreamTLS) (*tls.Config, error) {
	t := &tls.Config{
		ServerName:         c.ServerName,
		MinVersion:         tls.VersionTLS12,
		ClientSessionCache: tls.NewLRUClientSessionCache(0),
	}
	if c.CAFile == "" {
		return t, nil
	}
	pem, err := os.ReadFile(c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("tls.ca_file: %w", err)
	}
	t.RootCAs = x509.NewCertPool()
	if !t.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("tls.ca_file: %s holds no certificate; give a PEM file", c.CAFile)
	}
	return t, nil
}

// Healthy reports whether any server would be sent an order, even a trial one. It takes no lock.
func (p *Pool) Healthy() bool { return p.countHealthy() > 0 }

func (p *Pool) countHealthy() int {
	n := 0
	for _, s := range p.servers {
		if s.healthy() {
			n++
		}
	}
	return n
}

// Timeout bounds the wait for a slot, and then the time from an order's first byte to the end of its reply.
func (p *Pool) Timeout() time.Duration { return p.timeout }

// Status takes a snapshot.
func (p *Pool) Status() Status {
	st := Status{Healthy: p.Healthy(), MaxInFlight: p.MaxInFlight(), Adaptive: p.slots.adaptive.Load(), Streams: p.streams.count()}
	st.InFlight, st.Waiting = p.slots.count()
	_, uploads := p.uploads.count()
	st.Waiting += uploads
	for _, s := range p.servers {
		problem := unhealthyReason(s.unhealthy.Load()).String()
		st.Servers = append(st.Servers, ServerStatus{URL: s.origin, Healthy: problem == "", Problem: problem})
	}
	return st
}

// Close stops the health checks, closes idle connections, and ends every stream and WebSocket.
// Requests that are waiting for their reply still get it.
func (p *Pool) Close() {
	p.Retire()
	p.streams.close()
}

// Retire is like Close, but lets streams and WebSockets continue.
func (p *Pool) Retire() {
	p.stop()
	p.watchers.Wait()
	for _, s := range p.servers {
		s.close()
	}
}

// nextServer picks among the healthy servers by round robin.
func (p *Pool) nextServer() (index int, anyHealthy bool) {
	if len(p.servers) == 1 {
		return 0, p.servers[0].healthy()
	}
	turn := int(p.turn.Add(1) % (1 << 30))
	if healthy := p.countHealthy(); healthy > 0 {
		skip := turn % healthy
		for i, s := range p.servers {
			if s.healthy() {
				skip--
				if skip < 0 {
					return i, true
				}
			}
		}
	}
	return turn % len(p.servers), false
}

// SetMaxInFlight changes the bound at once. With 0, the bound adapts to the shop, and keeps what it has learned if it
// did so already. Requests that are in flight are not interrupted.
func (p *Pool) SetMaxInFlight(n int) {
	if n == 0 {
		p.slots.adapt(pace.New(config.MaxAdaptiveInFlight, p.maxWait, p.timeout))
	} else {
		p.slots.fix(n)
	}
	p.uploads.fix(max(1, cmp.Or(n, nominalLimit)/2))
}

// MaxInFlight returns the current bound.
func (p *Pool) MaxInFlight() int { return int(p.slots.limit.Load()) }
