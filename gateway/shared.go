package gateway

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/upstream"
)

// sharedBroker is a publisher, and how many snapshots have it.
type sharedBroker struct {
	*broker.Client
	users atomic.Int32
}

// addBrokers keeps the previous snapshot's publishers, with their connections, where the settings are the same.
func (p *snapshot) addBrokers(previous *snapshot, log *zap.Logger) error {
	p.brokers, p.sharedBrokers = map[string]broker.Publisher{}, map[string]*sharedBroker{}
	for _, name := range slices.Sorted(maps.Keys(p.config.Brokers)) {
		client, err := broker.New(name, p.config.Brokers[name], log)
		if err != nil {
			return err
		}
		share := previous.sharedBrokers[name]
		if share == nil || !reflect.DeepEqual(previous.config.Brokers[name], p.config.Brokers[name]) {
			share = &sharedBroker{Client: client}
		}
		share.users.Add(1)
		p.brokers[name], p.sharedBrokers[name] = share.Client, share
	}
	return nil
}

func (p *snapshot) releaseBrokers() {
	for _, share := range p.sharedBrokers {
		if share.users.Add(-1) == 0 {
			share.Close()
		}
	}
}

// sharedPool says what a pool was built from, and how many snapshots have it.
type sharedPool struct {
	settings    config.Upstream
	authorities string
	users       atomic.Int32
}

// addPool keeps the previous snapshot's pool, with its health and its slots, unless it would be built otherwise.
func (p *snapshot) addPool(name string, previous *snapshot, log *zap.Logger) (err error) {
	c := p.config.Upstreams[name]
	share := &sharedPool{settings: *c}
	share.settings.MaxInFlight = 0 // applyOverrides sets it on the running pool
	if c.TLS.CAFile != "" {
		pem, _ := os.ReadFile(c.TLS.CAFile) // upstream.New reports a failure
		share.authorities = string(pem)
	}
	pool := previous.pools[name]
	if old := previous.sharedPools[name]; old != nil && old.authorities == share.authorities && reflect.DeepEqual(old.settings, share.settings) {
		share = old
	} else if pool, err = upstream.New(name, c, &p.config.Server, log); err != nil {
		return err
	}
	share.users.Add(1)
	p.pools[name], p.sharedPools[name] = pool, share
	return nil
}
