package testenv

import (
	"os"
	"testing"
)

// Kind is a kind of database server.
type Kind string

// The kinds. PgBouncer is PostgreSQL behind a pool in transaction mode.
const (
	Postgres  Kind = "postgres"
	PgBouncer Kind = "pgbouncer"
	MariaDB   Kind = "mariadb"
	MySQL     Kind = "mysql"
)

// Kinds lists the servers that the ledger is tested on. `make matrix` names one in STOCKGATE_TEST_DATABASE, and the
// folder of its programs in STOCKGATE_TEST_BIN.
func Kinds() []Kind {
	if kind := os.Getenv("STOCKGATE_TEST_DATABASE"); kind != "" {
		return []Kind{Kind(kind)}
	}
	return []Kind{Postgres, MariaDB}
}

// Start starts a server and waits until it answers. The args are added to its command line.
func (k Kind) Start(t testing.TB, args ...string) *Database {
	t.Helper()
	switch k {
	case Postgres:
		return startDatabase(t, postgresEngine(t), args)
	case PgBouncer:
		return behindPgBouncer(t, Postgres.Start(t, args...))
	case MariaDB:
		return startDatabase(t, mariaDBEngine(t), args)
	case MySQL:
		return startDatabase(t, mysqlEngine(t), args)
	}
	t.Fatalf("%q is no known kind of database server", k)
	return nil
}
