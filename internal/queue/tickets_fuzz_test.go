package queue

import (
	"testing"

	"github.com/stockgate/stockgate/internal/keyring"
)

// FuzzTicket checks that only what Issue gives opens, in that one spelling.
func FuzzTicket(f *testing.F) {
	const hold = "01900000-0000-7000-8000-000000000001"
	var ring keyring.Ring
	ring.Set("one")
	tickets := NewTickets(&ring)
	issued, err := tickets.Issue(hold)
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{issued, issued + "=", "\n" + issued[1:], hold} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, ticket string) {
		if got, err := tickets.Open(ticket); (err == nil) != (ticket == issued) || (got == hold) != (err == nil) {
			t.Errorf("%q gives %q, %v", ticket, got, err)
		}
	})
}
