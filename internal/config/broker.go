package config

import (
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// The kinds of broker.
const (
	RabbitMQ    = "RabbitMQ"
	Kafka       = "Kafka"
	RedisStream = "Redis"
)

// Broker is one place to publish to. The scheme of its URL says which kind it is.
type Broker struct {
	URL string `yaml:"url" required:"amqp://user:password@127.0.0.1:5672/"`
	// Addresses are more Kafka brokers, Redis sentinels or Redis cluster nodes to ask. Default none.
	Addresses []string `yaml:"addresses" max:"64"`
	// Exchange and RoutingKey are RabbitMQ's. With no exchange, the routing key is a queue's name.
	Exchange   string `yaml:"exchange"`
	RoutingKey string `yaml:"routing_key"`
	// Topic and SASL are Kafka's.
	Topic string `yaml:"topic"`
	SASL  *SASL  `yaml:"sasl"`
	// Stream and Sentinel are Redis's.
	Stream   string    `yaml:"stream"`
	Sentinel *Sentinel `yaml:"sentinel"`
	// TLS adds to a URL whose scheme ends in s.
	TLS *ClientTLS `yaml:"tls"`
	// Timeout bounds one publish, including the time to connect. Default 5s.
	Timeout time.Duration `yaml:"timeout" default:"5s" min:"10ms" max:"1m"`
	// Forward names the request headers that travel with an order, besides the few that always do. Default none.
	Forward []string `yaml:"forward" max:"64"`
}

// SASL is how the gateway signs in to Kafka.
type SASL struct {
	Mechanism string `yaml:"mechanism" required:"scram-sha-512" words:"plain scram-sha-256 scram-sha-512"`
	User      string `yaml:"user" required:"stockgate"`
	Password  string `yaml:"password" required:"\"${KAFKA_PASSWORD}\""`
}

// maxAMQPName is the most that an AMQP short string holds.
const maxAMQPName = 255

var kafkaTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (b *Broker) scheme() string {
	scheme, _, _ := strings.Cut(strings.ToLower(b.URL), "://")
	return scheme
}

// Kind is RabbitMQ, Kafka or RedisStream.
func (b *Broker) Kind() string {
	switch b.scheme() {
	case "amqp", "amqps":
		return RabbitMQ
	case "kafka", "kafkas":
		return Kafka
	}
	return RedisStream
}

// Secure reports whether the URL asks for TLS.
func (b *Broker) Secure() bool {
	return slices.Contains([]string{"amqps", "kafkas", "rediss"}, b.scheme())
}

func (b *Broker) Check(at *decode.Place, _ *Config) {
	for i, address := range b.Addresses {
		host, port, _ := net.SplitHostPort(address)
		if entry := at.Key("addresses").Index(i); entry.Valid() && (!isHost(host) || !isPort(port) || port == "0") {
			entry.Errorf("is not a host and port; write it like 10.0.0.2:9092, with no scheme or password")
		}
	}
	for i, name := range b.Forward {
		switch entry := at.Key("forward").Index(i); {
		case !entry.Valid():
		case !isToken(name):
			entry.Errorf("is not a header's name; write it like X-Region")
		case strings.EqualFold(name, "Cookie"), strings.EqualFold(name, "Authorization"):
			entry.Warnf("lets whoever reads the broker act as the buyer; have the consumer use the order's buyer instead")
		}
	}
	u := parseURL(at.Key("url"), "amqp://user:password@127.0.0.1:5672/", "amqp", "amqps", "kafka", "kafkas", "redis", "rediss")
	if u == nil {
		return
	}
	if strings.Contains(u.EscapedPath()+u.RawQuery, "@") { // the start of the password would be dialled, and logged
		at.Key("url").Errorf("has an @ after its host; percent-escape any of @ : / ? # %% in a password")
		return
	}
	if b.TLS != nil && !b.Secure() {
		at.Key("tls").KeyErrorf("would not be used; start url with %ss://, or remove this", u.Scheme)
	}
	b.checkKeys(at)
	b.checkDestination(at, u)
}

func (b *Broker) checkKeys(at *decode.Place) {
	for key, kinds := range map[string][]string{
		"exchange": {RabbitMQ}, "routing_key": {RabbitMQ}, "topic": {Kafka}, "sasl": {Kafka},
		"stream": {RedisStream}, "sentinel": {RedisStream}, "addresses": {Kafka, RedisStream},
	} {
		if entry := at.Key(key); entry.Valid() && !slices.Contains(kinds, b.Kind()) {
			entry.KeyErrorf("means nothing to %s; remove it, or give the url of %s", b.Kind(), decode.JoinOr(kinds))
		}
	}
}

func (b *Broker) checkDestination(at *decode.Place, u *url.URL) {
	need := func(key, value string) {
		if entry := at.Key(key); value == "" && (entry.Missing() || entry.Valid()) {
			at.KeyErrorf("%s needs to be told where messages go; add %s: orders", b.Kind(), key)
		}
	}
	switch b.Kind() {
	case RabbitMQ:
		need("routing_key", b.Exchange+b.RoutingKey)
		if max(len(b.Exchange), len(b.RoutingKey)) > maxAMQPName {
			at.KeyErrorf("exchange and routing_key hold at most %d bytes each; shorten them", maxAMQPName)
		}
		if u.RawQuery != "" {
			at.Key("url").Errorf("takes no options; remove the ? and what follows, and use tls and timeout")
		}
	case Kafka:
		need("topic", b.Topic)
		if b.Topic != "" && !kafkaTopic.MatchString(b.Topic) {
			at.Key("topic").Errorf("is not a topic's name; use up to 249 letters, digits, dots, dashes and underscores")
		}
		if u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
			at.Key("url").Errorf("takes only a host and port; write it like kafka://10.0.0.1:9092, and put a user under sasl")
		}
		if b.SASL != nil && b.SASL.Mechanism == "plain" && !b.Secure() && !isLoopback(u.Hostname()) {
			at.Key("sasl").Warnf("sends the password in the clear; start url with kafkas://")
		}
	case RedisStream:
		need("stream", b.Stream)
		(&Redis{Addresses: b.Addresses, Sentinel: b.Sentinel}).checkAgainstURL(at, u)
	}
}

func (*SASL) Check(at *decode.Place, _ *Config) {
	checkLineEnd(at.Key("user"))
	checkLineEnd(at.Key("password"))
}

// Events publishes the journal to a broker.
type Events struct {
	// Broker is a name in Config.Brokers. The ledger keeps how far the events have come under that name.
	Broker string `yaml:"broker" required:"stock-events"`
	// Sales limits the events to these. Default: every sale in the ledger.
	Sales []string `yaml:"sales" min:"1" max:"1000"`
	// MaxLag is how long an entry may wait before there is an alarm. Default 30s.
	MaxLag time.Duration `yaml:"max_lag" default:"30s" min:"1s" max:"24h"`
}

func (e *Events) Check(at *decode.Place, c *Config) {
	if at.Root().Key("ledger").Missing() {
		at.KeyErrorf("come from the ledger's journal; add ledger: {url: \"sqlite:stockgate.db\"}")
	}
	for i, name := range e.Sales {
		if sale := at.Key("sales").Index(i); sale.Valid() && c.Sales[name] == nil {
			sale.Warnf("%s is not in sales, so it has events only if the ledger still has it; check the name", sale.Display())
		}
	}
	resolve(at.Key("broker"), e.Broker, "brokers", c.Brokers)
}
