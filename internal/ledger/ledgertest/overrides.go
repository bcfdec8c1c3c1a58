package ledgertest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func ban(client any) fleet.Override {
	return fleet.Override{Setting: fleet.Setting{Scope: "limit", Name: "l", Key: fmt.Sprint("deny:", client)}, Value: []byte("true"), Actor: "ops"}
}

func overrideRules() suite {
	itemA := rules.ItemID{Sale: "launch", SKU: "a"}
	return suite{
		"changes made at once on two gateways are all kept, in one order": func(t *testing.T, db string) {
			const changes = 60
			fleet := []*sale{openSale(t, db, units(5)), openSale(t, db, units(5))}
			var operators errgroup.Group
			for i := range changes {
				operators.Go(func() error { return fleet[i%2].service.Overrides.Set(t.Context(), ban(i), ban("last")) })
			}
			must(t, operators.Wait())
			must(t, fleet[0].service.Overrides.Set(t.Context()))
			must(t, fleet[1].service.Overrides.Set(t.Context()))
			here, there := fleet[0].service.Overrides.InForce(), fleet[1].service.Overrides.InForce()
			if len(here) != changes+1 || fmt.Sprint(here) != fmt.Sprint(there) {
				t.Fatalf("the gateways have %v and %v", here, there)
			}
		},
		"the largest change fits, and is read over several pages": func(t *testing.T, db string) {
			changes := []fleet.Override{ban(strings.Repeat("x", 255))}
			changes[0].Value = []byte(`"` + strings.Repeat("x", 512<<10) + `"`)
			for i := range 2000 {
				changes = append(changes, ban(i))
			}
			must(t, openSale(t, db, units(5)).service.Overrides.Set(t.Context(), changes...))
			if got := openSale(t, db, units(5)).service.Overrides.InForce(); len(got) != len(changes) || !slices.Equal(got[0].Value, changes[0].Value) {
				t.Fatalf("%d of %d overrides came back, or the long one changed", len(got), len(changes))
			}
		},
		"a pause takes effect even after the ledger has lost overrides": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(5)), openSale(t, db, units(5))
			must(t, here.service.Overrides.Set(t.Context(), ban(1), ban(2), ban(3)))
			must(t, there.service.Overrides.Set(t.Context()))
			_, err := SQL(t, db).ExecContext(t.Context(), "DELETE FROM stockgate_overrides WHERE seq > 1")
			must(t, err)
			must(t, here.service.Overrides.Pause(t.Context(), "launch", true, "ops"))
			here.claim("ana", "").isRefused(refusal.Paused)
			testenv.Eventually(t, "it is paused there", func() bool { return there.service.Check(there.attempt("bo", "")) == refusal.Paused })
			if got := there.service.Overrides.InForce(); len(got) != 2 {
				t.Fatalf("in force are %v; want what the ledger has", got)
			}
		},
		"a total does not replace one that its sender has not seen": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(5)), openSale(t, db, units(5))
			must(t, there.service.Restock(t.Context(), itemA, 9, new(5), "ana"))
			must(t, there.service.Restock(t.Context(), itemA, 9, new(5), "ana")) // a repeat
			for _, err := range []error{
				here.service.Restock(t.Context(), itemA, 6, new(5), "bo"), here.service.RestockFromFile(t.Context(), itemA, new(7), "bo"),
			} {
				if changed, ok := errors.AsType[*rules.TotalChangedError](err); !ok || changed.Now != 9 || here.counts("a").Total != 9 {
					t.Fatalf("got %v and %+v, want a refusal that names the total 9", err, here.counts("a"))
				}
			}
			must(t, here.service.Restock(t.Context(), itemA, 6, new(9), "bo"))
			must(t, there.service.Restock(t.Context(), itemA, 7, new(6), "ana"))
		},
		"a total can be reset to the config's, and later configs set it only if the item never had a hold": func(t *testing.T, db string) {
			here, there := openSale(t, db, units(5)), openSale(t, db, units(5))
			hasTotal := func(s *sale, want int) {
				t.Helper()
				if got := s.counts("a").Total; got != want {
					t.Fatalf("the total is %d, want %d", got, want)
				}
			}
			must(t, there.service.Restock(t.Context(), itemA, 9, nil, "ops"))
			hasTotal(openSale(t, db, units(6)), 9)
			must(t, here.service.RestockFromFile(t.Context(), itemA, nil, "ops"))
			hasTotal(here, 5)
			hasTotal(openSale(t, db, units(6)), 6)

			testenv.Eventually(t, "somebody wins", func() bool {
				c := there.claim("ana", "")
				if c.won() {
					c.fails()
				}
				return c.won()
			})
			must(t, here.service.RestockFromFile(t.Context(), itemA, nil, "ops"))
			hasTotal(openSale(t, db, units(7)), 5)
		},
	}
}
