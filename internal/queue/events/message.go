package events

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// messageOf keys by item, so that Kafka keeps an item's events in one partition.
func messageOf(e *rules.Entry) broker.Message {
	body, _ := json.Marshal(e)                             // nothing in it can fail
	item := sha256.Sum256([]byte(e.Sale + "\x00" + e.SKU)) // a SKU may be longer than RabbitMQ lets an id be
	return broker.Message{ID: fmt.Sprintf("%x-%d", item[:12], e.Seq), Key: e.Sale + "/" + e.SKU, Type: "event", Body: body}
}
