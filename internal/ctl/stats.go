package ctl

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/stockgate/stockgate/internal/admin"
	"github.com/stockgate/stockgate/internal/fleet/roster"
)

// Stats shows the fleet's traffic. Each gateway counts from its own start.
func (s *Session) Stats(ctx context.Context) error {
	var fleet status
	if !s.JSON {
		if _, err := read(ctx, s.Client, get("status"), &fleet); err != nil {
			return err
		}
	}
	return show(ctx, s, get("stats"), func(out *screen, st admin.Stats) {
		if st.Fleet.Gateways > 1 {
			out.sayf("All %d gateways, each since its start", st.Fleet.Gateways)
			drawTraffic(out, st.Fleet.Traffic, true)
		} else {
			out.sayf("Gateway %s alone, since %s", st.Gateway, cell(st.StartedAt))
			drawTraffic(out, st.Traffic, st.Fleet.Gateways > 0) // an older gateway tells of neither fleet nor orders
		}
		drawFleet(out, fleet)
	})
}

func drawTraffic(out *screen, st roster.Traffic, hasOrders bool) {
	out.table("OUTCOME", "REQUESTS")
	for outcome, n := range byName(st.Requests) {
		if n > 0 {
			out.row(outcome, n)
		}
	}
	if hasOrders {
		out.table("RESULT", "ORDERS")
		out.row("placed", st.Orders.Placed)
		out.row("declined", st.Orders.Declined)
		out.row("unknown", st.Orders.Unknown)
		out.row("failed", st.Orders.Failed)
	}
	out.table("FUNNEL", "ORDERS")
	for _, step := range []string{"arrived", "past_limits", "past_captcha", "reached_ledger", "held", "sent"} {
		out.row(step, st.Funnel[step])
	}
	out.table("LATENCY", "P50", "P99")
	l := st.Latency
	out.row("refused", quantile(l.BoundsMS, l.Refused, 0.5), quantile(l.BoundsMS, l.Refused, 0.99))
	out.row("forwarded", quantile(l.BoundsMS, l.Forwarded, 0.5), quantile(l.BoundsMS, l.Forwarded, 0.99))
	out.table("LIMIT", "BUSIEST_CLIENT", "REQUESTS", "REFUSED")
	for _, b := range st.Busiest {
		out.row(b.Limit, b.Client, b.Requests, b.Refused)
	}
}

// quantile names the bucket that holds it, which is all that a histogram knows. The last count has no bound.
func quantile(bounds []float64, counts []uint64, q float64) string {
	var all, seen uint64
	for _, n := range counts {
		all += n
	}
	if all == 0 || len(bounds) == 0 {
		return ""
	}
	for i, n := range counts[:min(len(counts), len(bounds))] {
		if seen += n; float64(seen) >= q*float64(all) {
			return fmt.Sprintf("<=%gms", bounds[i])
		}
	}
	return fmt.Sprintf(">%gms", bounds[len(bounds)-1])
}

// Metrics prints what Prometheus would scrape.
func (s *Session) Metrics(ctx context.Context) error {
	return s.Client.download(ctx, call{method: "GET", path: "/metrics"}, answerTimeout, s.Out)
}

// OpenAPI prints the description of the API.
func (s *Session) OpenAPI(ctx context.Context) error {
	return s.Client.download(ctx, get("openapi.yaml"), answerTimeout, s.Out)
}

// Profile writes one of pprof's profiles. With seconds above 0 it covers that long from now.
func (s *Session) Profile(ctx context.Context, name string, seconds int) error {
	what := call{method: "GET", path: "/debug/pprof/" + url.PathEscape(name)}
	if seconds > 0 {
		what.query = url.Values{"seconds": {strconv.Itoa(seconds)}}
	}
	return s.Client.download(ctx, what, answerTimeout+time.Duration(seconds)*time.Second, s.Out)
}
