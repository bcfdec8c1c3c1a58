// Package dialect says what the ledger needs from a kind of database. The packages sqlite, postgres and mysql each
// provide one. Start with Dialect.
package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/stockgate/stockgate/internal/ledger/schema"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Dialect is one database, with everything about it that differs from the other kinds.
type Dialect struct {
	// Name is the kind of database, and the folder of its migrations.
	Name string
	// Location says where the database is, without a password.
	Location string
	// DB serves everything except the group commit.
	DB     *sql.DB
	Writer Writer
	// Exactly one of Server and File is set.
	Server Server
	File   File

	// Now is an SQL expression for the database's time in milliseconds.
	Now string
	// OnConflictIgnore ends an INSERT so that it leaves an existing row alone. It is given any column of the table.
	OnConflictIgnore func(column string) string
	// OnConflictUpdate ends an INSERT so that it sets some columns of an existing row with the same key.
	OnConflictUpdate func(key, columns string) string
	// Among completes a SELECT that ends in the last column of a primary key, so that it finds the rows in which that
	// column has one of n values of an SQL type. The values are the last arguments. The result needs no Bind.
	Among func(query, sqlType string, n int) string
	// Bind rewrites ? placeholders into the form that the driver takes.
	Bind func(query string) string
	// QueryEach runs a query with ? placeholders once for each list of arguments, all in one round trip.
	QueryEach func(ctx context.Context, db *sql.DB, query string, args [][]any, visit Visit) error

	Goose goose.Dialect
	// Has returns a query that counts the tables with a name. On a file it counts indexes too.
	Has func(table string) string
	// Risks is a query that gives a row for each setting under which the server may lose a commit. It may be empty.
	Risks string
	// WithMigrationLock calls migrate while no other gateway is migrating.
	WithMigrationLock func(ctx context.Context, migrate func() error) error
	// IsPermanent reports whether an error at startup needs an operator, so that retrying will not help.
	IsPermanent func(error) bool
}

// Visit is given each row of QueryEach, with the index of the arguments that selected it.
type Visit func(index int, row schema.Scanner) error

// Rows visits the remaining rows of a result set. The caller must then check rows.Err.
func (visit Visit) Rows(index int, rows *sql.Rows) error {
	for rows.Next() {
		if err := visit(index, rows); err != nil {
			return err
		}
	}
	return nil
}

// Writer runs the group commit, which is the hot path, on a connection of its own.
type Writer interface {
	// Commit has the contract of stock.Ledger's Commit.
	Commit(ctx context.Context, need rules.Need, decide func(rules.Snapshot) rules.Changes) error
	Close()
}

// Server is what a dialect adds for a database server. Its checks leave no change, and lock no row that a sale needs.
type Server interface {
	// CheckCompatible checks the server's version, and any connection pooler in front of it.
	CheckCompatible(ctx context.Context) error
	// CheckCreate checks that a gateway could create the tables and write to them.
	CheckCreate(ctx context.Context) error
	// CheckCommit sends a group commit on a connection of its own, and rolls it back.
	CheckCommit(ctx context.Context, need rules.Need, changes rules.Changes) error
	// Fix says what the operator can do about an error. It is empty if that is not known.
	Fix(err error) string
	// Timeouts returns a statement that gives a transaction the group commit's timeouts for locks and idling.
	// If they outlast the transaction, undo is not empty. The caller must then run it, or else Discard the connection.
	Timeouts() (statement, undo string)
	// HasIndex reports whether the journal's index on the hold's id is ready for use.
	HasIndex(ctx context.Context) (bool, error)
	// BuildIndex runs IndexStatement, which lets commits go on meanwhile. It may leave the work to another gateway that
	// has begun it.
	BuildIndex(ctx context.Context) (built bool, err error)
	IndexStatement() string
}

// File is what a dialect adds for a database in a local file.
type File interface {
	// OpenReadOnly returns connections that can neither create nor change the file. It fails if there is no file.
	OpenReadOnly() (*sql.DB, error)
	// CheckWritable checks that a gateway could write to the file. It takes no lock.
	CheckWritable() error
	// CheckSame fails once the path no longer names the file that it named at the first call.
	CheckSame() error
	// DiskFull returns an error with advice if err means that the disk is full, and nil otherwise.
	DiskFull(err error) error
}

// Placeholders returns n question marks, with commas between them.
func Placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

// Among is Dialect.Among for SQLite and MySQL.
func Among(query, _ string, n int) string { return query + " IN (" + Placeholders(n) + ")" }

// Assign returns the SET list that sets each column to value. In value, # stands for the column's name.
func Assign(columns, value string) string {
	var sets []string
	for column := range strings.SplitSeq(columns, ", ") {
		sets = append(sets, column+" = "+strings.ReplaceAll(value, "#", column))
	}
	return strings.Join(sets, ", ")
}

// OnConflictUpdate is Dialect.OnConflictUpdate for SQLite and PostgreSQL.
func OnConflictUpdate(key, columns string) string {
	return "ON CONFLICT (" + key + ") DO UPDATE SET " + Assign(columns, "EXCLUDED.#")
}

// Discard really closes a connection. Close would return it to the pool with its locks and settings.
func Discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}
