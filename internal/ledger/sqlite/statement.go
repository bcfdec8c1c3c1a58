package sqlite

import (
	"database/sql"
	"fmt"

	"github.com/ncruces/go-sqlite3"
)

// statement is a prepared statement. It binds and scans values directly, without the allocations of database/sql.
type statement struct {
	stmt *sqlite3.Stmt
	// bound is the number of parameters that have their values.
	bound int
	// err is the first error since the last rewind.
	err error
}

// next moves to the next parameter, and reports whether the caller should bind it. It binds NULL itself, unless present.
func (r *statement) next(present bool) bool {
	r.bound++
	if r.err == nil && !present {
		r.err = r.stmt.BindNull(r.bound)
	}
	return r.err == nil && present
}

func (r *statement) Text(v string, present bool) {
	if r.next(present) {
		r.err = r.stmt.BindText(r.bound, v)
	}
}

func (r *statement) Number(v int64, present bool) {
	if r.next(present) {
		r.err = r.stmt.BindInt64(r.bound, v)
	}
}

func (r *statement) Blob(v []byte) {
	if r.next(v != nil) {
		r.err = r.stmt.BindBlob(r.bound, v)
	}
}

// rewind prepares the statement for new values.
func (r *statement) rewind() { r.bound, r.err = 0, nil }

// Scan supports the types that schema.ScanItem and schema.ScanHold use.
func (r *statement) Scan(dest ...any) error {
	s := r.stmt
	for i, d := range dest {
		switch d := d.(type) {
		case *string:
			*d = s.ColumnText(i)
		case *int:
			*d = s.ColumnInt(i)
		case *int64:
			*d = s.ColumnInt64(i)
		case *[]byte:
			*d = s.ColumnBlob(i, nil)
		case *sql.NullString:
			d.Valid = s.ColumnType(i) != sqlite3.NULL
			d.String = s.ColumnText(i)
		case *sql.NullInt64:
			d.Valid = s.ColumnType(i) != sqlite3.NULL
			d.Int64 = s.ColumnInt64(i)
		default:
			return fmt.Errorf("column %d cannot be scanned into %T", i, d)
		}
	}
	return s.Err()
}
