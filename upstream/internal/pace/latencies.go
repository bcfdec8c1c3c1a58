package pace

import "time"

// Kinds is how many kinds of request are told apart. Each is compared only with itself, so that a change in the mix of
// cheap pages and costly orders does not look like a change in the shop.
const Kinds = 3

// harmless is the latency below which differences are ignored: they come from the network and the scheduler.
const harmless = 10 * time.Millisecond

// moments has the count, the sum and the sum of squares of some latencies, in seconds.
type moments struct{ count, sum, squares float64 }

// latencies describes some replies, by kind.
type latencies [Kinds]moments

func (l *latencies) add(kind int, took time.Duration) {
	m, seconds := &l[kind], took.Seconds()
	m.count, m.sum, m.squares = m.count+1, m.sum+seconds, m.squares+seconds*seconds
}

// merge adds newer replies, and lets the older ones count as at most so many of each kind.
func (l *latencies) merge(newer *latencies, keep float64) {
	for kind, n := range newer {
		if m := &l[kind]; n.count > 0 {
			weight := min(1, keep/max(1, m.count))
			*m = moments{m.count*weight + n.count, m.sum*weight + n.sum, m.squares*weight + n.squares}
		}
	}
}

// complete takes from other each kind that has no replies yet.
func (l *latencies) complete(other *latencies) {
	for kind, m := range l {
		if m.count == 0 {
			l[kind] = other[kind]
		}
	}
}

func (l *latencies) count() (n float64) {
	for _, m := range l {
		n += m.count
	}
	return n
}

func (l *latencies) mean() time.Duration {
	var sum float64
	for _, m := range l {
		sum += m.sum
	}
	return time.Duration(sum / max(1, l.count()) * float64(time.Second))
}

// slowMean weights each reply by its latency. It is the mean of the requests that are in flight at any moment.
func (l *latencies) slowMean() time.Duration {
	var sum, squares float64
	for _, m := range l {
		sum, squares = sum+m.sum, squares+m.squares
	}
	return time.Duration(squares / max(sum, harmless.Seconds()) * float64(time.Second))
}

// spread is the variance within the kinds, divided by the square of the mean.
func (l *latencies) spread() float64 {
	var deviations float64
	for _, m := range l {
		deviations += m.squares - m.sum*m.sum/max(1, m.count)
	}
	mean := max(l.mean(), harmless).Seconds()
	return max(0, deviations) / max(1, l.count()) / (mean * mean)
}

// slowdown is how many times longer these replies took than the same mix would have taken in base.
// It is 1 if the two have no kind in common.
func (l *latencies) slowdown(base *latencies) float64 {
	var count, took, expected float64
	for kind, m := range l {
		if b := base[kind]; b.count > 0 {
			count, took, expected = count+m.count, took+m.sum, expected+m.count*b.sum/b.count
		}
	}
	if count == 0 {
		return 1
	}
	least := count * harmless.Seconds()
	return max(took, least) / max(expected, least)
}
