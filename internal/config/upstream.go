package config

import (
	"cmp"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// MaxAdaptiveInFlight is as high as the limit of an upstream without max_in_flight goes.
const MaxAdaptiveInFlight = 1024

// Upstream is a pool of the shop's servers.
type Upstream struct {
	// Servers are origins: http://host:port or https://host:port, with no path.
	Servers []string `yaml:"servers" required:"[http://127.0.0.1:8081]" min:"1" max:"1000"`
	// Timeout bounds the wait for a slot, and then the wait for the reply. Default 10s.
	Timeout time.Duration `yaml:"timeout" default:"10s" min:"1ms" max:"1h"`
	// MaxInFlight bounds the requests that the shop is working on. Default: it adapts to the shop's latency.
	MaxInFlight int `yaml:"max_in_flight" min:"1" max:"1000000"`
	// MaxWait is the longest queue for a slot, in time, that a request may join under overload. Default 1s.
	MaxWait time.Duration `yaml:"max_wait" default:"1s" min:"1ms" max:"1h"`
	// IdleTimeout closes a spare connection; keep it under the shop's own. Default 4s.
	IdleTimeout time.Duration `yaml:"idle_timeout" default:"4s" min:"1ms" max:"1d"`
	// StreamTimeout ends a download, event stream or WebSocket that is silent this long. Default 5m.
	StreamTimeout time.Duration `yaml:"stream_timeout" default:"5m" min:"1ms" max:"7d"`
	// Health is nil when servers are judged by real requests alone.
	Health *Health `yaml:"health"`
	// TLS tunes how https servers are verified.
	TLS UpstreamTLS `yaml:"tls"`
}

// Health asks each server for a page; a 2xx or 3xx means healthy.
type Health struct {
	Path string `yaml:"path" required:"/health"`
	// Every defaults to 2s.
	Every time.Duration `yaml:"every" default:"2s" min:"1ms" max:"1h"`
	// Headers are sent with each check. Host replaces the server's own address.
	Headers map[string]string `yaml:"headers" max:"64"`
}

// UpstreamTLS is for a shop whose certificate the system does not trust under its address.
type UpstreamTLS struct {
	// CAFile is a PEM file of authorities. Load makes it absolute. Default: the system's.
	CAFile string `yaml:"ca_file"`
	// ServerName is the name on the certificate. Default: the server's host.
	ServerName string `yaml:"server_name"`
}

// MostInFlight is the most requests that the shop can get at once from one gateway.
func (u *Upstream) MostInFlight() int { return cmp.Or(u.MaxInFlight, MaxAdaptiveInFlight) }

func (u *Upstream) Check(at *decode.Place, c *Config) {
	for i := range u.Servers {
		u.checkServer(at.Key("servers").Index(i), i, c)
	}
	isHTTPS := func(server string) bool { return strings.HasPrefix(server, "https:") }
	if u.TLS != (UpstreamTLS{}) && !slices.ContainsFunc(u.Servers, isHTTPS) {
		at.Key("tls").Warnf("has no effect, since no server is https; remove it, or write https://")
	}
	if !slices.ContainsFunc(c.Routes, func(r *Route) bool { return c.Upstreams[r.Upstream] == u }) && !c.callsUpstream(u) {
		at.Warnf("no route uses this upstream; name it in a route, or remove it")
	}
}

// checkServer leaves the server as scheme://host, with its port if it had one.
func (u *Upstream) checkServer(at *decode.Place, i int, c *Config) {
	server := parseURL(at, "http://127.0.0.1:8081", "http", "https")
	if server == nil {
		return
	}
	u.Servers[i] = server.Scheme + "://" + strings.ToLower(server.Host)
	switch host, _, _ := net.SplitHostPort(server.Host); {
	case server.User != nil:
		at.Errorf("holds a user or password, which would not be sent; remove it")
	case server.Path != "" && server.Path != "/" || server.RawQuery != "":
		at.Errorf("has a path or query, but requests keep their own; end it after the host and port")
	case slices.Contains(u.Servers[:i], u.Servers[i]):
		at.Errorf("is listed twice; keep one")
	case isLoopback(host) && sameListener(server.Host, c.Listen):
		at.Errorf("is the gateway's own listen address, so requests would go round for ever; name the shop's")
	}
}

func (h *Health) Check(at *decode.Place, _ *Config) {
	path := at.Key("path")
	if path.Valid() && (h.Path[0] != '/' || strings.ContainsFunc(h.Path, func(r rune) bool { return r <= ' ' || r > '~' })) {
		path.Errorf("is not a path to request; start it with / and percent-escape spaces, as in /health")
	}
	checkHeaders(at.Key("headers"), h.Headers)
}

func (t *UpstreamTLS) Check(at *decode.Place, _ *Config) {
	if t.CAFile != "" {
		t.CAFile = at.Key("ca_file").AbsolutePath(t.CAFile)
	}
	name := at.Key("server_name")
	if t.ServerName != "" && !isHost(t.ServerName) {
		name.Errorf("is not a host name; write it like shop.example, with no scheme or port")
	}
}
