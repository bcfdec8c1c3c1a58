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
	// Each of arrays is an *array. The type is the one that pgx takes for arguments.
	arrays []any
	rows   int
	next   int
}

// array is built directly in PostgreSQL's binary format, because pgx's own encoding allocates for each element. That
// gives 1.12 times the winners a second of pgtype.FlatArray (the benchmark's winners row on two cores, 64 connections,
// median of 30 noisy rounds).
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

// element writes the length of a value to the next column, or NULL unless present. The caller appends the value.
func (c *columns) element(name string, oid uint32, size int, present bool) *array {
	if c.next == len(c.arrays) {
		wire := make([]byte, 0, 20+c.rows*(4+min(size, 256)))
		// The header: one dimension, may have NULLs, the element type, the length and the first index.
		for _, field := range [...]uint32{1, 1, oid, uint32(c.rows), 1} {
			wire = binary.BigEndian.AppendUint32(wire, field)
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
	a := c.element("text", pgtype.TextOID, len(v), present)
	if present {
		a.wire = append(a.wire, v...)
	}
}

func (c *columns) Number(v int64, present bool) {
	a := c.element("bigint", pgtype.Int8OID, 8, present)
	if present {
		a.wire = binary.BigEndian.AppendUint64(a.wire, uint64(v))
	}
}

func (c *columns) Blob(v []byte) {
	a := c.element("bytea", pgtype.ByteaOID, len(v), v != nil)
	a.wire = append(a.wire, v...)
}

// sendArrays makes a connection send an *array without encoding it again.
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
