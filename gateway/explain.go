package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/cors"
	"github.com/stockgate/stockgate/internal/explain"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/router"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Explain writes to w what a gateway with this file would do with a request, given as HTTP/1.1 text
// and coming from 127.0.0.1. It spends and orders nothing. Only with Connect does it run lookups and read the ledger.
// The text is for people, and may change.
func Explain(ctx context.Context, path string, httpRequest []byte, w io.Writer, options ...Option) error {
	chosen, err := choose(options)
	if err != nil {
		return err
	}
	connect := chosen.connect
	cfg, _, err := config.Load(path)
	if err != nil {
		return err
	}
	var parsed fasthttp.Request
	reader := bufio.NewReaderSize(bytes.NewReader(httpRequest), int(cfg.Server.MaxHeaderSize))
	if err := parsed.Header.Read(reader); err != nil { // the cause may quote the request
		return errors.New("the request is not valid HTTP/1.1, or its headers are larger than server.max_header_size; check the method, the URL and the headers")
	}
	body, _ := io.ReadAll(reader) // from memory
	parsed.SetBody(body)
	var exchange fasthttp.RequestCtx
	exchange.Init(&parsed, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, nil)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	report := &explain.Report{}
	fromLedger := &ledgerReader{report: report}
	preview, err := fromLedger.preview(ctx, cfg, connect)
	defer fromLedger.close()
	if err != nil {
		return err
	}
	preview.OrderHolds = func(id string) []rules.Hold { return fromLedger.holds(ctx, ledger.HoldQuery{OrderID: id}) }
	var logged strings.Builder
	p, err := newIdleSnapshot(cfg, chosen.builders, &stores{stock: preview.Service, preview: preview, remembered: fromLedger.remembered()}, plainLog(&logged))
	if err != nil {
		return inFile(path, err)
	}
	p.settings.Lookups = &shownLookups{lookups: p.lookups, config: cfg.Lookups, connect: connect, report: report}
	p.settings.Tokens = &shownTokens{tokens: p.tokens, connect: connect, report: report}
	var r request.Request
	r.Reset(&exchange, &p.settings)
	p.explain(&r, report)
	p.close()
	if fromLedger.failure != nil {
		return fromLedger.failure
	}
	for line := range strings.Lines(logged.String()) {
		report.Notes = append(report.Notes, strings.TrimSpace(line))
	}
	return report.Write(w)
}

// explain follows handle step by step.
func (p *snapshot) explain(r *request.Request, report *explain.Report) {
	if p.own.takes(r) {
		report.Verdict = "answered by the gateway, since paths under " + ownPrefix + " are its own"
		return
	}
	if asked := cors.PreflightMethod(&r.HTTP.Request.Header); len(asked) > 0 {
		if index := p.findAskedRoute(r, asked); index >= 0 && p.routes[index].answersPreflights() {
			report.Verdict = fmt.Sprintf("answered by the gateway, as a CORS preflight for route %q", p.config.Routes[index].Name)
			return
		}
	}
	index, refused := p.table.Find(r)
	showGraphQL(r, report)
	if refused.IsSet() {
		report.Verdict = refusedWith(refused)
		s, ok := p.shadows.Excuse(r, refused)
		if !ok {
			return
		}
		report.Notes = append(report.Notes, "Were no route in shadow, the request would be "+report.Verdict)
		index, report.Verdict = s.Taker, ""
	}
	route := p.config.Routes[index]
	report.Route.Add("name", "%s (number %d of %d)", route.Name, index+1, len(p.routes))
	for _, m := range route.Match {
		report.Route.Add("match", "%s", describeMatch(m))
	}
	report.Route.Add("why", "%s", whyRoute(r, route))
	report.Values.Add("address", "%s", r.Address())
	r.SetBuyer(p.routes[index].buyer)
	r.Priority, r.IsOrder = route.Priority, route.TakesHolds()

	forwarded := fmt.Sprintf("goes to upstream %q", route.Upstream)
	switch refused := p.routes[index].chain.Explain(r, report); {
	case route.Shadow && refused.IsSet() && !report.NeedsLookup(refused):
		report.Verdict = forwarded + ", since the route is in shadow; otherwise " + refusedWith(refused)
	case route.Shadow:
		report.Verdict = forwarded + " with no hold, since the route is in shadow"
	case report.NeedsLookup(refused):
		report.Verdict = "not known, since it rests on a lookup or a key set; add --connect"
	case refused.IsSet():
		report.Verdict = refusedWith(refused)
	default:
		report.Verdict = cmp.Or(report.Verdict, forwarded)
	}
}

// showGraphQL lists the calls in a request that the routes have read as GraphQL.
func showGraphQL(r *request.Request, report *explain.Report) {
	g := r.GraphQLIfRead()
	if g == nil {
		return
	}
	calls, err := g.Calls()
	if err != nil {
		report.Values.Add("graphql", "not read: %s", err)
	}
	for _, call := range calls {
		report.Values.Add("graphql", "calls %s", call.Field)
	}
}

func whyRoute(r *request.Request, route *config.Route) string {
	if !router.MatchesAsWritten(r, route) {
		return "it does not match as written, but a shop might read it that way, and this route is a guard"
	}
	return "the first route that matches"
}

func refusedWith(refused refusal.Refusal) string {
	text := fmt.Sprintf("refused with %s: %s", refused.Reason, refused.Text())
	if cause := refused.Cause(); cause != "" && cause != refused.Message {
		text += "\nCause: " + cause
	}
	return text
}

func describeMatch(m config.Match) string {
	parts := []string{cmp.Or(strings.Join(m.Method, " or "), "any method")}
	switch {
	case m.Path != "":
		parts = append(parts, "path "+m.Path)
	case m.PathPrefix != "":
		parts = append(parts, "path under "+m.PathPrefix)
	case m.PathRegex != nil:
		parts = append(parts, "path like "+m.PathRegex.String())
	}
	if m.Host != "" {
		parts = append(parts, "host "+m.Host)
	}
	for _, s := range m.Has {
		parts = append(parts, "has "+s.From.String())
	}
	return strings.Join(parts, ", ")
}
