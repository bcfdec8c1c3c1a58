package metrics

// Add adds another gateway's report. The first call must be on a report that shares nothing with another.
func (r *Report) Add(other Report) {
	r.Requests, r.Funnel = AddCounts(r.Requests, other.Requests), AddCounts(r.Funnel, other.Funnel)
	r.Orders = r.Orders.Plus(other.Orders)
	if r.Latency.BoundsMS == nil {
		r.Latency = new(Counts).latency()
	}
	r.Latency.Refused = AddBuckets(r.Latency.Refused, other.Latency.Refused)
	r.Latency.Forwarded = AddBuckets(r.Latency.Forwarded, other.Latency.Forwarded)
}

// AddCounts adds more to sums, which may be nil, and returns the sums.
func AddCounts(sums, more map[string]uint64) map[string]uint64 {
	if sums == nil {
		sums = make(map[string]uint64, len(more))
	}
	for name, n := range more {
		sums[name] += n
	}
	return sums
}

// AddBuckets is AddCounts for a histogram.
func AddBuckets(sums, more []uint64) []uint64 {
	for i, n := range more {
		if i == len(sums) {
			sums = append(sums, 0)
		}
		sums[i] += n
	}
	return sums
}

// MergeClients adds up the clients that several gateways list, and keeps the busiest.
func MergeClients(listed []Client) []Client {
	merged, places := []Client{}, map[Client]int{}
	for _, c := range listed {
		key := Client{Limit: c.Limit, Client: c.Client}
		if i, ok := places[key]; ok {
			merged[i].Requests += c.Requests
			merged[i].Refused += c.Refused
		} else {
			places[key], merged = len(merged), append(merged, c)
		}
	}
	return busiest(merged, shownInAll)
}
