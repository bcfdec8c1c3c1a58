// Package upstream forwards requests to the shop's servers, as they came, and never twice.
//
// It knows whether a request was never written or may have been seen, and nothing of sales or holds.
// Start with Forward and Send; exchange.go is the one round trip that both are made of.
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
)

// Pool is the servers of one upstream. It is safe for concurrent use.
type Pool struct {
	timeout       time.Duration
	maxWait       time.Duration // at most timeout
	streamTimeout time.Duration
	writeTimeout  time.Duration // the client's, for replies that the pool writes itself
	log           *zap.Logger

	servers []*server
	turn    atomic.Uint64
	slots   *slots
	// uploads keeps slow senders to half of the slots, so that they cannot shut out orders.
	uploads   *slots
	streams   streams
	exchanges sync.Pool

	made time.Time
	// calmAt is the age at which each lane is no longer taken to be overloaded.
	calmAt [lanes]atomic.Int64
	// expected counts the orders that are at the ledger.
	expected atomic.Int64

	stop     context.CancelFunc
	watchers sync.WaitGroup
}

// Status is what a pool is doing.
type Status struct {
	Healthy     bool `json:"healthy"`
	InFlight    int  `json:"in_flight"`
	MaxInFlight int  `json:"max_in_flight"`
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
	if len(c.Servers) == 0 || c.Timeout <= 0 || c.MaxInFlight <= 0 || c.StreamTimeout <= 0 {
		return nil, fmt.Errorf("upstream %s: needs servers, and timeout, max_in_flight and stream_timeout above zero", name)
	}
	tlsConfig, err := newTLSConfig(c.TLS)
	if err != nil {
		return nil, fmt.Errorf("upstream %s: %w", name, err)
	}
	p := &Pool{
		timeout:       c.Timeout,
		maxWait:       min(c.Timeout, cmp.Or(c.MaxWait, c.Timeout)),
		made:          time.Now(),
		streamTimeout: c.StreamTimeout,
		writeTimeout:  s.WriteTimeout,
		log:           log.With(zap.String("upstream", name)),
		slots:         newSlots(c.MaxInFlight),
		uploads:       newSlots(max(1, c.MaxInFlight/2)),
	}
	p.exchanges.New = func() any { return newExchange(p) }
	for i, origin := range c.Servers {
		srv, ok := newServer(origin, c, tlsConfig, int(s.MaxHeaderSize), p.log)
		if !ok {
			return nil, fmt.Errorf("upstream %s: server %d is no origin; write http://host:port or https://host:port", name, i+1)
		}
		p.servers = append(p.servers, srv)
	}
	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	for _, srv := range p.servers {
		p.watchers.Go(func() { srv.watch(ctx) })
		if c.Health != nil {
			p.watchers.Go(func() { p.checkOften(ctx, srv, *c.Health) })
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

// Healthy reports whether any server would be sent an order, if only as a trial. It takes no lock.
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
	st := Status{Healthy: p.Healthy(), MaxInFlight: p.MaxInFlight(), Streams: p.streams.count()}
	st.InFlight, st.Waiting = p.slots.count()
	_, uploads := p.uploads.count()
	st.Waiting += uploads
	for _, s := range p.servers {
		problem := unhealthyReason(s.ailments.Load()).String()
		st.Servers = append(st.Servers, ServerStatus{URL: s.origin, Healthy: problem == "", Problem: problem})
	}
	return st
}

// Close stops the health checks, closes spare connections, and ends every stream and WebSocket.
// Requests that are waiting for their reply still get it.
func (p *Pool) Close() {
	p.Retire()
	p.streams.close()
}

// Retire is the part of Close that lets streams and WebSockets go on.
func (p *Pool) Retire() {
	p.stop()
	p.watchers.Wait()
	for _, s := range p.servers {
		s.close()
	}
}
