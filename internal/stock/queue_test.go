package stock

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/stock/rules"
)

func addClaims(q *queue, n int) (added int) {
	for range n {
		if q.add(&job{claim: &rules.Claim{}}) {
			added++
		}
	}
	return added
}

func TestAQueueFullOfClaimsHasRoomForMovesAndTakesThemFirst(t *testing.T) {
	var q queue
	if added := addClaims(&q, maxOpen+1); added != maxOpen || !q.crowded.Load() {
		t.Fatalf("%d claims were added, crowded is %t", added, q.crowded.Load())
	}
	operators := &job{move: &rules.Move{}}
	if !q.add(operators) || q.take()[0] != operators {
		t.Error("an operator's move did not go first")
	}
	if q.free(maxBatch); q.crowded.Load() {
		t.Error("still crowded, with room for claims")
	}
}

func TestASlowLedgerIsCrowdedLongBeforeItsQueueIsFull(t *testing.T) {
	for commit, want := range map[time.Duration]bool{10 * time.Millisecond: false, 2 * time.Second: true} {
		var q queue
		addClaims(&q, 4*maxBatch)
		now := time.Now()
		for range 8 {
			q.measure(maxBatch, now)
			now = now.Add(commit)
		}
		if addClaims(&q, 1); q.crowded.Load() != want {
			t.Errorf("at %v a commit, crowded is %t", commit, !want)
		}
		if q.takeAll(); q.crowded.Load() {
			t.Errorf("at %v a commit, an empty queue is crowded", commit)
		}
	}
}
