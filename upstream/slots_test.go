package upstream

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/upstream/internal/pace"
)

func TestQuickErrorsDoNotRaiseTheAdaptiveLimit(t *testing.T) {
	for name, goodReplies := range map[string]int{"after good replies": 200, "from the start": 0} {
		t.Run(name, func(t *testing.T) {
			var s slots
			s.adapt(pace.New(1024, time.Second, 10*time.Second))
			now := time.Unix(1e9, 0)
			reply := func(took time.Duration, failed bool) {
				now = now.Add(took / time.Duration(s.taken))
				s.release(usage{sent: now.Add(-took), ended: now, failed: failed})
			}
			for range goodReplies {
				s.take(ordinaryLane, 0)
				reply(200*time.Millisecond, false)
			}
			before := s.limit.Load()
			for i := range 10_000 {
				for s.taken < s.allowed {
					s.take(ordinaryLane, 0)
				}
				reply(time.Duration(1+i%9)*time.Millisecond, true)
			}
			if after := s.limit.Load(); after > before {
				t.Fatalf("the limit rose from %d to %d, although the shop served nothing", before, after)
			}
		})
	}
}
