package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock"
)

// checkAgainstLedger applies a reload's rules about live holds and queued orders to a file that no gateway runs yet.
// It says nothing of a ledger that is new or cannot be read, which the ledger's own trial reports.
func checkAgainstLedger(ctx context.Context, cfg *config.Config) []finding {
	if cfg.Ledger == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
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
		return []finding{fails(fmt.Errorf("cannot read the ledger: %w", err), "check that the user may read its tables", "ledger", "url")}
	}
	sales := salesOf(cfg)
	err = errors.Join(stock.NewPreview(sales, nil, overrides, nil).CheckSales(inUse, now), strandedOrders(cfg, backlogs))
	if err == nil {
		return nil
	}
	var findings []finding
	for problem := range strings.SplitSeq(err.Error(), "\n") {
		findings = append(findings, finding{keys: []string{"ledger"}, message: problem, failed: true})
	}
	return findings
}
