package request

import (
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// AddPathValue copies the decoded segment that matched {name} in the route's path.
func (r *Request) AddPathValue(name string, value []byte) {
	key := r.keep(append(r.scratch, name...))
	r.pathValues = append(r.pathValues, strict.Field{Name: key, Value: r.keep(append(r.scratch, value...))})
}

// ClearPathValues undoes AddPathValue after a match that failed.
func (r *Request) ClearPathValues() { r.pathValues = r.pathValues[:0] }

// pathOrigin is the source path:NAME.
type pathOrigin string

func (name pathOrigin) read(r *Request) (reading, refusal.Refusal) {
	for _, f := range r.pathValues {
		if string(f.Name) == string(name) {
			return reading{value: f.Value}, refusal.None()
		}
	}
	return reading{}, refusal.None()
}
