package lookup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

const (
	maxList     = 1000
	maxIdleTime = time.Minute
)

// database is the connections to one URL, and what its dialect does differently.
type database struct {
	db *sql.DB
	// query runs one statement, which cannot write, and fills t.
	query func(ctx context.Context, conn *sql.Conn, text string, args []string, t *table) error
	// placeholder returns the SQL for the nth argument, counted from 1.
	placeholder func(n int) string
	// emptyIn and emptyNotIn replace IN () and NOT IN (), which most dialects reject.
	emptyIn, emptyNotIn string
}

type sqlLookup struct {
	*database
	statement config.Template
}

func (s *Set) newSQLLookup(c *config.Lookup, cfg *config.Config) (backend, error) {
	statement, err := c.Statement()
	if err != nil {
		return nil, fmt.Errorf("sql: %w", err)
	}
	if s.databases[c.Database] == nil {
		d, err := openDatabase(c.Database, cfg)
		if err != nil {
			return nil, fmt.Errorf("database: %w", err)
		}
		s.databases[c.Database] = d
	}
	return &sqlLookup{s.databases[c.Database], statement}, nil
}

// openDatabase allows a connection for every slot of every lookup, so that a slow lookup cannot block another.
func openDatabase(url string, cfg *config.Config) (d *database, err error) {
	conns, longest := 0, time.Duration(0)
	for _, c := range cfg.Lookups {
		if c.Database == url {
			conns, longest = conns+c.MaxInFlight, max(longest, c.Timeout)
		}
	}
	switch sqlurl.KindOf(url) {
	case sqlurl.KindSQLite:
		d, err = openSQLite(url)
	case sqlurl.KindPostgres:
		d, err = openPostgres(url)
	case sqlurl.KindMySQL:
		d, err = openMySQL(url, longest)
	default:
		err = errors.New("is not a known kind of database")
	}
	if err != nil {
		return nil, err
	}
	d.db.SetMaxOpenConns(conns)
	d.db.SetMaxIdleConns(conns)
	d.db.SetConnMaxIdleTime(maxIdleTime)
	return d, nil
}

func (l *sqlLookup) fetch(ctx context.Context, p Params, _ *request.Request) (rows, error) {
	text, args, err := l.bind(p)
	if err != nil {
		return nil, err
	}
	conn, err := l.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	t := &table{}
	if err := l.query(ctx, conn, text, args, t); err != nil {
		return nil, withoutValues(err, args)
	}
	return t, nil
}

// bind gives each use of a parameter an argument of its own, so that each can take its column's type.
func (l *sqlLookup) bind(p Params) (_ string, args []string, _ error) {
	var text strings.Builder
	for _, piece := range l.statement {
		text.WriteString(piece.Text)
		if piece.Param == "" {
			break
		}
		values := []string{p[piece.Param]}
		if piece.List != "" {
			var ok bool
			if values, ok = listOf(values[0]); !ok || len(values) > maxList {
				return "", nil, badParam(piece.Param, "is not a list of at most 1000 strings and numbers")
			}
		}
		placeholders := make([]string, len(values))
		for i, value := range values {
			if !utf8.ValidString(value) || strings.Contains(value, "\x00") {
				return "", nil, badParam(piece.Param, "is not text")
			}
			args = append(args, value)
			placeholders[i] = l.placeholder(len(args))
		}
		switch {
		case piece.List == "":
			text.WriteString(placeholders[0])
		case len(placeholders) > 0:
			text.WriteString(piece.List + " (" + strings.Join(placeholders, ", ") + ")")
		case piece.List == "IN":
			text.WriteString(l.emptyIn)
		default:
			text.WriteString(l.emptyNotIn)
		}
	}
	return text.String(), args, nil
}

// withoutValues keeps a session id out of the log when a database quotes it in an error.
func withoutValues(err error, args []string) error {
	const shortestSecret = 6
	text := err.Error()
	for _, arg := range args {
		if len(arg) >= shortestSecret {
			if before, _, quoted := strings.Cut(text, arg[:shortestSecret]); quoted {
				text = before + "..."
			}
		}
	}
	return errors.New(text)
}

func questionMark(int) string { return "?" }

// ErrStatement means that the database was reached, and would not take the statement.
var ErrStatement = errors.New("the database refuses this statement")

// Prepare has the database read the statement of an SQL lookup, without running it.
func (s *Set) Prepare(ctx context.Context, name string) error {
	l, ok := s.lookups[name].backend.(*sqlLookup)
	if !ok {
		return errors.ErrUnsupported
	}
	p := Params{}
	for _, param := range s.lookups[name].needs {
		p[param] = "1"
	}
	text, _, err := l.bind(p)
	if err != nil {
		return err
	}
	conn, err := l.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	statement, err := conn.PrepareContext(ctx, text)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStatement, err)
	}
	return statement.Close()
}

const maxTable = 1 << 20

var errBigTable = errors.New("gave more than 1 MiB; ask for less")

// table is a statement's rows, as text.
type table struct {
	columns []string
	rows    [][]sql.NullString
	size    int
	// absence is set if the table stands for a lookup that found nothing to look into.
	absence request.Absence
}

func unknown(why string) *table { return &table{absence: request.Absence{Why: why, Unknown: true}} }

func (t *table) add(row []sql.NullString) error {
	for _, v := range row {
		t.size += len(v.String)
	}
	switch {
	case len(t.rows) == maxRows:
		return errManyRows
	case t.size > maxTable:
		return errBigTable
	}
	t.rows = append(t.rows, row)
	return nil
}

func (t *table) count(string) (int, error) { return len(t.rows), nil }

func (t *table) field(row int, name string) (sql.NullString, error) {
	if row >= len(t.rows) {
		return sql.NullString{}, nil
	}
	column := slices.Index(t.columns, name)
	if column < 0 {
		column = slices.IndexFunc(t.columns, func(c string) bool { return strings.EqualFold(c, name) })
	}
	if column < 0 {
		return sql.NullString{}, fmt.Errorf("has no column %q, only %q; name one with AS", name, t.columns)
	}
	return t.rows[row][column], nil
}
