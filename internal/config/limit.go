package config

import (
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Limit is a set of token buckets, one for each value of By.
type Limit struct {
	By By `yaml:"by" required:"ip"`
	// Rate is written N/s, N/m or N/h.
	Rate Rate `yaml:"rate" required:"20/s"`
	// Burst defaults to a second's worth, and at least 1.
	Burst int `yaml:"burst" min:"1" max:"1000000000"`
	// Shared keeps the buckets in Redis, for all gateways together. While Redis is unreachable, each gateway counts alone.
	Shared bool `yaml:"shared"`
	// Delay is how long a request may wait for a token rather than be refused. Default none.
	Delay time.Duration `yaml:"delay" min:"0s" max:"1m"`
	// Exempt clients are never limited.
	Exempt Clients `yaml:"exempt"`
	// Deny lists clients that are always refused.
	Deny Clients `yaml:"deny"`
	// Shadow counts and logs what would be refused, and refuses nothing.
	Shadow bool `yaml:"shadow"`
	// MaxKeys bounds the buckets kept in memory. Default 1000000.
	MaxKeys int `yaml:"max_keys" default:"1000000" min:"1" max:"100000000"`

	burstFollows bool // the burst was left out, so it goes with the rate
}

// By is a limit's key: the word all, or sources.
type By struct {
	All     bool
	Sources Sources
}

// Rate is a number of tokens for each period.
type Rate struct {
	Tokens float64
	Per    time.Duration
}

// PerSecond is the rate in tokens a second.
func (r Rate) PerSecond() float64 { return r.Tokens / r.Per.Seconds() }

// Clients is a list of values and networks.
type Clients struct {
	// Values holds every entry as written, and is compared with the limit's key.
	Values []string
	// Networks holds the entries that are addresses or CIDR ranges, and is compared with the client's address.
	Networks []netip.Prefix
}

func (b *By) DecodeYAML(at *decode.Place, n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		if !at.ReadText(n) {
			return
		}
		if b.All = strings.EqualFold(strings.TrimSpace(at.Text), "all"); b.All {
			return
		}
	}
	at.List(n, &b.Sources, `min:"1" max:"16"`)
}

// AllowsNull lets the list stay in the file while its entries are commented out.
func (*Clients) AllowsNull() bool { return true }

func (cs *Clients) DecodeYAML(at *decode.Place, n *yaml.Node) {
	at.Decode(n, &cs.Values)
	for i, value := range cs.Values {
		if network, ok := decode.ParseNetwork(value); ok {
			cs.Networks = append(cs.Networks, network)
		}
		if entry := at.Index(i); value == "" && entry.Valid() {
			entry.ReportEmpty()
		}
	}
}

// checkNetworks finds entries that could never match, which in deny would let a client in unnoticed.
func (cs *Clients) checkNetworks(at *decode.Place, onlyNetworks bool) {
	for i, value := range cs.Values {
		address, _, isRange := strings.Cut(value, "/")
		_, isAddress := decode.ParseNetwork(address)
		if entry := at.Index(i); entry.Valid() && (onlyNetworks || isRange && isAddress) {
			entry.Network()
		}
	}
}

func (l *Limit) followRate() {
	if l.burstFollows && l.Rate.Per > 0 {
		l.Burst = max(1, int(math.Ceil(l.Rate.PerSecond())))
	}
}

func (l *Limit) onlyNetworks() bool {
	return l.By.All || len(l.By.Sources) == 1 && l.By.Sources[0].isPlain(FromIP)
}

func (l *Limit) Check(at *decode.Place, c *Config) {
	l.burstFollows = l.Burst == 0
	l.followRate()
	l.By.Sources.checkNoLine(at.Key("by"))
	l.Exempt.checkNetworks(at.Key("exempt"), l.onlyNetworks())
	l.Deny.checkNetworks(at.Key("deny"), l.onlyNetworks())
	if l.Shared && c.Redis == nil {
		at.Key("shared").Warnf("there is no redis, so each gateway counts alone; add redis, or remove shared")
	}

	spends := func(f Filter) bool { return f.Kind == LimitFilter && c.Limits[f.Name] == l }
	if !slices.ContainsFunc(c.Routes, func(r *Route) bool { return slices.ContainsFunc(r.Filters, spends) }) {
		at.Warnf("no route uses this limit, so it limits nothing; add it to a route's filters, or remove it")
	}
}

const maxTokens = 1_000_000_000

func (r *Rate) ParseText(at *decode.Place) {
	if !at.CheckHalfWidth() {
		return
	}
	tokens, unit, ok := decode.SplitNumber(at.Text)
	per := time.Second
	switch strings.ToLower(strings.ReplaceAll(unit, " ", "")) {
	case "/s", "/sec", "/second":
	case "/m", "/min", "/minute":
		per = time.Minute
	case "/h", "/hour":
		per = time.Hour
	default:
		ok = ok && unit == ""
	}
	switch {
	case !ok:
		at.Errorf("%s is not a rate; write N/s, N/m or N/h, such as 20/s", at.Display())
	case unit == "":
		at.Errorf("%s has no period; write %s/s or %[2]s/m", at.Display(), at.ExampleNumber())
	case tokens < 0.001 || tokens > maxTokens:
		at.Errorf("%s is out of range; write from 0.001 to %d before the slash", at.Display(), maxTokens)
	default:
		*r = Rate{Tokens: tokens, Per: per}
	}
}

// String is the rate as the file writes it.
func (r Rate) String() string {
	return strconv.FormatFloat(r.Tokens, 'f', -1, 64) + "/" + r.Per.String()[1:2] // 1s, 1m0s or 1h0m0s
}
