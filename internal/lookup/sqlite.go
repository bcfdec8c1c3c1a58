package lookup

import (
	"context"
	"database/sql"
	"errors"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"github.com/stockgate/stockgate/internal/sqlurl"
)

func openSQLite(url string) (*database, error) {
	_, uri := sqlurl.SQLite(url)
	// The lookup's timeout ends the wait for a lock.
	db, err := driver.Open(uri + "?mode=ro&_pragma=busy_timeout(600000)&_pragma=query_only(1)")
	return &database{db: db, query: querySQLite, placeholder: questionMark, emptyIn: "IN ()", emptyNotIn: "NOT IN ()"}, err
}

// querySQLite bypasses database/sql, whose driver turns some texts into times and booleans.
func querySQLite(ctx context.Context, conn *sql.Conn, text string, args []string, t *table) error {
	return conn.Raw(func(raw any) error {
		own, ok := raw.(driver.Conn)
		if !ok {
			return errors.ErrUnsupported
		}
		c := own.Raw()
		defer c.SetInterrupt(c.SetInterrupt(ctx))
		stmt, _, err := c.Prepare(text)
		if err != nil {
			return err
		}
		defer stmt.Close()
		for i, arg := range args {
			if err := stmt.BindText(i+1, arg); err != nil {
				return err
			}
		}
		for i := range stmt.ColumnCount() {
			t.columns = append(t.columns, stmt.ColumnName(i))
		}
		for stmt.Step() {
			row := make([]sql.NullString, len(t.columns))
			for i := range row {
				if kind := stmt.ColumnType(i); kind == sqlite3.FLOAT {
					row[i] = notNull(plainNumber(stmt.ColumnText(i)))
				} else if kind != sqlite3.NULL {
					row[i] = notNull(stmt.ColumnText(i))
				}
			}
			if err := t.add(row); err != nil {
				return err
			}
		}
		return stmt.Err()
	})
}
