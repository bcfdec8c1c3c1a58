package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/stockgate/stockgate/internal/config"
)

// kafka is an idempotent producer, so the library's own retries neither repeat nor reorder.
type kafka struct {
	topic  string
	client *kgo.Client
	// replyLost is set when a request of this batch got no reply. A refusal may then be of the library's second try.
	replyLost atomic.Bool
}

func newKafka(c *config.Broker, secure *tls.Config) (session, error) {
	u, err := url.Parse(c.URL)
	if err != nil {
		return nil, errors.New("url is not a URL; write it like kafka://10.0.0.1:9092")
	}
	k := &kafka{topic: c.Topic}
	options := []kgo.Opt{
		kgo.SeedBrokers(append([]string{u.Host}, c.Addresses...)...), kgo.ClientID("stockgate"), kgo.DisableClientMetrics(),
		kgo.DefaultProduceTopic(c.Topic), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0),
		kgo.RequestRetries(len(c.Addresses) + 1),          // each goes to another broker; more would hide the cause behind the timeout
		kgo.ProducerBatchCompression(kgo.NoCompression()), // the default is Snappy, which KafkaJS cannot read
		kgo.WithHooks(k),
	}
	if secure != nil {
		options = append(options, kgo.DialTLSConfig(secure))
	}
	if c.SASL != nil {
		options = append(options, kgo.SASL(mechanism(c.SASL)))
	}
	if k.client, err = kgo.NewClient(options...); err != nil {
		return nil, err
	}
	return k, nil
}

// OnBrokerE2E implements kgo.HookBrokerE2E.
func (k *kafka) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, exchange kgo.BrokerE2E) {
	if key == int16(kmsg.Produce) && exchange.Err() != nil {
		k.replyLost.Store(true)
	}
}

func mechanism(c *config.SASL) sasl.Mechanism {
	switch c.Mechanism {
	case "scram-sha-256":
		return scram.Auth{User: c.User, Pass: c.Password}.AsSha256Mechanism()
	case "scram-sha-512":
		return scram.Auth{User: c.User, Pass: c.Password}.AsSha512Mechanism()
	}
	return plain.Auth{User: c.User, Pass: c.Password}.AsMechanism()
}

func (k *kafka) check(ctx context.Context) error {
	_, err := k.partitions(ctx)
	return err
}

func (k *kafka) inspect(ctx context.Context) (risk string, err error) {
	partitions, err := k.partitions(ctx)
	if slices.ContainsFunc(partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.Replicas) < 2 }) {
		risk = "the topic has one replica, so a crash of its broker can lose messages; give it three, and min.insync.replicas=2"
	}
	return risk, err
}

// partitions keeps the deadline itself, because the library ignores it during the handshake.
func (k *kafka) partitions(ctx context.Context) ([]kmsg.MetadataResponseTopicPartition, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &k.topic}}
	reply, err := within(ctx, func() (*kmsg.MetadataResponse, error) { return request.RequestWith(ctx, k.client) }, nil)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the broker hung up (%w), as it does when the SASL or TLS settings are not its own", err)
	} else if err != nil {
		return nil, err
	}
	if len(reply.Topics) != 1 {
		return nil, fmt.Errorf("the broker said nothing of topic %s", k.topic)
	}
	if err := kerr.ErrorForCode(reply.Topics[0].ErrorCode); err != nil {
		return nil, fmt.Errorf("topic %s: %w", k.topic, err)
	}
	return reply.Topics[0].Partitions, nil
}

func (k *kafka) publish(ctx context.Context, batch []Message) []error {
	type answer struct {
		index int
		err   error
	}
	k.replyLost.Store(false)
	// ProduceSync would wait past the end of ctx for a record that is in flight.
	answers := make(chan answer, len(batch))
	for i, m := range batch {
		headers := []kgo.RecordHeader{{Key: "id", Value: []byte(m.ID)}, {Key: "type", Value: []byte(m.Type)}}
		k.client.Produce(ctx, &kgo.Record{Key: []byte(m.Key), Value: m.Body, Headers: headers}, func(_ *kgo.Record, err error) {
			answers <- answer{i, err}
		})
	}
	results := each(len(batch), context.DeadlineExceeded)
	for range batch {
		select {
		case a := <-answers:
			results[a.index] = k.result(a.err)
		case <-ctx.Done():
			return results
		}
	}
	return results
}

// result marks as not sent the errors that Kafka gives before it writes a record. After any other, it may have the
// record.
func (k *kafka) result(err error) error {
	var cause *kerr.Error
	if !errors.As(err, &cause) || k.replyLost.Load() {
		return err
	}
	switch cause {
	case kerr.ClusterAuthorizationFailed:
		return notSent(fmt.Errorf("%w Before Kafka 3.0, the user needs IdempotentWrite on the cluster", err))
	case kerr.TopicAuthorizationFailed, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp,
		kerr.InvalidTopicException, kerr.InvalidRequiredAcks, kerr.UnsupportedForMessageFormat:
		return notSent(err)
	}
	return err
}

func (k *kafka) close() { k.client.Close() }
