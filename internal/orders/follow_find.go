package orders

import (
	"context"
	"errors"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// maxFound is how many orders a search may give before it is taken to be too wide.
	maxFound = 100
	// maxCandidates is how many of them are asked for their status.
	maxCandidates = 3
)

func (r policy) finds() bool { return r.Find.Kind != "" }

// find searches the shop for the order of a hold that has no order id.
func (l *look) find(ctx context.Context) (rules.Move, Standing, error) {
	h := l.hold
	ids, err := l.shop.Values(ctx, l.Find, holdParams(h, ""))
	if err == nil && (len(ids) > maxFound || slices.ContainsFunc(ids, isNoOrderID)) {
		err = errors.New("find gave too many rows, or one that is no order id; narrow it by buyer and since")
	}
	if err != nil {
		l.failed(lookupFailing, "the orders of unknown holds cannot be searched for", err)
		return stay(h), Standing{}, nil
	}
	ids, sure, err := l.unclaimed(ctx, ids)
	if !sure {
		return stay(h), Standing{}, err
	}
	id, standing := l.pick(ctx, ids)
	move := l.apply(h, standing, l.began)
	if move.OrderID = id; id != "" && move.To.Live() {
		move.NeedsFreeOrderID = true
		if move.To != rules.Sold {
			move.Cause = rules.Found
		}
	}
	return move, standing, nil
}

func isNoOrderID(id string) bool { return id == "" || !rules.Storable(id) }

// unclaimed drops the orders that other holds have. It is not sure while the buyer has an order on its
// way, whose id no hold has yet. That is read first, so that an id which is recorded in between is seen.
func (l *look) unclaimed(ctx context.Context, ids []string) (free []string, sure bool, err error) {
	if len(ids) == 0 {
		return nil, true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, ledgerWait)
	defer cancel()
	if sending, err := l.ledger.IsSending(ctx, l.hold.Buyer); sending || err != nil {
		return nil, false, err
	}
	// Another sale may be at another shop, whose ids are its own.
	related := func(other rules.Hold) bool { return other.InSale(l.sale) || other.Buyer == l.hold.Buyer }
	for _, id := range ids {
		holds, err := l.ledger.OrderHolds(ctx, id)
		if err != nil {
			return nil, false, err
		}
		if !slices.ContainsFunc(holds, related) {
			free = append(free, id)
		}
	}
	return free, true, nil
}

// pick prefers an order that is alive. It gives no id where the search should go on.
func (l *look) pick(ctx context.Context, ids []string) (id string, standing Standing) {
	switch {
	case len(ids) == 0:
		if standing = l.statuses.meaning(config.MissingStatus); l.hold.State == rules.Unknown {
			return "", standing
		}
		return "", Standing{} // the shop said yes, so the search is at fault
	case !l.HasStatus():
		return ids[0], Standing{Kind: Unpaid}
	}
	for _, candidate := range ids[:min(len(ids), maxCandidates)] {
		switch s := l.ask(ctx, candidate); {
		case s.Kind == Unlisted:
			return "", s
		case s.Kind == Unpaid, s.Kind == Paid:
			return candidate, s
		case id == "":
			id, standing = candidate, s
		}
	}
	switch {
	case len(ids) > maxCandidates: // one that was not asked about may be alive
		return "", Standing{}
	case l.mayYetArrive(l.hold, l.began): // a dead order may be another try's, with this one's yet to show
		return "", Standing{}
	}
	return id, standing
}
