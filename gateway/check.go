package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/gateway/internal/probe"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/queue/broker"
	"github.com/stockgate/stockgate/internal/stock"
)

// checkConnections tries every server that the file names, and changes no database.
func (g *Gateway) checkConnections(ctx context.Context, report *Report) error {
	cfg, path := g.config, g.reloads.path
	places, err := config.Locate(path)
	if err != nil {
		return err
	}
	p, err := newIdleSnapshot(cfg, g.builders, &stores{stock: stock.New(nil, nil, zap.NewNop())}, zap.NewNop())
	if err != nil {
		return inFile(path, err)
	}
	defer p.close()

	targets := probe.Targets{Config: cfg, Upstreams: p.pools, Lookups: p.lookups, Brokers: map[string]*broker.Client{}}
	for name, shared := range p.sharedBrokers {
		targets.Brokers[name] = shared.Client
	}
	againstLedger := make(chan []probe.Finding, 1)
	go func() { againstLedger <- checkAgainstLedger(ctx, cfg) }()
	var problems config.Problems
	for _, f := range append(probe.Run(ctx, targets), <-againstLedger...) {
		switch problem := places.Problem(f.Message, f.Keys...); {
		case f.Failed:
			problems = append(problems, problem)
		case f.Warning:
			problem.Warning = true
			report.Warnings = append(report.Warnings, problem.String())
		default:
			report.Reached = append(report.Reached, problem.Key+": "+f.Message)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	slices.SortStableFunc(problems, func(a, b config.Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return problems
}

// checkAgainstLedger applies a reload's rules about live holds and queued orders to a file that no gateway runs yet.
// It says nothing of a ledger that is new or cannot be read, which the ledger's own probe reports.
func checkAgainstLedger(ctx context.Context, cfg *config.Config) []probe.Finding {
	if cfg.Ledger == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probe.Timeout)
	defer cancel()
	view, err := ledger.OpenView(ctx, cfg.Ledger.URL)
	if err != nil {
		return nil
	}
	defer view.Close()
	overrides, overridesErr := view.Overrides(ctx)
	inUse, now, itemsErr := view.ItemsInUse(ctx)
	backlogs, backlogsErr := view.Backlogs(ctx)
	if err := errors.Join(overridesErr, itemsErr, backlogsErr); err != nil {
		return []probe.Finding{probe.Failure(fmt.Errorf("cannot read the ledger: %w", err), "check that the user may read its tables", "ledger", "url")}
	}
	sales := salesOf(cfg)
	err = errors.Join(stock.NewPreview(sales, nil, overrides, nil).CheckSales(inUse, now), strandedOrders(cfg, backlogs))
	if err == nil {
		return nil
	}
	var findings []probe.Finding
	for problem := range strings.SplitSeq(err.Error(), "\n") {
		findings = append(findings, probe.Finding{Keys: []string{"ledger"}, Message: problem, Failed: true})
	}
	return findings
}
