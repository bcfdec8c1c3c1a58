package broker

import (
	"crypto/tls"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// These run on kfake, which speaks Kafka's protocol but is not Kafka.

func inDoubt(err error) bool { return err != nil && !errors.Is(err, ErrNotSent) }

func TestKafkaIsAskedForAllReplicasAndKeepsAKeysOrder(t *testing.T) {
	t.Parallel()
	server := testenv.StartKafka(t, "orders")
	var acks atomic.Int32
	server.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		acks.Store(int32(r.(*kmsg.ProduceRequest).Acks))
		return nil, nil, false
	})
	p := open(t, config.Broker{URL: "kafka://" + server.Addr(), Topic: "orders"})
	p.delivers(50)
	records := server.Records()
	if acks.Load() != -1 || len(records) != 50 {
		t.Errorf("acks=%d, and %d records", acks.Load(), len(records))
	}
	for i, r := range records {
		if id := strconv.Itoa(i); string(r.Key) != "key" || string(r.Value) != id || string(r.Headers[0].Value) != id {
			t.Fatalf("record %d is %+v", i, r)
		}
	}
	if risk, err := p.Try(t.Context()); err != nil || !strings.Contains(risk, "one replica") {
		t.Errorf("Try gave %q, %v", risk, err)
	}
	if got := p.Publish(t.Context(), []Message{{Body: make([]byte, 2<<20)}, {Body: []byte("1")}}); !errors.Is(got[0], ErrNotSent) || got[1] != nil {
		t.Errorf("a message that is too large, and its neighbour: %v", got)
	}

	open(t, config.Broker{URL: "kafka://" + server.Addr(), Topic: "nowhere"}).doesNotSend("UNKNOWN_TOPIC")
	server.Close()
	p.doesNotSend("refused")
	server.Start()
	p.delivers(1)
}

func TestKafkaThatNeverAnswersLeavesTheResultUnknown(t *testing.T) {
	t.Parallel()
	server := testenv.StartKafka(t, "orders")
	var asked atomic.Bool
	server.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		asked.Store(true)
		return nil, nil, true
	})
	p := open(t, config.Broker{URL: "kafka://" + server.Addr(), Topic: "orders", Timeout: 500 * time.Millisecond})
	var err error
	testenv.Eventually(t, "a record is produced", func() bool {
		err = p.Publish(t.Context(), messages(1))[0]
		return asked.Load()
	})
	if !inDoubt(err) {
		t.Errorf("got %v", err)
	}
	p.soonDelivers()
}

func TestKafkaWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	pair, certFile, _ := certificate(t)
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			server := testenv.StartKafka(t, "orders", kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}}),
				kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "gate", "right"))
			c := config.Broker{URL: "kafkas://" + server.Addr(), Topic: "orders", SASL: &config.SASL{Mechanism: mechanism, User: "gate", Password: "right"}}
			open(t, c).doesNotSend("x509")
			c.TLS = &config.ClientTLS{CAFile: certFile}
			open(t, c).delivers(1)
			c.SASL = &config.SASL{Mechanism: mechanism, User: "gate", Password: password}
			open(t, c).doesNotSend("SASL")
		})
	}
}

func TestKafkaRecordsAreNotCompressed(t *testing.T) {
	t.Parallel()
	server := testenv.StartKafka(t, "orders")
	p := open(t, config.Broker{URL: "kafka://" + server.Addr(), Topic: "orders"})
	if err := p.Publish(t.Context(), []Message{{Body: make([]byte, 4096)}})[0]; err != nil {
		t.Fatal(err)
	}
	if codec := server.Records()[0].Attrs.CompressionType(); codec != 0 {
		t.Errorf("the record has compression %d, which not every consumer can read", codec)
	}
}

// refuseRecords answers a request to produce with one error for every partition.
func refuseRecords(r kmsg.Request, cause *kerr.Error) kmsg.Response {
	reply := r.ResponseKind().(*kmsg.ProduceResponse)
	for _, asked := range r.(*kmsg.ProduceRequest).Topics {
		topic := kmsg.ProduceResponseTopic{Topic: asked.Topic, TopicID: asked.TopicID}
		for _, p := range asked.Partitions {
			partition := kmsg.NewProduceResponseTopicPartition()
			partition.Partition, partition.ErrorCode = p.Partition, cause.Code
			topic.Partitions = append(topic.Partitions, partition)
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

func TestWhatKafkaRefusesIsNotSent(t *testing.T) {
	t.Parallel()
	for _, cause := range []*kerr.Error{kerr.TopicAuthorizationFailed, kerr.InvalidRecord, kerr.RecordListTooLarge} {
		t.Run(cause.Message, func(t *testing.T) {
			server := testenv.StartKafka(t, "orders")
			server.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
				server.KeepControl()
				return refuseRecords(r, cause), nil, true
			})
			open(t, config.Broker{URL: "kafka://" + server.Addr(), Topic: "orders"}).doesNotSend(cause.Message)
		})
	}
	t.Run("without IdempotentWrite, until it is granted", func(t *testing.T) {
		server := testenv.StartKafka(t, "orders")
		var granted atomic.Bool
		server.ControlKey(int16(kmsg.InitProducerID), func(r kmsg.Request) (kmsg.Response, error, bool) {
			server.KeepControl()
			reply := r.ResponseKind().(*kmsg.InitProducerIDResponse)
			reply.ErrorCode = kerr.ClusterAuthorizationFailed.Code
			return reply, nil, !granted.Load()
		})
		p := open(t, config.Broker{URL: "kafka://" + server.Addr(), Topic: "orders"})
		p.doesNotSend("IdempotentWrite")
		granted.Store(true)
		p.delivers(1)
	})
}

func TestKafkaRefusingARetrySaysNothingOfTheFirstTry(t *testing.T) {
	t.Parallel()
	server := testenv.StartKafka(t, "orders")
	var tries atomic.Int32
	server.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		server.KeepControl()
		if tries.Add(1) == 1 {
			return nil, errors.New("hang up"), true
		}
		return refuseRecords(r, kerr.TopicAuthorizationFailed), nil, true
	})
	if err := open(t, config.Broker{URL: "kafka://" + server.Addr(), Topic: "orders"}).Publish(t.Context(), messages(1))[0]; !inDoubt(err) {
		t.Errorf("got %v", err)
	}
}
