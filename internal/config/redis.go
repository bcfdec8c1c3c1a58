package config

import (
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Redis is the server that refuses most losing requests before they reach the ledger.
type Redis struct {
	URL string `yaml:"url" required:"redis://127.0.0.1:6379"`
	// Addresses are more sentinels or cluster nodes to ask, beside the URL's. Default: none.
	Addresses []string `yaml:"addresses" max:"64"`
	// Sentinel is set when URL and Addresses name sentinels. A cluster is recognised by itself.
	Sentinel *Sentinel  `yaml:"sentinel"`
	TLS      *ClientTLS `yaml:"tls"`
	// Timeout is the longest that a request waits for Redis. Default 100ms.
	Timeout time.Duration `yaml:"timeout" default:"100ms" min:"1ms" max:"1m"`
	Breaker Breaker       `yaml:"breaker"`
}

// Sentinel says what to ask the sentinels for. The URL's user and password are the master's, and never go to them.
type Sentinel struct {
	Master string `yaml:"master" required:"mymaster"`
	// User and Password are the sentinels' own. Default: none.
	User     string `yaml:"user"`
	Password string `yaml:"password"`
}

// Breaker says when to give up on Redis, and for how long.
type Breaker struct {
	// Failures in a row open the breaker. Default 5.
	Failures int `yaml:"failures" default:"5" min:"1" max:"1000000"`
	// OpenFor is the wait before Redis is tried again. Default 2s.
	OpenFor time.Duration `yaml:"open_for" default:"2s" min:"1ms" max:"1h"`
}

func (r *Redis) Check(at *decode.Place, _ *Config) {
	for i, address := range r.Addresses {
		host, port, _ := net.SplitHostPort(address)
		number, err := strconv.ParseUint(port, 10, 16)
		if entry := at.Key("addresses").Index(i); entry.Valid() && (err != nil || number == 0 || !isHost(host)) {
			entry.Errorf("is not a host and port; write it like 10.0.0.2:6379, with no scheme or password")
		}
	}
	if u := parseURL(at.Key("url"), "redis://127.0.0.1:6379", "redis", "rediss", "valkey", "valkeys", "unix"); u != nil {
		r.checkAgainstURL(at, u)
	}
}

func (r *Redis) checkAgainstURL(at *decode.Place, u *url.URL) {
	if r.TLS != nil && u.Scheme != "rediss" && u.Scheme != "valkeys" {
		at.Key("tls").KeyErrorf("would not be used; start redis.url with rediss://, or remove this")
	}
	if u.Scheme == "unix" {
		if r.Sentinel != nil || len(r.Addresses) > 0 {
			at.Key("url").Errorf("a socket reaches one server only; with sentinel or addresses, write it like redis://10.0.0.1:6379")
		}
		return
	}
	var number uint64
	if database := strings.TrimPrefix(u.Path, "/"); database != "" {
		var err error
		if number, err = strconv.ParseUint(database, 10, 31); err != nil {
			at.Key("url").Errorf("its path is not a database number; write it like redis://127.0.0.1:6379/0")
		}
	}
	switch {
	case r.Sentinel != nil && u.Port() == "":
		at.Key("url").Errorf("names a sentinel, so it needs the sentinel's port; write it like redis://10.0.0.1:26379")
	case r.Sentinel == nil && len(r.Addresses) > 0 && number != 0:
		at.Key("url").Errorf("a cluster has only database 0; remove the number, or add redis.sentinel if these are sentinels")
	}
}

func (*Sentinel) Check(at *decode.Place, _ *Config) {
	checkLineEnd(at.Key("user"))
	checkLineEnd(at.Key("password"))
}
