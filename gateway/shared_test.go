package gateway

import (
	"testing"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/probe"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/queue/broker"
)

func TestAReloadKeepsThePublisherOfABrokerThatIsUnchanged(t *testing.T) {
	t.Parallel()
	url := testenv.StartRedis(t).URL()
	build := func(previous *snapshot, stream string) *snapshot {
		p := &snapshot{config: &config.Config{Brokers: map[string]*config.Broker{
			"same":    {URL: url, Stream: "same", Timeout: probe.Timeout},
			"changed": {URL: url, Stream: stream, Timeout: probe.Timeout},
		}}}
		if err := p.addBrokers(previous, zap.NewNop()); err != nil {
			t.Fatal(err)
		}
		return p
	}
	old := build(&snapshot{}, "before")
	next := build(old, "after")
	defer next.releaseBrokers()
	old.releaseBrokers()

	works := func(p *snapshot, name string) bool {
		return p.brokers[name].Publish(t.Context(), []broker.Message{{ID: "1"}})[0] == nil
	}
	if next.brokers["same"] != old.brokers["same"] || !works(next, "same") {
		t.Error("the unchanged publisher was replaced or closed")
	}
	if works(old, "changed") || !works(next, "changed") {
		t.Error("the changed publisher was not replaced and closed")
	}
}
