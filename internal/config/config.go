// Package config defines every key of the operator's YAML file, with its default and its checks. It also parses the
// small languages in the values: sources, templates and the SQL of lookups.
//
// Start with Config in config.go. Each section has a file of its own, and Load is in load.go. To add a key, add a field
// with the tags that package decode describes, and describe it in the manual.
package config

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Config is a whole file, checked and with every default filled in.
type Config struct {
	Version int `yaml:"version" default:"1"`
	// Listen is where buyers connect. Default 127.0.0.1:8080.
	Listen string `yaml:"listen" default:"127.0.0.1:8080"`
	// TrustedProxies are the only peers that may set X-Forwarded-*. Default none.
	TrustedProxies []netip.Prefix `yaml:"trusted_proxies"`
	// Admin is nil when there is no admin listener.
	Admin *Admin `yaml:"admin"`
	// Ledger is needed with sales.
	Ledger *Ledger `yaml:"ledger"`
	// Redis is nil when the gateway always runs in DB-lock mode.
	Redis     *Redis               `yaml:"redis"`
	Log       Log                  `yaml:"log"`
	Server    Server               `yaml:"server"`
	Upstreams map[string]*Upstream `yaml:"upstreams" required:"{shop: {servers: [http://127.0.0.1:8081]}}" min:"1" max:"1000"`
	// Buyer says who the buyer is on routes without a buyer of their own.
	Buyer   Sources            `yaml:"buyer" min:"1" max:"16"`
	Limits  map[string]*Limit  `yaml:"limits" max:"10000"`
	Lookups map[string]*Lookup `yaml:"lookups" names:"64" max:"1000"`
	Sales   map[string]*Sale   `yaml:"sales" names:"64" max:"1000"`
	// Captchas are what the captcha filters ask for.
	Captchas map[string]*Captcha `yaml:"captchas" names:"64" max:"100"`
	// Rooms are the waiting rooms that the room filters ask a pass of.
	Rooms map[string]*Room `yaml:"rooms" names:"64" max:"100"`
	// Brokers are where queued orders and events may be published.
	Brokers map[string]*Broker `yaml:"brokers" names:"64" max:"100"`
	// Events is nil when the journal is not published.
	Events *Events `yaml:"events"`
	// Secret signs tokens. Default: the one that the ledger generated.
	Secret string `yaml:"secret"`
	// PreviousSecrets sign nothing, but what they signed is still accepted. Default none.
	PreviousSecrets []string `yaml:"previous_secrets" max:"4"`
	// Alarms is nil when alarms go only to the log and the status.
	Alarms *Alarms `yaml:"alarms"`
	// Replies reshapes refusals, where a route's own replies do not.
	Replies Replies `yaml:"replies"`
	// Pages brands the pages that shoppers see.
	Pages Pages `yaml:"pages"`
	// CORS is nil when pages on other origins cannot read the gateway's replies.
	CORS *CORS `yaml:"cors"`
	// Routes are tried in order; the first match wins.
	Routes []*Route `yaml:"routes" required:"[{upstream: shop}]" min:"1" max:"10000"`

	// JWTs are all the jwt sources in the file.
	JWTs []*JWT
}

func (c *Config) Check(at *decode.Place, _ *Config) {
	if version := at.Key("version"); version.Valid() && c.Version != 1 {
		version.Errorf("%s is not a version that this build reads; write 1", version.Display())
	}
	checkListen(at.Key("listen"))
	for i, network := range c.TrustedProxies {
		if network.Bits() == 0 {
			at.Key("trusted_proxies").Index(i).Warnf("trusts every peer, so any client can choose its own address; list only your proxies")
		}
	}
	c.Buyer.checkBuyer(at.Key("buyer"))
	if len(c.Sales) > 0 && at.Key("ledger").Missing() {
		at.Key("sales").KeyErrorf("sales need a ledger to count in; add ledger: {url: \"sqlite:stockgate.db\"}")
	}
	checkRoutes(at.Key("routes"), c.Routes)
	c.checkLookups(at)
	c.checkCaptchas(at)
	c.checkRooms(at)
}

// Log shapes the log on standard error.
type Log struct {
	// Level is debug, info, warn or error. Default info.
	Level string `yaml:"level" default:"info" words:"debug info warn error"`
	// Access logs every request, at the level info. Default false.
	Access bool `yaml:"access"`
}

// resolve finds the entry of a top-level section that a value refers to, or reports that there is none.
func resolve[T any](at *decode.Place, name, section string, entries map[string]*T) *T {
	entry := entries[name]
	switch {
	case entry != nil || !at.Valid() || at.Root().Key(section).Unread:
	case len(entries) == 0:
		at.Errorf("%s is not defined; add it under a top-level %q", at.Display(), section)
	default:
		at.Errorf("%s is not in %s; %s", at.Display(), section, decode.Suggest(name, slices.Sorted(maps.Keys(entries))))
	}
	return entry
}
