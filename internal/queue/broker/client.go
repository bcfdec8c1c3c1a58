package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
)

// maxBatch is the most messages that await the broker's confirmation at once.
const maxBatch = 1024

var errClosed = errors.New("the publisher is closed")

// A session is one connection to one kind of broker. It has one caller at a time.
type session interface {
	// check is called before each batch, so that a lost connection gives ErrNotSent and not an unknown result.
	check(ctx context.Context) error
	// publish returns when ctx ends, if not before.
	publish(ctx context.Context, batch []Message) []error
	// inspect checks more than check does, and describes any setting that could lose messages.
	inspect(ctx context.Context) (risk string, err error)
	close()
}

// Client is the Publisher of one broker in the file. It has one batch in flight, which keeps messages in order.
type Client struct {
	config *config.Broker
	log    *zap.Logger

	// turn has a value while somebody uses the fields below.
	turn    chan struct{}
	session session
	failing bool
	closed  bool
	closing sync.WaitGroup
}

// New dials nothing. It fails for a TLS file that cannot be used.
func New(name string, c *config.Broker, log *zap.Logger) (*Client, error) {
	if _, err := tlsOf(c); err != nil {
		return nil, fmt.Errorf("brokers.%s.%w", name, err)
	}
	return &Client{config: c, log: log.With(zap.String("broker", name)), turn: make(chan struct{}, 1)}, nil
}

// Publish implements Publisher.
func (c *Client) Publish(ctx context.Context, messages []Message) []error {
	if len(messages) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return each(len(messages), notSent(errors.New("earlier messages still await the broker's answer")))
	}
	results := make([]error, 0, len(messages))
	for batch := range slices.Chunk(messages, maxBatch) {
		if err := c.connect(ctx); err != nil {
			results = append(results, each(len(messages)-len(results), notSent(err))...)
			break
		}
		answers := c.session.publish(ctx, batch)
		// Any failure ends the session. After an unknown result, the library might still send the messages later. After
		// a refusal, the session might never work again: Kafka's client remembers a missing permission, and a Redis may
		// have become a replica.
		if errors.Join(answers...) != nil {
			c.drop()
		}
		results = append(results, answers...)
	}
	for i, err := range results {
		results[i] = c.redact(err)
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		c.logChange(results)
	}
	return results
}

// Try connects and looks for the destination, and publishes nothing. The risk is empty unless messages could be lost there.
func (c *Client) Try(ctx context.Context) (risk string, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	s, err := dial(ctx, c.config)
	if err == nil {
		defer s.close()
		risk, err = s.inspect(ctx)
	}
	return risk, c.redact(err)
}

// Close waits for the batch in flight.
func (c *Client) Close() {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.closed = true
	c.drop()
	c.closing.Wait()
}

func (c *Client) connect(ctx context.Context) (err error) {
	switch {
	case c.closed:
		return errClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case c.session != nil && c.session.check(ctx) == nil:
		return nil
	}
	c.drop()
	c.session, err = dial(ctx, c.config)
	return err
}

// drop does not wait, because closing the connection to a broker that hangs takes a second or two.
func (c *Client) drop() {
	if c.session != nil {
		c.closing.Go(c.session.close)
		c.session = nil
	}
}

func dial(ctx context.Context, c *config.Broker) (s session, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	secure, err := tlsOf(c)
	if err != nil {
		return nil, err
	}
	switch c.Kind() {
	case config.RabbitMQ:
		return dialRabbitMQ(ctx, c, secure)
	case config.Kafka:
		s, err = newKafka(c, secure)
	default:
		s, err = dialRedis(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	if err := s.check(ctx); err != nil {
		go s.close()
		return nil, err
	}
	return s, nil
}

func (c *Client) logChange(results []error) {
	i := slices.IndexFunc(results, func(err error) bool { return err != nil })
	switch {
	case i >= 0 && !c.failing:
		c.log.Warn("the broker does not take messages", zap.Error(results[i]))
	case i < 0 && c.failing:
		c.log.Info("the broker takes messages again")
	}
	c.failing = i >= 0
}
