package lookup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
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
	// mark stands for the nth argument, from 1.
	mark func(n int) string
	// emptyIn and emptyNotIn stand for IN () and NOT IN ().
	emptyIn, emptyNotIn string
}

type sqlLookup struct {
	*database
	statement config.Template
}

func (s *Set) newSQLLookup(c *config.Lookup, cfg *config.Config) (asker, error) {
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

// openDatabase has a connection for every turn of every lookup, so that a slow one starves no other.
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

func (l *sqlLookup) ask(ctx context.Context, p Params, _ *request.Request) (rows, error) {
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
		marks := make([]string, len(values))
		for i, value := range values {
			if !utf8.ValidString(value) || strings.Contains(value, "\x00") {
				return "", nil, badParam(piece.Param, "is not text")
			}
			args = append(args, value)
			marks[i] = l.mark(len(args))
		}
		switch {
		case piece.List == "":
			text.WriteString(marks[0])
		case len(marks) > 0:
			text.WriteString(piece.List + " (" + strings.Join(marks, ", ") + ")")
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
