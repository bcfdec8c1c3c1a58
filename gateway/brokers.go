package gateway

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/queue/events"
)

// brokerShare is a publisher, and how many plans have it.
type brokerShare struct {
	*broker.Client
	plans atomic.Int32
}

// addBrokers keeps the previous plan's publishers, with their connections, where the settings are the same.
func (p *snapshot) addBrokers(previous *snapshot, log *zap.Logger) error {
	p.brokers, p.brokerShares = map[string]broker.Publisher{}, map[string]*brokerShare{}
	for _, name := range slices.Sorted(maps.Keys(p.config.Brokers)) {
		client, err := broker.New(name, p.config.Brokers[name], log)
		if err != nil {
			return err
		}
		share := previous.brokerShares[name]
		if share == nil || !reflect.DeepEqual(previous.config.Brokers[name], p.config.Brokers[name]) {
			share = &brokerShare{Client: client}
		}
		share.plans.Add(1)
		p.brokers[name], p.brokerShares[name] = share.Client, share
	}
	return nil
}

func (p *snapshot) releaseBrokers() {
	for _, share := range p.brokerShares {
		if share.plans.Add(-1) == 0 {
			share.Close()
		}
	}
}

func (g *Gateway) eventStream(p *snapshot) *events.Stream {
	name := p.config.Events.Broker
	return &events.Stream{
		Config: p.config.Events, Publisher: p.brokers[name], Timeout: p.config.Brokers[name].Timeout,
		Ledger: g.stores.ledger, Alarms: g.stores.keeper.Alarms, Log: g.log,
	}
}

func (p *snapshot) brokerTrials() (all []trial) {
	for _, name := range slices.Sorted(maps.Keys(p.brokerShares)) {
		keys := []string{"brokers", name, "url"}
		all = append(all, func(ctx context.Context) finding {
			switch risk, err := p.brokerShares[name].Try(ctx); {
			case err != nil:
				return fails(err, "check the URL and the user, and that the broker has the destination", keys...)
			case risk != "":
				return finding{keys: keys, warning: true, message: risk}
			}
			return works(p.config.Brokers[name].Kind()+" answers, and has the destination", keys...)
		})
	}
	return all
}
