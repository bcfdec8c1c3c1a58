// Package ledgertest is the test suite that every dialect of the ledger must pass. It drives a real stock.Service on a
// real database. Start with Run. harness.go has the helpers in which the rules are written.
package ledgertest

import (
	"testing"
)

// suite maps the name of each rule to its test, which is given the URL of an empty database.
type suite map[string]func(t *testing.T, url string)

// Run tests the rules that hold for every dialect. newDatabase returns the URL of a new, empty database.
func Run(t *testing.T, newDatabase func(testing.TB) string) {
	run(t, newDatabase, claimRules(), readingRules(), moveRules(), repeatRules(), paymentRules(), termRules(), overrideRules(), queueRules(),
		publishingRules(), memoryRules(), faultRules(), fleetRules(), historyRules(), growthRules(), buyerTotalRules(), roomRules(),
		rememberedRules(), reportRules())
}

// RunForecasts tests the rules of a dialect that implements stock.Forecaster.
func RunForecasts(t *testing.T, newDatabase func(testing.TB) string) {
	run(t, newDatabase, forecastRules())
}

func run(t *testing.T, newDatabase func(testing.TB) string, suites ...suite) {
	for _, s := range suites {
		for name, test := range s {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newDatabase(t))
			})
		}
	}
}
