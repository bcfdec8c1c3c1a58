package config

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// CORS lets pages on other origins read the gateway's own replies. The shop's are left alone.
type CORS struct {
	// Origins are as browsers send them, or the one entry "*".
	Origins []string `yaml:"origins" required:"[https://shop.example]" min:"1" max:"256"`
	// Credentials lets the page send cookies. Default true, and false with "*".
	Credentials bool `yaml:"credentials" default:"true"`
	// Headers are those that a preflight allows. Default: those that it asks for.
	Headers []string `yaml:"headers" min:"1" max:"64"`
	// Expose names headers that the page may read, besides the gateway's own.
	Expose []string `yaml:"expose" max:"64"`
	// MaxAge is how long a browser may keep a preflight's answer. Default 10m.
	MaxAge time.Duration `yaml:"max_age" default:"10m" min:"0s" max:"24h"`
}

func (c *CORS) Check(at *decode.Place, _ *Config) {
	for i, origin := range c.Origins {
		switch entry := at.Key("origins").Index(i); {
		case !entry.Valid():
		case origin != "*":
			c.Origins[i] = parseOrigin(entry)
		case len(c.Origins) > 1:
			entry.Errorf(`"*" is every origin; keep it alone, or remove it`)
		}
	}
	if slices.Contains(c.Origins, "*") {
		if credentials := at.Key("credentials"); credentials.Given && c.Credentials {
			credentials.Errorf(`cannot go with "*", or any site could read a buyer's replies; list the origins`)
		}
		c.Credentials = false
	}
	checkHeaderNames(at.Key("headers"), c.Headers)
	checkHeaderNames(at.Key("expose"), c.Expose)
}

// parseOrigin returns the value as a browser would write it (RFC 6454, section 6.2).
func parseOrigin(at *decode.Place) string {
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(at.Text), "/"))
	if err != nil || u.Scheme == "" || !decode.IsWord(u.Host, "-._:[]") || u.String() != u.Scheme+"://"+u.Host {
		at.Errorf("is not an origin; write a scheme and a host in ASCII, with no path or wildcard, as in https://shop.example")
		return ""
	}
	if port := u.Port(); u.Scheme == "http" && port == "80" || u.Scheme == "https" && port == "443" {
		u.Host = strings.TrimSuffix(u.Host, ":"+port)
	}
	return u.String()
}

func checkHeaderNames(at *decode.Place, names []string) {
	for i, name := range names {
		if entry := at.Index(i); entry.Valid() && (!isToken(name) || name == "*") {
			entry.Errorf("%s is not a header's name; list each by name, as in [Authorization, Content-Type]", entry.Display())
		}
	}
}
