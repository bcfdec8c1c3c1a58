package pace

// clearlyLess is the loss of throughput that shows a limit to be too high.
const clearlyLess = 1.03

// bestLimit is the limit that has served most since the baseline was measured. Some shops lose throughput under a queue
// whose latency would be tolerated.
type bestLimit struct {
	// rate is in requests for each baseline latency.
	limit, rate float64
	// isPeak means that a higher limit has served clearly less.
	isPeak bool
}

func (b *bestLimit) note(limit, slowdown, doubt float64) {
	switch rate := limit / slowdown; {
	case rate > b.rate:
		b.limit, b.rate = limit, rate
	case limit > b.limit && rate*doubt*clearlyLess < b.rate:
		b.isPeak = true
	}
}

// bound keeps a limit from passing the peak.
func (b *bestLimit) bound(limit float64) float64 {
	if b.isPeak {
		return min(limit, b.limit)
	}
	return limit
}
