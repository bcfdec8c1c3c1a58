package ledger_test

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/stock"
)

func TestOneGatewayAtATimeSendsARepeat(t *testing.T) {
	for _, dialect := range []string{"sqlite", "postgres", "mariadb"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			url := databases(t, dialect)(t)
			one, other := openSale(t, url, units(2)), openSale(t, url, units(2))
			order := one.claim("ana", "k").wins().says(stock.Move{To: stock.Unpaid, Cause: stock.ShopSaidYes, OrderID: "7", LookAgain: time.Hour})
			begin := func(s *sale, seen stock.Hold, want stock.Reason) *stock.Hold {
				t.Helper()
				begun, reason := s.keeper.BeginRepeat(&seen, time.Minute)
				if reason != want {
					t.Fatalf("got %q, want %q", reason, want)
				}
				return begun
			}
			end := func(s *sale, begun *stock.Hold, next stock.RepeatState) {
				t.Helper()
				s.keeper.EndRepeat(begun, next)
				testenv.Eventually(t, "the repeat has ended", func() bool { return order.hold().Repeat == next })
			}

			seen := order.hold()
			first := begin(one, seen, "")
			begin(other, seen, stock.InProgress)
			begin(other, order.hold(), stock.InProgress)
			end(one, first, stock.RepeatAllowed)
			begin(other, seen, stock.InProgress) // its look at the status was before the first repeat

			second := begin(other, order.hold(), "")
			one.keeper.EndRepeat(first, stock.RepeatAllowed) // as after a commit whose reply was lost
			begin(one, order.hold(), stock.InProgress)
			end(other, second, stock.RepeatForbidden)
			order.moves(stock.Released, stock.Moved).moves(stock.Unpaid, stock.Moved)
			begin(one, order.hold(), stock.InProgress)
		})
	}
}
