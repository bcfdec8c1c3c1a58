package broker

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// The user writer may only publish, and only to the exchange sales.
const rabbitUsers = `{
  "vhosts": [{"name": "/"}],
  "users": [{"name": "guest", "password": "guest", "tags": []}, {"name": "writer", "password": "right", "tags": []}],
  "permissions": [
    {"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
    {"user": "writer", "vhost": "/", "configure": "^$", "write": "^sales$", "read": "^$"}
  ]
}`

// clearPassive makes any RabbitMQ ask for the configure permission at a passive declare, as 4.2.6 and 4.3.0 do.
func clearPassive(data []byte) []byte {
	for _, beforeFlags := range []string{"\x05sales\x06direct", "\x00\x32\x00\x0a\x00\x00\x06orders"} {
		if i := bytes.Index(data, []byte(beforeFlags)); i >= 0 {
			data[i+len(beforeFlags)] &^= 1
		}
	}
	return data
}

// The cases share one node, which is slow to start.
func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	_, certFile, keyFile := certificate(t)
	secureAddr := testenv.FreeAddr(t)
	definitions := filepath.Join(t.TempDir(), "definitions.json")
	if err := os.WriteFile(definitions, []byte(rabbitUsers), 0o600); err != nil {
		t.Fatal(err)
	}
	server := testenv.StartRabbitMQ(t, "listeners.ssl.1 = "+secureAddr, "ssl_options.certfile = "+certFile, "ssl_options.keyfile = "+keyFile,
		"load_definitions = "+definitions, "max_message_size = 4096")
	for _, queue := range []string{"orders", "other"} {
		server.Declare(queue)
	}
	server.With(func(c *amqp.Channel) error {
		_, err := c.QueueDeclare("full", true, false, false, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
		return err
	})

	t.Run("messages are persistent and in order", func(t *testing.T) {
		open(t, config.Broker{URL: server.URL(), RoutingKey: "orders"}).delivers(maxBatch + 5)
		taken := server.Take("orders")
		for i, m := range taken {
			if id := strconv.Itoa(i); m.MessageId != id || string(m.Body) != id || m.Type != "order" || m.DeliveryMode != amqp.Persistent {
				t.Fatalf("message %d is %+v", i, m)
			}
		}
		if len(taken) != maxBatch+5 {
			t.Errorf("the queue had %d messages", len(taken))
		}
	})
	t.Run("a message that no queue takes is not sent", func(t *testing.T) {
		p := open(t, config.Broker{URL: server.URL(), Exchange: "amq.direct", RoutingKey: "k"})
		p.doesNotSend("NO_ROUTE")
		server.With(func(c *amqp.Channel) error { return c.QueueBind("other", "k", "amq.direct", false, nil) })
		p.delivers(2)
	})
	t.Run("a missing destination is named", func(t *testing.T) {
		open(t, config.Broker{URL: server.URL(), Exchange: "nowhere"}).doesNotSend("no exchange 'nowhere'")
		for queue, exists := range map[string]bool{"orders": true, "nowhere": false} {
			if _, err := open(t, config.Broker{URL: server.URL(), RoutingKey: queue}).Try(t.Context()); (err == nil) != exists {
				t.Errorf("trying %s: %v", queue, err)
			}
		}
	})
	t.Run("a full queue's refusal is an error", func(t *testing.T) {
		open(t, config.Broker{URL: server.URL(), RoutingKey: "full"}).leavesUnknown("refused")
	})
	t.Run("a publish that the user may not make is not sent", func(t *testing.T) {
		p := open(t, config.Broker{URL: "amqp://writer:right@" + server.Addr(), RoutingKey: "orders"})
		p.doesNotSend("ACCESS_REFUSED")
		p.doesNotSend("ACCESS_REFUSED")
	})
	t.Run("a refusal says nothing of the messages before it", func(t *testing.T) {
		batch := messages(20)
		batch[19].Body = make([]byte, 5000)
		results := open(t, config.Broker{URL: server.URL(), RoutingKey: "other"}).Publish(t.Context(), batch)
		for i, err := range results {
			if errors.Is(err, ErrNotSent) != (i == 19) {
				t.Errorf("message %d: %v", i, err)
			}
		}
	})
	t.Run("a user who may not look for the destination can still publish", func(t *testing.T) {
		server.With(func(c *amqp.Channel) error {
			return cmp.Or(c.ExchangeDeclare("sales", amqp.ExchangeDirect, true, false, false, false, nil), c.QueueBind("other", "k", "sales", false, nil))
		})
		url := "amqp://writer:right@" + testenv.Rewrite(t, server.Addr(), clearPassive)
		for _, c := range []config.Broker{{URL: url, Exchange: "sales", RoutingKey: "k"}, {URL: url, RoutingKey: "orders"}} {
			if risk, err := open(t, c).Try(t.Context()); err != nil || !strings.Contains(risk, "cannot tell whether") {
				t.Errorf("Try gave %q, %v", risk, err)
			}
		}
		open(t, config.Broker{URL: url, Exchange: "sales", RoutingKey: "k"}).delivers(2)
	})
	t.Run("a wrong password", func(t *testing.T) {
		t.Parallel() // the node takes seconds to say so
		open(t, config.Broker{URL: "amqp://guest:" + password + "@" + server.Addr(), RoutingKey: "other"}).doesNotSend("password not allowed")
	})
	t.Run("TLS", func(t *testing.T) {
		c := config.Broker{URL: "amqps://guest:guest@" + secureAddr, RoutingKey: "other"}
		open(t, c).doesNotSend("x509")
		c.TLS = &config.ClientTLS{CAFile: certFile}
		open(t, c).delivers(1)
	})
	t.Run("silence ends at the timeout", func(t *testing.T) {
		t.Parallel()
		relay := testenv.NewRelay(t, server.Addr())
		p := open(t, config.Broker{URL: "amqp://guest:guest@" + relay.Addr(), RoutingKey: "other", Timeout: 500 * time.Millisecond})
		p.soonDelivers()
		relay.Stall()
		p.leavesUnknown("no answer within 500ms")
		p.doesNotSend("no answer within 500ms")
		relay.Heal()
		p.soonDelivers()
	})
}
