package postgres

import (
	"encoding/binary"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/stockgate/stockgate/internal/ledger/schema"
)

// columns turns rows into one array for each column. A statement turns them back into rows with unnest, so that its text
// is the same for any number of rows.
type columns struct {
	// arrays are each an *array.
	arrays []any
	rows   int
	next   int
}

// array is in PostgreSQL's binary form from the start, because pgx's own encoding allocates for each element.
type array struct {
	element string
	wire    []byte
}

func columnsOf[T any](values []T, put func(schema.Row, *T)) *columns {
	c := &columns{rows: len(values)}
	for i := range values {
		c.next = 0
		put(c, &values[i])
	}
	return c
}

// query returns a SELECT that turns the arrays back into rows. In a select list unnest streams its rows, while in FROM
// it would first store each array.
func (c *columns) query() string {
	var list []string
	for _, a := range c.arrays {
		list = append(list, "unnest(?::"+a.(*array).element+"[])")
	}
	return "SELECT " + strings.Join(list, ", ")
}

// element starts a value of some size in the next column, or writes NULL.
func (c *columns) element(name string, oid uint32, size int, present bool) *array {
	if c.next == len(c.arrays) {
		wire := make([]byte, 0, 20+c.rows*(4+min(size, 256)))
		// One dimension, which may have NULLs; its type, its length and its first index.
		for _, word := range [...]uint32{1, 1, oid, uint32(c.rows), 1} {
			wire = binary.BigEndian.AppendUint32(wire, word)
		}
		c.arrays = append(c.arrays, &array{name, wire})
	}
	a := c.arrays[c.next].(*array)
	c.next++
	if !present {
		size = -1
	}
	a.wire = binary.BigEndian.AppendUint32(a.wire, uint32(size))
	return a
}

func (c *columns) Text(v string, present bool) {
	if a := c.element("text", pgtype.TextOID, len(v), present); present {
		a.wire = append(a.wire, v...)
	}
}

func (c *columns) Number(v int64, present bool) {
	if a := c.element("bigint", pgtype.Int8OID, 8, present); present {
		a.wire = binary.BigEndian.AppendUint64(a.wire, uint64(v))
	}
}

func (c *columns) Blob(v []byte) {
	a := c.element("bytea", pgtype.ByteaOID, len(v), v != nil)
	a.wire = append(a.wire, v...)
}

// sendArrays teaches a connection to send an array as it is.
func sendArrays(types *pgtype.Map) {
	for _, oid := range []uint32{pgtype.TextArrayOID, pgtype.Int8ArrayOID, pgtype.ByteaArrayOID} {
		t, _ := types.TypeForOID(oid) // they are built in
		types.RegisterType(&pgtype.Type{Name: t.Name, OID: oid, Codec: arrayCodec{t.Codec}})
	}
}

type arrayCodec struct{ pgtype.Codec }

func (c arrayCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ours := value.(*array); ours && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.Codec.PlanEncode(m, oid, format, value)
}

func (arrayCodec) Encode(value any, buf []byte) ([]byte, error) {
	return append(buf, value.(*array).wire...), nil
}
