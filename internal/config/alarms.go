package config

import (
	"strings"
	"time"
	"unicode"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Alarms says where alarms go, beside the log and the status. Its values are secrets, and are never shown.
type Alarms struct {
	// Webhook gets a POST when an alarm starts and when it ends. Required.
	Webhook string `yaml:"webhook" required:"\"${ALARM_WEBHOOK}\""`
	// Headers go with each POST. Default none.
	Headers map[string]string `yaml:"headers" max:"64"`
	// Timeout bounds one try. Default 5s.
	Timeout time.Duration `yaml:"timeout" default:"5s" min:"10ms" max:"1m"`
}

func (a *Alarms) Check(at *decode.Place, _ *Config) {
	u := parseURL(at.Key("webhook"), "https://chat.example/hooks/abc", "https", "http")
	if u != nil && u.Scheme == "http" && !isLoopback(u.Hostname()) {
		at.Key("webhook").Warnf("is plain HTTP, so the network can read it and its headers; use https://")
	}
	for name, value := range a.Headers {
		switch header := at.Key("headers").Key(name); {
		case !header.Valid():
		case !isToken(name):
			header.KeyErrorf("is not a header's name; write it like Authorization")
		case strings.EqualFold(name, "Host"), strings.EqualFold(name, "Content-Length"), strings.EqualFold(name, "Transfer-Encoding"):
			header.KeyErrorf("is set by the gateway; remove it")
		case strings.ContainsFunc(value, unicode.IsControl):
			header.Errorf("holds a line break or another control character, which a header cannot; remove it")
		}
	}
}
