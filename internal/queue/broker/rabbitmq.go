package broker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stockgate/stockgate/internal/config"
)

const closeTimeout = time.Second

// rabbitMQ is a channel in confirm mode. The library ignores contexts, so the socket is closed when one ends.
type rabbitMQ struct {
	config  *config.Broker
	socket  net.Conn
	conn    *amqp.Connection
	channel *amqp.Channel
	// returned has room for a whole batch: the library drops what it cannot hand over.
	returned chan amqp.Return
	ended    chan *amqp.Error
	// proven is set once the channel has stayed open after a message.
	proven bool
}

func dialRabbitMQ(ctx context.Context, c *config.Broker, secure *tls.Config) (session, error) {
	uri, err := amqp.ParseURI(c.URL)
	if err != nil { // its text may quote the URL
		return nil, errors.New("url is not an AMQP URL; write it like amqp://user:password@host:5672/vhost, with spaces percent-escaped")
	}
	r := &rabbitMQ{config: c}
	if r.socket, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port))); err != nil {
		return nil, err
	}
	defer r.closeWhenDone(ctx)()
	if err := r.open(secure); err != nil {
		_ = r.socket.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return r, nil
}

func (r *rabbitMQ) closeWhenDone(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = r.socket.Close() })
}

func (r *rabbitMQ) open(secure *tls.Config) (err error) {
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName("stockgate")
	r.conn, err = amqp.DialConfig(r.config.URL, amqp.Config{
		TLSClientConfig: secure, Properties: properties,
		Dial: func(_, _ string) (net.Conn, error) { return r.socket, nil },
	})
	if err != nil {
		return err
	}
	if r.channel, err = r.conn.Channel(); err != nil {
		return err
	}
	r.returned = r.channel.NotifyReturn(make(chan amqp.Return, maxBatch))
	r.ended = r.channel.NotifyClose(make(chan *amqp.Error, 1))
	return r.channel.Confirm(false)
}

func (r *rabbitMQ) check(context.Context) error {
	if r.channel.IsClosed() {
		return amqp.ErrClosed
	}
	return nil
}

func (r *rabbitMQ) inspect(ctx context.Context) (risk string, err error) {
	defer r.closeWhenDone(ctx)()
	if name := r.config.Exchange; name != "" {
		err = r.channel.ExchangeDeclarePassive(name, amqp.ExchangeDirect, true, false, false, false, nil)
	} else {
		_, err = r.channel.QueueDeclarePassive(r.config.RoutingKey, true, false, false, false, nil)
	}
	// From 4.2.6 on, a passive declare needs a permission that publishing does not.
	if closedWith(err, amqp.AccessRefused) {
		return "RabbitMQ answers, but does not let this user look for the destination, so the check cannot tell whether it exists; " +
			"publishing needs only the write permission", nil
	}
	return "", err
}

// publish sends a channel's first message alone. RabbitMQ refuses a message by closing the channel, without saying which
// one it was. So a missing exchange or permission would otherwise leave the result of the whole batch unknown.
func (r *rabbitMQ) publish(ctx context.Context, batch []Message) []error {
	defer r.closeWhenDone(ctx)()
	if r.proven {
		return r.send(ctx, batch)
	}
	first := r.send(ctx, batch[:1])
	if r.channel.IsClosed() || ctx.Err() != nil {
		rest := cmp.Or(first[0], ctx.Err(), error(amqp.ErrClosed))
		if !errors.Is(rest, ErrNotSent) {
			rest = notSent(rest)
		}
		return append(first, each(len(batch)-1, rest)...)
	}
	r.proven = true
	return append(first, r.send(ctx, batch[1:])...)
}

func (r *rabbitMQ) send(ctx context.Context, batch []Message) []error {
	results := each(len(batch), notSent(errors.New("the connection ended before its turn")))
	var confirmations []*amqp.DeferredConfirmation
	for i, m := range batch {
		const mandatory, immediate = true, false
		confirmation, err := r.channel.PublishWithDeferredConfirm(r.config.Exchange, r.config.RoutingKey, mandatory, immediate, amqp.Publishing{
			MessageId: m.ID, Type: m.Type, AppId: "stockgate", ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: m.Body,
		})
		if err != nil {
			results[i] = cmp.Or(ctx.Err(), err)
			break
		}
		confirmations = append(confirmations, confirmation)
	}
	var failure error
	for i, confirmation := range confirmations {
		select {
		case <-confirmation.Done():
		case <-ctx.Done():
		}
		results[i] = nil
		if !confirmation.Acked() {
			failure = cmp.Or(failure, ctx.Err(), r.whyUnconfirmed())
			results[i] = failure
		}
	}
	// RabbitMQ drops the message that it refuses and all that follow, so the last one that was written is among them.
	if closedWith(failure, amqp.AccessRefused, amqp.NotFound, amqp.PreconditionFailed) {
		last := len(confirmations) - 1
		copy(results[last:], each(len(batch)-last, notSent(failure)))
	}
	// A message that no queue took is confirmed too, but only after it has been returned.
	unrouted := r.unrouted()
	for i, m := range batch {
		if reason, ok := unrouted[m.ID]; ok {
			results[i] = notSent(fmt.Errorf("no queue took it (%s); declare the queue, or bind one to the exchange with this routing_key", reason))
		}
	}
	return results
}

// closedWith reports whether the broker closed the channel with one of the codes.
func closedWith(err error, codes ...int) bool {
	var cause *amqp.Error
	return errors.As(err, &cause) && cause.Server && slices.Contains(codes, cause.Code)
}

func (r *rabbitMQ) unrouted() (reasons map[string]string) {
	reasons = map[string]string{}
	for range len(r.returned) {
		m := <-r.returned
		reasons[m.MessageId] = m.ReplyText
	}
	return reasons
}

func (r *rabbitMQ) whyUnconfirmed() error {
	select {
	case cause := <-r.ended:
		if cause != nil {
			return cause
		}
		return amqp.ErrClosed
	default:
		return errors.New("a queue refused it; see whether that is full")
	}
}

func (r *rabbitMQ) close() {
	// The library's own deadline is extended by its heartbeats.
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	r.closeWhenDone(ctx)
	_ = r.conn.Close()
}
