package admin

import (
	"net/http"
	"net/http/pprof" // it adds itself to the default mux, which Stockgate never serves

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/fleet/tuning"
	"github.com/stockgate/stockgate/internal/metrics"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// maxExposedItems bounds the series that a large catalogue makes.
	maxExposedItems = 500
	maxScrapes      = 4
)

// prometheus serves a registry of its own, so that a program which embeds the gateway keeps the default one.
func (a *api) prometheus() func(http.ResponseWriter, *http.Request) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.Collector(a.expose), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
	return func(w http.ResponseWriter, r *http.Request) error {
		handler.ServeHTTP(w, r)
		return nil
	}
}

// expose reads memory only, so a scrape also works while the ledger is down.
func (a *api) expose(s metrics.Scrape) {
	status := a.Gateway.Status()
	a.Figures.Counts().Expose(s)
	s.Gauge("build_info", "Always 1; the label has the version.", "version")(1, status.Version)
	mode := s.Gauge("mode", "1 for the mode that the gateway is in, 0 for the other.", "mode")
	for _, m := range []fleet.Mode{fleet.RedisMode, fleet.DBLockMode} {
		mode(oneIf(status.Mode == m), string(m))
	}
	s.Counter("reloads_total", "Reloads that were applied.")(float64(status.Config.Version - 1))
	s.Gauge("config_problems", "Problems for which the last reload was refused; 0 if it was applied.")(float64(len(status.Config.Problems)))
	s.Gauge("config_loaded_timestamp_seconds", "When the config in force was read.")(float64(status.Config.LoadedAt.Unix()))
	if l := status.Ledger; l != nil {
		s.Gauge("ledger_up", "1 while the ledger can be read and written.")(oneIf(l.Up))
		s.Counter("ledger_claims_total", "Claims that reached the ledger.")(float64(l.Claims))
		s.Counter("ledger_commits_total", "Transactions that changed stock or holds.")(float64(l.Commits))
	}
	exposeItems(s, a.Figures.Items(maxExposedItems))
	exposeUpstreams(s, &status)
	exposeLimits(s, &status)
	a.exposeQueues(s, &status)
	exposeRooms(s, &status)
	exposeAlarms(s, status.Alarms)
}

func exposeItems(s metrics.Scrape, items map[rules.ItemID]stock.ItemReport) {
	units := s.Gauge("item_units", "An item's units by state, which add up to its total. Every gateway reports the whole fleet's.", "sale", "sku", "state")
	for id, item := range items {
		for state, n := range map[string]int{
			"available": item.Available, "held": item.Held, "sold": item.Sold, "set_aside": item.SetAside, "upcoming": item.Upcoming,
		} {
			units(float64(n), id.Sale, id.SKU, state)
		}
	}
}

func exposeUpstreams(s metrics.Scrape, status *Status) {
	healthy := s.Gauge("upstream_healthy", "1 while any server of the upstream would be sent an order.", "upstream")
	servers := s.Gauge("upstream_servers", "An upstream's servers by health.", "upstream", "state")
	inFlight := s.Gauge("upstream_in_flight", "Requests that have one of the upstream's slots.", "upstream")
	limit := s.Gauge("upstream_limit", "The upstream's slots: max_in_flight, or the adaptive limit without it.", "upstream")
	waiting := s.Gauge("upstream_waiting", "Requests that wait for a slot.", "upstream")
	streams := s.Gauge("upstream_streams", "Open downloads, event streams and WebSockets.", "upstream")
	for name, u := range status.Upstreams {
		var up float64
		for _, server := range u.Servers {
			up += oneIf(server.Healthy)
		}
		healthy(oneIf(u.Healthy), name)
		servers(up, name, "healthy")
		servers(float64(len(u.Servers))-up, name, "unhealthy")
		inFlight(float64(u.InFlight), name)
		limit(float64(u.MaxInFlight), name)
		waiting(float64(u.Waiting), name)
		streams(float64(u.Streams), name)
	}
}

func exposeLimits(s metrics.Scrape, status *Status) {
	keys := s.Gauge("limit_keys", "Buckets that a limit has in memory.", "limit")
	refused := s.Counter("limit_refused_total", "Requests that a limit refused.", "limit")
	shadowed := s.Counter("limit_shadowed_total", "Requests that a limit in shadow would have refused.", "limit")
	for name, l := range status.Limits {
		keys(float64(l.Keys), name)
		refused(float64(l.Refused), name)
		shadowed(float64(l.Shadowed), name)
	}
}

func (a *api) exposeQueues(s metrics.Scrape, status *Status) {
	depth := s.Gauge("queue_depth", "Orders that wait to be sent. Every gateway reports the whole fleet's.", "route")
	age := s.Gauge("queue_oldest_age_seconds", "How long the oldest queued order has waited.", "route")
	maxDepth := s.Gauge("queue_max_depth", "The depth at which new orders are refused.", "route")
	maxAge := s.Gauge("queue_max_age_seconds", "The age at which a queued order is released.", "route")
	rate := s.Gauge("queue_rate_per_second", "The most orders that the fleet delivers.", "route")
	for name, q := range status.Queues {
		depth(float64(q.Depth), name)
		age(q.OldestAge, name)
		maxDepth(float64(q.MaxDepth), name)
		maxAge(q.MaxAge, name)
	}
	for _, r := range a.Tuning.Settings().Routes {
		if q := tuning.QueueOf(r); q != nil {
			rate(q.Rate.PerSecond(), r.Name)
		}
	}
}

func exposeAlarms(s metrics.Scrape, alarms []fleet.Alarm) {
	// The most serious kinds are exposed even at 0, so that a graph can tell "none" from "not scraped".
	kinds := map[string]float64{"oversold": 0, "unknown_holds": 0, "ledger_down": 0, "db_lock": 0}
	for _, alarm := range alarms {
		kinds[alarm.Kind]++
	}
	active := s.Gauge("alarms", "Active alarms, by kind.", "kind")
	for kind, n := range kinds {
		active(n, kind)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// profile serves Go's profiles. The command line is left out: it is no profile, and may hold a secret.
func (a *api) profile(w http.ResponseWriter, r *http.Request) error {
	switch r.PathValue("profile") {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
	return nil
}
