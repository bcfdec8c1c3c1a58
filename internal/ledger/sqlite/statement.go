package sqlite

import (
	"database/sql"
	"fmt"

	"github.com/ncruces/go-sqlite3"
)

// statement is a prepared statement. It binds and scans values directly, without the allocations of database/sql.
type statement struct {
	stmt *sqlite3.Stmt
	// values are what the parameters are bound to. Most are the same from row to row, and are left so.
	values []boundValue
	bound  int
	err    error
}

// boundValue is NULL if it is zero, as a parameter is at first.
type boundValue struct {
	kind   sqlite3.Datatype
	number int64
	text   string
}

// next moves to the next parameter, and reports whether v is yet to be bound to it. One that is not present is NULL.
func (r *statement) next(v boundValue, present bool) bool {
	if !present {
		v = boundValue{}
	}
	old := &r.values[r.bound]
	if r.bound++; r.err != nil || (v == *old && v.kind != sqlite3.BLOB) {
		return false
	}
	if *old = v; !present {
		r.err = r.stmt.BindNull(r.bound)
	}
	return present
}

func (r *statement) Text(v string, present bool) {
	if r.next(boundValue{kind: sqlite3.TEXT, text: v}, present) {
		r.err = r.stmt.BindText(r.bound, v)
	}
}

func (r *statement) Number(v int64, present bool) {
	if r.next(boundValue{kind: sqlite3.INTEGER, number: v}, present) {
		r.err = r.stmt.BindInt64(r.bound, v)
	}
}

func (r *statement) Blob(v []byte) {
	if r.next(boundValue{kind: sqlite3.BLOB}, v != nil) {
		r.err = r.stmt.BindBlob(r.bound, v)
	}
}

// rewind readies the statement for new values. After an error nothing is known of the old ones.
func (r *statement) rewind() {
	if r.bound = 0; r.err != nil {
		clear(r.values)
		r.err = r.stmt.ClearBindings()
	}
}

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
