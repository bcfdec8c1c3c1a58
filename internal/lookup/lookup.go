package lookup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/upstream"
)

const (
	maxRows  = 1000
	maxParam = 32 << 10
	logEvery = 10 * time.Second
)

var errManyRows = fmt.Errorf("gave more than %d rows; ask for fewer", maxRows)

// backend runs one kind of lookup. The request is nil in the background.
type backend interface {
	fetch(ctx context.Context, p Params, r *request.Request) (rows, error)
}

// rows is the result of a lookup. It is not safe for concurrent use.
type rows interface {
	// count returns how many rows have this field. An empty name stands for any field.
	count(field string) (int, error)
	// field is not Valid if it is null, or if the row is not there.
	field(row int, name string) (sql.NullString, error)
}

// lookup limits how long its backend may take and how many calls run at once, and logs the failures.
type lookup struct {
	name    string
	config  *config.Lookup
	backend backend
	needs   []string
	sources map[string]*request.Source
	// lacks says, for each parameter, why the lookup does not run without it.
	lacks map[string]request.Absence
	// buyerLists names the list parameters that a buyer can fill.
	buyerLists []string

	turns    *turns
	log      *zap.Logger
	logging  rate.Sometimes
	failures atomic.Int64 // since the last one that was logged
}

func newLookup(name string, c *config.Lookup, cfg *config.Config, log *zap.Logger) *lookup {
	l := &lookup{
		name: name, config: c, needs: c.Needs(), sources: map[string]*request.Source{}, lacks: map[string]request.Absence{},
		turns: newTurns(c.MaxInFlight), log: log, logging: rate.Sometimes{Interval: logEvery},
	}
	statement, _ := c.Statement() // an HTTP lookup has none
	for param, sources := range c.Params {
		if slices.ContainsFunc(statement, func(p config.Piece) bool { return p.Param == param && p.List != "" }) {
			l.sources[param] = request.NewListSource(sources)
			if slices.ContainsFunc(sources, func(s config.Source) bool { return s.From.Kind != config.FromLookup }) {
				l.buyerLists = append(l.buyerLists, param)
			}
		} else {
			l.sources[param] = request.NewSource(sources)
		}
		l.lacks[param] = request.Absence{
			Why: fmt.Sprintf("did not run, because its parameter %s has no value in %s", param, l.sources[param]), Unknown: true,
			NeedsBuyer: slices.ContainsFunc(cfg.Reached(sources), func(s config.Source) bool { return s.From.Kind == config.FromBuyer }),
		}
	}
	return l
}

func (l *lookup) run(parent context.Context, p Params, r *request.Request) (rows, error) {
	for name, value := range p {
		if len(value) > maxParam {
			return nil, badParam(name, "is longer than 32 KiB")
		}
	}
	if r != nil {
		if err := l.checkLists(p); err != nil {
			return nil, err
		}
	}
	began := time.Now()
	ctx, cancel := context.WithTimeout(parent, l.config.Timeout)
	defer cancel()
	var found rows
	var waited time.Duration
	err := errNoTurn
	l.turns.do(ctx, l.config.Timeout, upstream.IsUrgent(r), func() {
		waited = time.Since(began)
		found, err = l.backend.fetch(ctx, p, r)
	})
	switch {
	case err == nil || errors.Is(err, errBadParam): // a buyer's mistake is not worth a line of the log
		return found, err
	case parent.Err() != nil:
		return nil, fmt.Errorf("lookup %s: %w", l.name, parent.Err())
	}
	return nil, l.failed(l.explainDelay(err, waited, time.Since(began)))
}

// failed adds the lookup's name to an error, and logs at most one error in logEvery. It returns nil for nil.
func (l *lookup) failed(err error) error {
	if err == nil {
		return nil
	}
	l.failures.Add(1)
	l.logging.Do(func() {
		l.log.Warn("a lookup failed", zap.String("lookup", l.name), zap.Int64("failures", l.failures.Swap(0)), zap.Error(err))
	})
	return fmt.Errorf("lookup %s: %w", l.name, err)
}

func badParam(name, why string) error { return fmt.Errorf("%s %w: it %s", name, errBadParam, why) }

// requestRows implements request.Rows.
type requestRows struct {
	lookup *lookup
	rows   rows
}

func (r requestRows) Len() (int, error) {
	count, err := r.rows.count("")
	if errors.Is(err, errNoRows) {
		_ = r.lookup.failed(err) // rows may be wrong, so the operator is warned too
		return 0, nil
	}
	return count, r.lookup.failed(err)
}

func (r requestRows) Absence() request.Absence {
	if t, ok := r.rows.(*table); ok && t.absence.Why != "" {
		return t.absence
	}
	switch count, err := r.rows.count(""); {
	case errors.Is(err, errNoRows):
		return request.Absence{Why: "found nothing: " + err.Error(), Unknown: true}
	case count == 0 && err == nil:
		return request.Absence{Why: "found no rows"}
	}
	return request.Absence{}
}

// Field treats a missing JSON key as no value, since that is how many shops answer a visitor who is not signed in.
func (r requestRows) Field(row int, name string) (string, error) {
	v, err := r.rows.field(row, name)
	if errors.Is(err, errNoField) {
		return "", nil
	}
	return v.String, r.lookup.failed(err)
}

func notNull(text string) sql.NullString { return sql.NullString{String: text, Valid: true} }

// plainNumber drops the zeros that end a fraction, so that a DECIMAL 2.00 is the quantity 2.
func plainNumber(text string) string {
	if !strings.Contains(text, ".") || strings.ContainsAny(text, "eE") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
