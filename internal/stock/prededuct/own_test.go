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
	bid := func(b stock.OwnerRequest, want string) stock.Owner {
		t.Helper()
		b.Sale = "launch"
		owner, err := s.Acquire(t.Context(), b)
		if err != nil || owner.Ledger != want {
			t.Fatalf("%+v: owner %+v, error %v; want %q", b, owner, err, want)
		}
		return owner
	}
	bid(stock.OwnerRequest{Ledger: "new", Watch: true}, "")
	first := bid(stock.OwnerRequest{Ledger: "old"}, "old")
	s.expiresWithin(key, 5*time.Second)

	s.redis.Do("PERSIST", key)
	bid(stock.OwnerRequest{Ledger: "new"}, "old")
	bid(stock.OwnerRequest{Ledger: "new", Since: first.Since + 1}, "old")
	if ttl := s.redis.Do("PTTL", key); ttl != "-1" {
		t.Errorf("a rival's bid set the key's lifetime to %s", ttl)
	}
	if sibling := bid(stock.OwnerRequest{Ledger: "old", Watch: true}, "old"); sibling != first {
		t.Errorf("a gateway of the same ledger got %+v, want %+v", sibling, first)
	}
	s.expiresWithin(key, 5*time.Second)

	s.redis.Do("FLUSHALL")
	bid(stock.OwnerRequest{Ledger: "new"}, "new")
	bid(stock.OwnerRequest{Ledger: "old", Since: first.Since - 1}, "old")
}
