package stock

import (
	"sync/atomic"

	"github.com/stockgate/stockgate/internal/request/strict"
	"github.com/stockgate/stockgate/internal/stock"
)

// unguardedSKUs are those that the ledger still sells, in a sale that this gateway's file does not guard.
type unguardedSKUs struct {
	stock  *stock.Service
	cached atomic.Pointer[foldedSKUs]
}

type foldedSKUs struct {
	from *stock.Unguarded
	set  map[string]bool
}

// has reports whether the shop could take sku for one of them.
func (u *unguardedSKUs) has(sku []byte) bool {
	unguarded := u.stock.Unguarded()
	if unguarded == nil {
		return false
	}
	folded := u.cached.Load()
	if folded == nil || folded.from != unguarded {
		folded = &foldedSKUs{from: unguarded, set: map[string]bool{}}
		for _, each := range unguarded.SKUs {
			folded.set[string(strict.Lookalike(nil, []byte(each)))] = true
		}
		u.cached.Store(folded)
	}
	return folded.set[string(strict.Lookalike(nil, sku))] || folded.set[string(strict.LeadingInteger(nil, sku))]
}
