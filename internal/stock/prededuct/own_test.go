package prededuct

import (
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/redisconn"
	"github.com/stockgate/stockgate/internal/stock"
)

func TestTheLedgerThatCameFirstOwnsTheSale(t *testing.T) {
	t.Parallel()
	s, key := openSale(t), redisconn.OwnerKey("launch")
	acquire := func(b stock.OwnerRequest, want string) stock.Owner {
		t.Helper()
		b.Sale = "launch"
		owner, err := s.Acquire(t.Context(), b)
		if err != nil || owner.Ledger != want {
			t.Fatalf("%+v: owner %+v, error %v; want %q", b, owner, err, want)
		}
		return owner
	}
	acquire(stock.OwnerRequest{Ledger: "new", Watch: true}, "")
	first := acquire(stock.OwnerRequest{Ledger: "old"}, "old")
	s.expiresWithin(key, 5*time.Second)

	s.redis.Do("PERSIST", key)
	acquire(stock.OwnerRequest{Ledger: "new"}, "old")
	acquire(stock.OwnerRequest{Ledger: "new", Since: first.Since + 1}, "old")
	if ttl := s.redis.Do("PTTL", key); ttl != "-1" {
		t.Errorf("another ledger's request set the key's lifetime to %s", ttl)
	}
	if sibling := acquire(stock.OwnerRequest{Ledger: "old", Watch: true}, "old"); sibling != first {
		t.Errorf("a gateway of the same ledger got %+v, want %+v", sibling, first)
	}
	s.expiresWithin(key, 5*time.Second)

	s.redis.Do("FLUSHALL")
	acquire(stock.OwnerRequest{Ledger: "new"}, "new")
	acquire(stock.OwnerRequest{Ledger: "old", Since: first.Since - 1}, "old")
}
