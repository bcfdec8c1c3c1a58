package testenv

import (
	"context"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const kafkaPartitions = 4

// Kafka is franz-go's kfake, which speaks Kafka's protocol inside the test's process. It is not Kafka:
// it has no replicas, for one thing. Debian has no package of the real one.
type Kafka struct {
	*kfake.Cluster
	t       testing.TB
	addr    string
	topic   string
	options []kfake.Opt
}

// StartKafka starts one broker with one topic.
func StartKafka(t testing.TB, topic string, options ...kfake.Opt) *Kafka {
	t.Helper()
	k := &Kafka{t: t, addr: FreeAddr(t), topic: topic}
	port, _ := strconv.Atoi(portOf(k.addr))
	k.options = append([]kfake.Opt{kfake.Ports(port), kfake.DataDir(t.TempDir()), kfake.SeedTopics(kafkaPartitions, topic)}, options...)
	k.Start()
	return k
}

// Start brings a closed broker back on the same address, with its records.
func (k *Kafka) Start() {
	k.t.Helper()
	cluster, err := kfake.NewCluster(k.options...)
	if err != nil {
		k.t.Fatalf("cannot start kfake: %v", err)
	}
	k.Cluster = cluster
	k.t.Cleanup(cluster.Close)
}

// Addr is the broker's host and port.
func (k *Kafka) Addr() string { return k.addr }

// Records reads the whole topic, each partition in order. The broker must ask for no TLS or SASL.
func (k *Kafka) Records() (all []*kgo.Record) {
	k.t.Helper()
	var stored int64
	for _, p := range k.PartitionInfos(k.topic) {
		stored += p.HighWatermark
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(k.addr), kgo.ConsumeTopics(k.topic), kgo.DisableClientMetrics())
	if err != nil {
		k.t.Fatal(err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(k.t.Context(), waitLimit)
	defer cancel()
	for int64(len(all)) < stored {
		fetched := client.PollFetches(ctx)
		if err := fetched.Err(); err != nil {
			k.t.Fatalf("cannot read topic %s: %v", k.topic, err)
		}
		all = append(all, fetched.Records()...)
	}
	return all
}
