// Package lookup gets values from the shop, by SQL or HTTP, that are not in a request or a hold.
//
// A parameter is always bound or escaped, and a database is only ever read. The package knows nothing of sales or
// holds. Start with Set. sql.go, http.go and remember.go are the kinds of lookup.
package lookup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/remembered"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/upstream"
)

var (
	// errNoParam means that the lookup did not run, because a parameter has no value.
	errNoParam = errors.New("has no value")
	// errBadParam means that the lookup did not run, because a value cannot be sent safely.
	errBadParam = errors.New("cannot be sent")
	errNoField  = errors.New("is not in the shop's reply")
)

// Params are the values of parameters, by name. An empty one is absent.
type Params map[string]string

// Set is the lookups of one config. It is safe for concurrent use.
type Set struct {
	lookups   map[string]*lookup
	pools     map[string]*upstream.Pool
	databases map[string]*database // by URL
}

// New opens nothing until a lookup is used.
func New(cfg *config.Config, pools map[string]*upstream.Pool, store *remembered.Store, log *zap.Logger) (*Set, error) {
	s := &Set{lookups: map[string]*lookup{}, pools: pools, databases: map[string]*database{}}
	for name, c := range cfg.Lookups {
		l := newLookup(name, c, cfg, log)
		var err error
		if c.Remember != nil {
			l.backend = &rememberedLookup{name: name, config: c, key: request.NewSource(c.Remember.Key), store: store}
		} else if c.Database == "" {
			l.backend = &httpLookup{call: newCall(c.Call(), pools), forward: c.Forward, rows: c.Rows}
		} else if l.backend, err = s.newSQLLookup(c, cfg); err != nil {
			s.Close()
			return nil, fmt.Errorf("lookups.%s: %w", name, err)
		}
		s.lookups[name] = l
	}
	return s, nil
}

// Close closes the database connections. A nil Set has none.
func (s *Set) Close() {
	if s == nil {
		return
	}
	for _, d := range s.databases {
		_ = d.db.Close() // nothing was written, so nothing is lost
	}
}

// Run implements request.Lookups. A lookup that lacks a parameter has no rows.
func (s *Set) Run(r *request.Request, name string) (request.Rows, refusal.Refusal) {
	l := s.lookups[name]
	p := make(Params, len(l.needs))
	for _, param := range l.needs {
		value, ok, refused := l.sources[param].Read(r)
		if refused.IsSet() {
			return nil, refused
		}
		if !ok {
			return requestRows{l, &table{absence: l.lacks[param]}}, refusal.None()
		}
		p[param] = string(value)
	}
	found, err := l.run(context.Background(), p, r)
	switch {
	case errors.Is(err, errBadParam):
		return nil, refusal.New(refusal.BadRequest, "A value in the request is too long, or not of a form that the shop can be asked about.")
	case errors.Is(err, errBusy):
		return nil, refusal.Shed(refusal.UpstreamFull).Because(err.Error()).After(time.Second)
	case err != nil:
		return nil, r.RefuseLookup(err)
	}
	return requestRows{l, found}, refusal.None()
}

// Value returns a field of the first row. It is not found if there is no row, or if it is null. A row that has no such
// field is an error.
func (s *Set) Value(ctx context.Context, from config.Origin, p Params) (value string, found bool, err error) {
	v, _, err := s.First(ctx, from, p)
	return v.String, v.Valid, err
}

// First is like Value, but tells a null from a missing row.
func (s *Set) First(ctx context.Context, from config.Origin, p Params) (value sql.NullString, hasRow bool, err error) {
	name, field := from.Lookup()
	l, rows, err := s.runInBackground(ctx, name, p)
	if err != nil {
		return value, false, err
	}
	count, err := rows.count(field)
	if err == nil {
		value, err = rows.field(0, field)
	}
	return value, count > 0, l.failed(err)
}

// Values returns a field of every row where it is not null.
func (s *Set) Values(ctx context.Context, from config.Origin, p Params) ([]string, error) {
	name, field := from.Lookup()
	l, rows, err := s.runInBackground(ctx, name, p)
	if err != nil {
		return nil, err
	}
	count, err := rows.count(field)
	if err != nil {
		return nil, l.failed(err)
	}
	var values []string
	for i := range count {
		v, err := rows.field(i, field)
		if err != nil {
			return nil, l.failed(err)
		}
		if v.Valid {
			values = append(values, v.String)
		}
	}
	return values, nil
}

// runInBackground runs a lookup without a request. Here a missing parameter is an error, because "no rows" would be
// read as the shop saying that an order does not exist.
func (s *Set) runInBackground(ctx context.Context, name string, given Params) (*lookup, rows, error) {
	l := s.lookups[name]
	if l == nil {
		return nil, nil, fmt.Errorf("lookup %s is not in the config", name)
	}
	find := func(from config.Origin) (string, error) {
		if from.Kind == config.FromBuyer {
			return given["buyer"], nil
		}
		value, _, err := s.Value(ctx, from, given)
		return value, err
	}
	p := make(Params, len(l.needs))
	for _, param := range l.needs {
		var err error
		p[param] = given[param]
		if l.config.Derives(param) {
			if p[param], err = l.sources[param].ReadWith(find); err != nil {
				return nil, nil, err
			}
		}
		if p[param] == "" {
			return nil, nil, fmt.Errorf("lookup %s: %s %w", name, param, errNoParam)
		}
	}
	found, err := l.run(ctx, p, nil)
	if errors.Is(err, errBadParam) {
		err = l.failed(err)
	}
	return l, found, err
}

// Call sends a request to the shop, once. Any status but 2xx and 3xx is an error.
func (s *Set) Call(ctx context.Context, c *config.Call, p Params) error {
	reply, err := newCall(c, s.pools).send(ctx, p, nil, nil)
	if err == nil && reply.Status() >= 400 {
		err = statusError(reply)
	}
	if err != nil {
		return fmt.Errorf("calling upstream %s: %w", c.Upstream, err)
	}
	return nil
}
