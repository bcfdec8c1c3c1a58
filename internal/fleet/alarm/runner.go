package alarm

import (
	"context"
	"reflect"
	"sync"
)

// Runner keeps a Watcher running across reloads, so that no alarm is announced twice and no waiting message is lost.
// The zero value is ready for use. Calls must not overlap.
type Runner struct {
	watcher *Watcher
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Configure starts the watcher. A later call replaces it only if the settings of the webhook have changed.
func (r *Runner) Configure(ctx context.Context, parts Parts) {
	if r.watcher != nil && reflect.DeepEqual(r.watcher.Config, parts.Config) {
		return
	}
	watcher := NewWatcher(parts)
	if r.watcher != nil {
		r.Stop()
		watcher.known, watcher.checksUp = r.watcher.known, r.watcher.checksUp
	}
	r.watcher = watcher
	ctx, r.cancel = context.WithCancel(ctx)
	r.running.Go(func() { watcher.Run(ctx) })
}

// Stop ends the watcher that Configure started, and waits for it.
func (r *Runner) Stop() {
	r.cancel()
	r.running.Wait()
}
