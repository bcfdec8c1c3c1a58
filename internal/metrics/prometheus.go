package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Scrape receives the metrics of one scrape by Prometheus. Each name gets the prefix stockgate_.
type Scrape struct{ to chan<- prometheus.Metric }

// Collector makes a prometheus.Collector of a function that reads the gateway when it is scraped.
type Collector func(Scrape)

// Describe says nothing, which tells the registry that the metrics depend on the config.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c Collector) Collect(to chan<- prometheus.Metric) { c(Scrape{to}) }

// Series adds one series of a metric. The values are those of the metric's labels.
type Series func(value float64, labelValues ...string)

// Counter declares a metric that only grows.
func (s Scrape) Counter(name, help string, labels ...string) Series {
	return s.series(prometheus.CounterValue, name, help, labels)
}

// Gauge declares a metric that goes up and down.
func (s Scrape) Gauge(name, help string, labels ...string) Series {
	return s.series(prometheus.GaugeValue, name, help, labels)
}

func (s Scrape) series(kind prometheus.ValueType, name, help string, labels []string) Series {
	desc := prometheus.NewDesc("stockgate_"+name, help, labels, nil)
	return func(value float64, labelValues ...string) {
		metric, err := prometheus.NewConstMetric(desc, kind, value, labelValues...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		s.to <- metric
	}
}

// Expose adds the counts to a scrape.
func (c *Counts) Expose(s Scrape) {
	t := c.totals()
	// Every outcome is there from the start: rate() would miss a burst that makes a new series.
	requests := s.Counter("requests_total", "Requests by outcome: passed, won, queued, replayed, or the reason for a refusal.", "outcome")
	for o, n := range t.outcomes {
		requests(float64(n), Outcome(o).String())
	}
	byRoute := s.Counter("route_requests_total", "Requests by route and outcome. A series begins with its first request.", "route", "outcome")
	for route, outcomes := range t.routes {
		for o, n := range outcomes {
			if n > 0 {
				byRoute(float64(n), route, Outcome(o).String())
			}
		}
	}
	funnel := s.Counter("funnel_total", "Requests on routes with stock that came at least as far as the stage.", "stage")
	for stage, n := range t.reached {
		funnel(float64(n), Stage(stage).String())
	}
	c.Orders.Read().expose(s)
	c.Load.expose(s)
	duration := prometheus.NewDesc("stockgate_request_duration_seconds", "Time from a request's head to its reply being ready.", []string{"kind"}, nil)
	s.to <- c.refused.metric(duration, "refused")
	s.to <- c.forwarded.metric(duration, "forwarded")
}

func (h *histogram) metric(desc *prometheus.Desc, kind string) prometheus.Metric {
	var count uint64
	buckets := make(map[float64]uint64, bounds)
	for i, n := range h.read() {
		count += n
		if i < bounds {
			buckets[float64(boundsMicros()[i])/1e6] = count
		}
	}
	return prometheus.MustNewConstHistogram(desc, count, time.Duration(h.nanos.Load()).Seconds(), buckets, kind)
}
