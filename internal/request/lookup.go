package request

import (
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
)

// Lookups asks the shop on behalf of a request.
type Lookups interface {
	// Run reads the named lookup's parameters from r, and runs it. No rows may be nil.
	Run(r *Request, name string) (Rows, refusal.Refusal)
}

// Rows is what a lookup found. Its errors have been logged.
type Rows interface {
	Len() (int, error)
	// Field is empty for a row that is not there, and for a value that is null.
	Field(row int, name string) (string, error)
}

// lookupState remembers each lookup's one attempt.
type lookupState struct {
	results []lookupResult
	// barred is set while no lookup may run, and wanted once one would have.
	barred, wanted bool
	// lines and line are the row that line: sources read from, if any.
	lines Rows
	line  int
}

type lookupResult struct {
	name    string
	rows    Rows
	refused refusal.Refusal
}

// Lookup runs the named lookup, unless it has run for this request. Rows is nil if there are none.
func (r *Request) Lookup(name string) (Rows, refusal.Refusal) {
	for i := range r.lookups.results {
		switch result := &r.lookups.results[i]; {
		case result.name != name:
		case result.refused.Reason != "":
			return nil, result.refused
		default:
			return result.rows, refusal.None()
		}
	}
	if r.lookups.barred {
		r.lookups.wanted = true
		return nil, r.RefuseLookup()
	}
	rows, refused := r.settings.Lookups.Run(r, name)
	result := lookupResult{name: name, rows: rows}
	if refused.IsSet() {
		result.refused = refused
	}
	r.lookups.results = append(r.lookups.results, result)
	return rows, refused
}

// RefuseLookup is the refusal for a lookup that failed. The cause is for the log, not the buyer.
func (r *Request) RefuseLookup() refusal.Refusal {
	return refusal.New(refusal.Unavailable, "").After(time.Second)
}

// ForgetLookups makes each lookup run again when it is next read, also for the buyer and the order's lines.
func (r *Request) ForgetLookups() {
	if len(r.lookups.results) > 0 {
		r.lookups.results, r.buyer, r.order = nil, buyer{}, nil
	}
}

// lookupOrigin is the source lookup:NAME.FIELD.
type lookupOrigin struct{ name, field string }

func (o *lookupOrigin) read(r *Request) (reading, refusal.Refusal) {
	rows, refused := r.Lookup(o.name)
	if rows == nil {
		return reading{}, refused
	}
	return r.readField(rows, 0, o.field)
}

func (r *Request) readField(rows Rows, row int, field string) (reading, refusal.Refusal) {
	value, err := rows.Field(row, field)
	if err != nil {
		return reading{}, r.RefuseLookup()
	}
	return reading{value: r.keep(append(r.scratch, value...))}, refusal.None()
}

// Known is Read for a value that no lookup has to run for.
func (s *Source) Known(r *Request) ([]byte, bool) {
	buyer := r.buyer
	r.lookups.barred, r.lookups.wanted = true, false
	value, ok, _ := s.Read(r)
	if r.lookups.wanted {
		r.buyer = buyer
	}
	r.lookups.barred = false
	return value, ok
}

// ReadWith is Read with no request at hand: find gives the value at each origin. A value that fails
// its pattern is none.
func (s *Source) ReadWith(find func(config.Origin) (string, error)) (string, error) {
	for i := range s.choices {
		found, err := find(s.choices[i].From)
		if err != nil {
			return "", err
		}
		if value, _ := s.choices[i].clean([]byte(found)); len(value) > 0 {
			return string(value), nil
		}
	}
	return "", nil
}

// NewListSource is NewSource for a value that may also be a JSON array, which it gives as it is written.
func NewListSource(sources config.Sources) *Source {
	s := NewSource(sources)
	for i := range sources {
		if single, ok := s.choices[i].origin.(*jsonOrigin); ok {
			s.choices[i].origin = jsonListOrigin{single}
		}
	}
	return s
}

type jsonListOrigin struct{ *jsonOrigin }

func (o jsonListOrigin) read(r *Request) (reading, refusal.Refusal) {
	if refused := r.decodeJSON(o.takesForm); refused.IsSet() {
		return reading{}, refused
	}
	if !r.content.IsJSON {
		return o.jsonOrigin.read(r)
	}
	array, ok, _ := r.content.JSON.Array(o.Path)
	if !ok {
		return o.jsonOrigin.read(r)
	}
	if refused := o.checkOnlyInJSON(r); refused.IsSet() {
		return reading{}, refused
	}
	return reading{value: r.content.JSON.Raw(array)}, refusal.None()
}
