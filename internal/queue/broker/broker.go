// Package broker publishes messages to RabbitMQ, Kafka or a Redis Stream, and says of each whether the broker has it.
// It retries nothing and knows no ledger: the caller decides what to do with a message that failed. Start at Publisher.
package broker

import (
	"context"
	"errors"
)

// ErrNotSent means that the broker certainly does not have the message. After any other error it may.
var ErrNotSent = errors.New("not sent")

// Message is what every kind of broker is given.
type Message struct {
	// ID is the same each time that the same thing is published, so a consumer drops repeats by it.
	ID string
	// Key picks Kafka's partition. Messages of one call with the same key keep their order.
	Key string
	// Type is "order" or "event".
	Type string
	// Body is JSON.
	Body []byte
}

// Publisher is safe for concurrent use. It connects when it is first used, and again after a failure.
type Publisher interface {
	// Publish returns within the broker's timeout, with one result for each message: nil means that the broker has it.
	// No error holds a password.
	Publish(ctx context.Context, messages []Message) []error
	Close()
}
