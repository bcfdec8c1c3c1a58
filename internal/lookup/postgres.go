package lookup

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/stockgate/stockgate/internal/sqlurl"
)

// postgresSettings last for the transaction only, so they work through a connection pooler.
const postgresSettings = "SELECT set_config('statement_timeout', $1, true), set_config('timezone', 'UTC', true)"

func openPostgres(url string) (*database, error) {
	config, err := sqlurl.Postgres(url)
	if err != nil {
		return nil, err
	}
	return &database{
		db:          stdlib.OpenDB(*config),
		query:       queryPostgres,
		placeholder: func(n int) string { return "$" + strconv.Itoa(n) },
		emptyIn:     "= ANY ('{}')", emptyNotIn: "<> ALL ('{}')",
	}, nil
}

// queryPostgres takes one round trip. The arguments go as text of no type, so each takes its
// column's; the rollback undoes any setting that the statement made.
func queryPostgres(ctx context.Context, conn *sql.Conn, text string, args []string, t *table) error {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = append([]byte{}, arg...)
	}
	deadline, _ := ctx.Deadline()
	timeout := strconv.AppendInt(nil, max(0, time.Until(deadline).Milliseconds())+1, 10)
	batch := &pgconn.Batch{}
	batch.ExecParams("BEGIN READ ONLY", nil, nil, nil, nil)
	batch.ExecParams(postgresSettings, [][]byte{timeout}, nil, nil, nil)
	batch.ExecParams(text, values, nil, nil, nil)
	batch.ExecParams("ROLLBACK", nil, nil, nil, nil)
	const statement = 2

	return conn.Raw(func(raw any) error {
		own, ok := raw.(*stdlib.Conn)
		if !ok {
			return errors.ErrUnsupported
		}
		c := own.Conn().PgConn()
		readCtx, abandon := context.WithCancel(ctx)
		defer abandon()
		results := c.ExecBatch(readCtx, batch)
		var tooMuch error
		for i := 0; tooMuch == nil && results.NextResult(); i++ {
			result := results.ResultReader()
			if i == statement {
				if tooMuch = readPostgres(result, t); tooMuch != nil {
					abandon()
				}
			}
			_, _ = result.Close() // results has its error too
		}
		err := results.Close()
		// An error skips the rest of the batch.
		if !c.IsClosed() && c.TxStatus() != 'I' && c.Exec(ctx, "ROLLBACK").Close() != nil {
			_ = c.Close(ctx)
		}
		if tooMuch != nil {
			return tooMuch
		}
		return err
	})
}

func readPostgres(result *pgconn.ResultReader, t *table) error {
	fields := result.FieldDescriptions()
	for _, f := range fields {
		t.columns = append(t.columns, f.Name)
	}
	for result.NextRow() {
		row := make([]sql.NullString, len(fields))
		for i, value := range result.Values() {
			if value != nil {
				row[i] = notNull(postgresText(string(value), fields[i].DataTypeOID))
			}
		}
		if err := t.add(row); err != nil {
			return err
		}
	}
	return nil
}

func postgresText(text string, oid uint32) string {
	switch oid {
	case pgtype.NumericOID:
		return plainNumber(text)
	case pgtype.BoolOID:
		return strconv.FormatBool(text == "t")
	case pgtype.BPCharOID:
		return strings.TrimRight(text, " ")
	case pgtype.ByteaOID:
		if digits, ok := strings.CutPrefix(text, `\x`); ok {
			decoded, _ := hex.DecodeString(digits)
			return string(decoded)
		}
	}
	return text
}
