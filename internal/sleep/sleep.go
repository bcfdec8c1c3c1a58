// Package sleep waits for a time, or until a context ends.
//
// It knows nothing of why, and retries nothing. Start at For.
package sleep

import (
	"context"
	"time"
)

// For reports false if ctx ended first.
func For(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Every calls step once a period until ctx ends, for the first time after a period. A slow step skips the calls that it misses.
func Every(ctx context.Context, period time.Duration, step func()) {
	tick := time.NewTicker(period)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			step()
		}
	}
}

// EachSecond calls step just after each whole second of a clock, until ctx ends. Gateways that share the clock then count
// the same seconds.
func EachSecond(ctx context.Context, now func() time.Time, step func()) {
	for ctx.Err() == nil {
		next := now().Truncate(time.Second).Add(time.Second)
		// The clock may be corrected meanwhile.
		for wait := next.Sub(now()); wait > 0 && wait <= time.Second; wait = next.Sub(now()) {
			if !For(ctx, wait) {
				return
			}
		}
		step()
	}
}
