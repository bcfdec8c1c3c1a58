package mysql_test

import (
	"slices"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/ledger/ledgertest"
)

func TestConformance(t *testing.T) {
	kind := testenv.MariaDB
	if slices.Contains(testenv.Kinds(), testenv.MySQL) {
		kind = testenv.MySQL
	}
	ledgertest.Run(t, kind.Start(t).NewDatabase)
}
