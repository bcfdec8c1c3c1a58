package request

import "github.com/stockgate/stockgate/internal/refusal"

// AddPathValue copies the decoded segment that matched {name} in the route's path.
func (r *Request) AddPathValue(name string, value []byte) {
	key := r.keep(append(r.scratch, name...))
	r.pathValues = append(r.pathValues, field{name: key, value: r.keep(append(r.scratch, value...))})
}

// ClearPathValues undoes AddPathValue after a match that failed.
func (r *Request) ClearPathValues() { r.pathValues = r.pathValues[:0] }

// pathOrigin is the source path:NAME.
type pathOrigin string

func (name pathOrigin) read(r *Request) (reading, refusal.Refusal) {
	for _, f := range r.pathValues {
		if string(f.name) == string(name) {
			return reading{value: f.value}, refusal.None()
		}
	}
	return reading{}, refusal.None()
}
