package schema

import (
	"database/sql"
	"fmt"
	"strconv"
)

// Text returns a destination for Scan that needs no reflection, and keeps the old string if the next row has the same.
// It and Number are for queries that read millions of rows into the same variables.
func Text[T ~string](into *T) sql.Scanner { return text[T]{into} }

type text[T ~string] struct{ into *T }

func (t text[T]) Scan(value any) error {
	switch v := value.(type) {
	case string:
		*t.into = T(v)
	case []byte:
		if string(*t.into) != string(v) {
			*t.into = T(v)
		}
	default: // SQLite's driver turns a text that looks like a time into one
		var s sql.NullString
		err := s.Scan(value)
		*t.into = T(s.String)
		return err
	}
	return nil
}

// Number is Text for a whole number. database/sql would format and parse each one.
func Number[T int | int64](into *T) sql.Scanner { return number[T]{into} }

type number[T int | int64] struct{ into *T }

func (n number[T]) Scan(value any) error {
	switch v := value.(type) {
	case int64:
		*n.into = T(v)
		return nil
	case []byte:
		parsed, err := strconv.ParseInt(string(v), 10, 64)
		*n.into = T(parsed)
		return err
	}
	return fmt.Errorf("a %T is not a whole number", value)
}
