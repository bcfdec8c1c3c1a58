package ledger_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func postgresRuns(t *testing.T, db, statement string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

// sellsThroughAForecast wants every order to go well, until the server has been sent a forecast.
func (s *sale) sellsThroughAForecast() {
	s.t.Helper()
	var sent atomic.Bool
	s.aroundForecasts(func(ctx context.Context, f *stock.Forecast) ([]rules.Item, time.Time, error) {
		defer sent.Store(true)
		return s.ledger.Ledger.CommitForecast(ctx, f)
	})
	sold := 0
	testenv.Eventually(s.t, "a forecast is sent", func() bool {
		for range 2 { // a forecast comes only straight after a commit
			sold++
			s.claim(fmt.Sprint("buyer", sold), "").wins().succeeds(fmt.Sprint(sold))
		}
		return sent.Load()
	})
	s.hasCounts("a", 0, sold)
}

// postgresRules are about servers and URLs as operators leave them.
func postgresRules() suite {
	return suite{
		"a ledger that was copied without its function sells without forecasts": func(t *testing.T, db string) {
			sale := openSale(t, db, oneEach(10000))
			postgresRuns(t, db, "DROP FUNCTION stockgate_expect")
			sale.sellsThroughAForecast()
		},
		"dropping the tables is enough to start afresh": func(t *testing.T, db string) {
			if _, err := openLedger(t, db).Prepare(t.Context()); err != nil {
				t.Fatal(err)
			}
			postgresRuns(t, db, `DO $$ BEGIN EXECUTE (
				SELECT 'DROP TABLE ' || string_agg(tablename, ', ') FROM pg_tables WHERE tablename LIKE 'stockgate%'); END $$`)
			if _, err := openLedger(t, db).Prepare(t.Context()); err != nil {
				t.Fatal(err)
			}
		},
		"a URL for a pooler may turn prepared statements off": func(t *testing.T, db string) {
			openSale(t, db+"&default_query_exec_mode=simple_protocol", oneEach(10000)).sellsThroughAForecast()
			isBalanced(t, db)
		},
	}
}
