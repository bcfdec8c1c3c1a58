package ledger_test

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

func TestOneGatewayAtATimeSendsARepeat(t *testing.T) {
	for _, dialect := range []string{"sqlite", "postgres", "mariadb"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			url := databases(t, dialect)(t)
			one, other := openSale(t, url, units(2)), openSale(t, url, units(2))
			order := one.claim("ana", "k").wins().says(rules.Move{To: rules.Unpaid, Cause: rules.ShopSaidYes, OrderID: "7", LookAgain: time.Hour})
			begin := func(s *sale, seen rules.Hold, want refusal.Reason) *rules.Hold {
				t.Helper()
				begun, reason := s.keeper.BeginRepeat(&seen, time.Minute)
				if reason != want {
					t.Fatalf("got %q, want %q", reason, want)
				}
				return begun
			}
			end := func(s *sale, begun *rules.Hold, next rules.RepeatState) {
				t.Helper()
				s.keeper.EndRepeat(begun, next)
				testenv.Eventually(t, "the repeat has ended", func() bool { return order.hold().Repeat == next })
			}

			seen := order.hold()
			first := begin(one, seen, "")
			begin(other, seen, refusal.InProgress)
			begin(other, order.hold(), refusal.InProgress)
			end(one, first, rules.RepeatAllowed)
			begin(other, seen, refusal.InProgress) // its look at the status was before the first repeat

			second := begin(other, order.hold(), "")
			one.keeper.EndRepeat(first, rules.RepeatAllowed) // as after a commit whose reply was lost
			begin(one, order.hold(), refusal.InProgress)
			end(other, second, rules.RepeatForbidden)
			order.moves(rules.Released, rules.Moved).moves(rules.Unpaid, rules.Moved)
			begin(one, order.hold(), refusal.InProgress)
		})
	}
}
