package gateway

import (
	"context"
	"os"
	"reflect"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/alarm"
)

// alarmWatch is the running alarm watcher. Unlike the workers it outlives a reload, with the
// messages that it has yet to deliver.
type alarmWatch struct {
	watcher *alarm.Watcher
	stop    func()
}

// watchAlarms replaces the watcher only for another webhook, and announces nothing twice.
func (g *Gateway) watchAlarms(ctx context.Context, p *snapshot) {
	old := g.reloads.alarms
	if old.watcher != nil && reflect.DeepEqual(old.watcher.Config, p.config.Alarms) {
		return
	}
	watcher := g.alarmWatcher(p)
	if old.watcher != nil {
		old.stop()
		watcher.Inherit(old.watcher)
	}
	g.reloads.alarms = alarmWatch{watcher, background(ctx, watcher.Run)}
}

func (g *Gateway) alarmWatcher(p *snapshot) *alarm.Watcher {
	host, _ := os.Hostname() // the address alone will do
	parts := alarm.Parts{
		Alarms:  func() []fleet.Alarm { return adminView{g}.Status().Alarms },
		Gateway: host + "/" + g.addr, Config: p.config.Alarms, Log: g.log,
	}
	if g.stores.keeper != nil {
		parts.Board, parts.Keeper = g.stores.ledger, g.stores.keeper
	}
	return alarm.NewWatcher(parts)
}
