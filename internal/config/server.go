package config

import (
	"math"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Server bounds what a client may cost.
type Server struct {
	// ReadTimeout is the time to send a request's headers, and a body that the gateway reads.
	// A streamed upload may pause for this long. Default 10s.
	ReadTimeout time.Duration `yaml:"read_timeout" default:"10s" min:"1ms" max:"1d"`
	// WriteTimeout is how long a client may leave a reply unread. Default 30s.
	WriteTimeout time.Duration `yaml:"write_timeout" default:"30s" min:"1ms" max:"1d"`
	// IdleTimeout closes a connection that sends no request. Default 75s.
	IdleTimeout time.Duration `yaml:"idle_timeout" default:"75s" min:"1ms" max:"1d"`
	// MaxHeaderSize bounds a request's or a reply's headers. Default 32KB.
	MaxHeaderSize Size `yaml:"max_header_size" default:"32KB" min:"1KB" max:"1MB"`
	// MaxBodySize bounds a body that the gateway has to read, such as an order's. Default 1MB.
	MaxBodySize Size `yaml:"max_body_size" default:"1MB" min:"1" max:"1GB"`
	// MaxConnections bounds the open client connections. It is lowered to fit the limit on open files. Default 100000.
	MaxConnections int `yaml:"max_connections" default:"100000" min:"1" max:"10000000"`
	// MaxInFlight bounds the requests of one kind that are being handled; more are busy. Default 10000.
	MaxInFlight int `yaml:"max_in_flight" default:"10000" min:"1" max:"10000000"`
	// DrainDelay is how long a stopping gateway goes on serving after its readiness has failed. Default 0s.
	DrainDelay time.Duration `yaml:"drain_delay" default:"0s" min:"0s" max:"1h"`
	// ProxyProtocol expects a PROXY protocol header on each connection from a trusted proxy. Default false.
	ProxyProtocol bool `yaml:"proxy_protocol"`
	// TLS is nil when buyers speak plain HTTP.
	TLS *ListenerTLS `yaml:"tls"`
}

func (s *Server) Check(at *decode.Place, c *Config) {
	if s.ProxyProtocol && len(c.TrustedProxies) == 0 && !at.Root().Key("trusted_proxies").HasError {
		at.Key("proxy_protocol").Errorf("is read only from trusted_proxies, and there are none; list your balancer there")
	}
}

// Size is a number of bytes, written as 512, 32KB or 1MB; a KB is 1,024 bytes.
type Size int

func (s *Size) ParseText(at *decode.Place) {
	if !at.CheckHalfWidth() {
		return
	}
	number, unit, ok := decode.SplitNumber(at.Text)
	switch strings.ToLower(unit) {
	case "", "b":
	case "k", "kb", "kib":
		number *= 1 << 10
	case "m", "mb", "mib":
		number *= 1 << 20
	case "g", "gb", "gib":
		number *= 1 << 30
	default:
		ok = false
	}
	if !ok {
		at.Errorf("%s is not a size; write bytes, KB or MB, such as 512, 32KB or 1MB", at.Display())
	}
	*s = Size(min(number, math.MaxInt32))
}
