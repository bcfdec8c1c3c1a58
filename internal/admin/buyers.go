package admin

import (
	"context"
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// eraseTimeout allows for reading a large journal, and leaves time to write the reply.
const eraseTimeout = writeTimeout - 5*time.Second

// Buyers erases buyers from the ledger.
type Buyers interface {
	// EraseBuyer counts the holds that it erased. It returns ledger.ErrNotAtRest while one needs its buyer.
	EraseBuyer(ctx context.Context, buyer string) (int, error)
}

type erasure struct {
	Holds int `json:"erased_holds"`
}

func (a *api) eraseBuyer(w http.ResponseWriter, r *http.Request) error {
	if _, err := parameters(r); err != nil {
		return problemf(http.StatusBadRequest, "this call takes no parameters, and erases the buyer from every sale; percent-encode a ? in the buyer")
	}
	buyer := r.PathValue("buyer")
	if a.Buyers == nil || !rules.Storable(buyer) {
		return writeJSON(w, erasure{}) // no ledger has such a buyer
	}
	ctx, cancel := context.WithTimeout(r.Context(), eraseTimeout)
	defer cancel()
	holds, err := a.Buyers.EraseBuyer(ctx, buyer)
	if holds > 0 {
		a.Log.Info("erased a buyer", zap.Int("holds", holds))
	}
	switch {
	case errors.Is(err, ledger.ErrNotAtRest):
		return problemf(http.StatusConflict, "the buyer's %v; wait until it is sold or released, or settle it, then try again", err)
	case err != nil:
		return err
	}
	return writeJSON(w, erasure{holds})
}
