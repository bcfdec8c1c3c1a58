package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/stock"
)

const (
	// connectTimeout bounds all of checkConnections, and what Explain reads of the ledger.
	connectTimeout = 10 * time.Second
	maxTrials      = 64 // at once
)

// trial tries one thing that the file names. It gives up when its context ends.
type trial func(context.Context) finding

// finding is how a trial went, at the keys of the value that it is about.
type finding struct {
	keys            []string
	message         string
	failed, warning bool
}

func works(message string, keys ...string) finding { return finding{keys: keys, message: message} }

func fails(cause error, mend string, keys ...string) finding {
	if errors.Is(cause, context.DeadlineExceeded) {
		cause = errors.New("no answer in time")
	}
	oneLine := strings.Join(strings.Fields(cause.Error()), " ")
	return finding{keys: keys, message: oneLine + "; " + mend, failed: true}
}

// checkConnections tries every server that the file names, and changes no database.
func (g *Gateway) checkConnections(ctx context.Context, report *Report) error {
	cfg, path := g.config, g.reloads.path
	places, err := config.Locate(path)
	if err != nil {
		return err
	}
	p, err := newIdlePlan(cfg, g.builders, &stores{keeper: stock.New(nil, nil, zap.NewNop())}, zap.NewNop())
	if err != nil {
		return inFile(path, err)
	}
	defer p.close()

	againstLedger := make(chan []finding, 1)
	go func() { againstLedger <- checkAgainstLedger(ctx, cfg) }()
	var problems config.Problems
	for _, f := range append(runTrials(ctx, trialsOf(cfg, p)), <-againstLedger...) {
		switch problem := places.Problem(f.message, f.keys...); {
		case f.failed:
			problems = append(problems, problem)
		case f.warning:
			problem.Warning = true
			report.Warnings = append(report.Warnings, problem.String())
		default:
			report.Reached = append(report.Reached, problem.Key+": "+f.message)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	slices.SortStableFunc(problems, func(a, b config.Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return problems
}

func runTrials(ctx context.Context, trials []trial) []finding {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	findings := make([]finding, len(trials))
	var running errgroup.Group
	running.SetLimit(maxTrials)
	for i, try := range trials {
		running.Go(func() error {
			findings[i] = try(ctx)
			return nil
		})
	}
	_ = running.Wait() // a failure is a finding
	return findings
}
