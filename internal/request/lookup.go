package request

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/refusal"
)

var errPutOff = errors.New("a lookup or a token's check is needed at a step where none may run")

// Lookups asks the shop on behalf of a request.
type Lookups interface {
	// Run reads the named lookup's parameters from r, and runs it. The rows are nil with a refusal.
	Run(r *Request, name string) (Rows, refusal.Refusal)
}

// Rows is what a lookup found. Its errors have been logged.
type Rows interface {
	Len() (int, error)
	// Field is empty for a row that is not there, and for a value that is null.
	Field(row int, name string) (string, error)
	// Absence is the zero value if there are rows.
	Absence() Absence
}

// Absence says why a lookup has no rows.
type Absence struct {
	// Why completes a sentence that starts with the lookup's name. It does not quote the request.
	Why string
	// Unknown means that the thing to look into was not found, and not just that it is empty.
	Unknown bool
	// NeedsBuyer means that the lookup did not run for want of a parameter that comes from the buyer.
	NeedsBuyer bool
}

// lookupState has the result of each lookup, which runs only once for a request.
type lookupState struct {
	results []lookupResult
	// disabled is set while no lookup may run. needed is set if a source then asked for one.
	disabled, needed bool
	// lineRows and lineRow are the row that line: sources read from, if any.
	lineRows Rows
	lineRow  int
}

type lookupResult struct {
	name    string
	rows    Rows
	refused refusal.Refusal
}

// Lookup runs the named lookup, unless it has run for this request. Rows is nil with a refusal.
func (r *Request) Lookup(name string) (Rows, refusal.Refusal) {
	for i := range r.lookups.results {
		if result := &r.lookups.results[i]; result.name == name {
			return result.rows, result.refused
		}
	}
	if r.lookups.disabled {
		r.lookups.needed = true
		return nil, r.RefuseLookup(errPutOff)
	}
	rows, refused := r.settings.Lookups.Run(r, name)
	r.lookups.results = append(r.lookups.results, lookupResult{name, rows, refused})
	return rows, refused
}

// RefuseLookup is the refusal for a lookup that failed. The cause is for the log, not the buyer.
func (r *Request) RefuseLookup(cause error) refusal.Refusal {
	return refusal.Failed(cause.Error()).After(time.Second)
}

// BlameLookups adds to a refusal for a missing value, as its cause, the lookups of this request that found nothing.
func (r *Request) BlameLookups(refused refusal.Refusal) refusal.Refusal {
	var causes []string
	for _, result := range r.lookups.results {
		if result.rows == nil {
			continue
		}
		if absence := result.rows.Absence(); absence.Why != "" {
			causes = append(causes, "lookup "+result.name+" "+absence.Why)
		}
	}
	return refused.Because(strings.Join(causes, "; "))
}

// ForgetLookups makes each lookup run again when it is next read, also for the buyer and the order's lines.
func (r *Request) ForgetLookups() {
	if len(r.lookups.results) > 0 {
		r.lookups.results, r.buyer, r.order = nil, buyer{}, nil
	}
}

// lookupOrigin is the source lookup:NAME.FIELD.
type lookupOrigin struct{ name, field string }

func (o *lookupOrigin) read(r *Request) (originValue, refusal.Refusal) {
	rows, refused := r.Lookup(o.name)
	if rows == nil {
		return originValue{}, refused
	}
	return r.readField(rows, 0, o.field)
}

// EveryRow is like Values, for one lookup: source. It adds the values of later rows, until it has four.
func (s *Source) EveryRow(r *Request) ([][]byte, refusal.Refusal) {
	first, refused := s.One(r)
	c := &s.choices[0]
	name, field := c.From.Lookup()
	rows, _ := r.Lookup(name)
	if refused.IsSet() || rows == nil {
		return first, refused
	}
	count, err := rows.Len()
	if err != nil {
		return nil, r.RefuseLookup(err)
	}
	values := slices.Clone(first)
	for row := 1; row < count && len(values) < maxValues; row++ {
		found, refused := r.readField(rows, row, field)
		if refused.IsSet() {
			return nil, refused
		}
		value, _ := c.clean(found.value)
		if len(value) > 0 && !slices.ContainsFunc(values, func(known []byte) bool { return bytes.Equal(known, value) }) {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, bytes.Compare)
	return values, refusal.None()
}

func (r *Request) readField(rows Rows, row int, field string) (originValue, refusal.Refusal) {
	value, err := rows.Field(row, field)
	if err != nil {
		return originValue{}, r.RefuseLookup(err)
	}
	return originValue{value: r.keep(append(r.scratch, value...))}, refusal.None()
}
