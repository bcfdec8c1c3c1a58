package stock

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/sleep"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	bidEvery = 250 * time.Millisecond
	// vacantLooks is how many times in a row a refused gateway must find a sale unowned before it bids: 8 s,
	// in which the owner's breaker can close after an outage. A count, unlike a clock, stops while this process is frozen.
	vacantLooks = 32
	// firstBidFor is how long the first claim is put off for a Redis that is only slow to connect.
	firstBidFor = time.Second
)

// Registry records which ledger sells each sale: two ledgers would each sell the whole stock.
// A Prededucter that gateways share is also a Registry.
type Registry interface {
	// Acquire takes or keeps the sale, unless a live ledger has had it for longer, and returns the owner.
	Acquire(context.Context, OwnerRequest) (Owner, error)
}

// OwnerRequest is a ledger's call for a sale.
type OwnerRequest struct {
	Sale, Ledger string
	// Since is the Owner's, if this ledger was the owner when last heard, and otherwise 0.
	Since int64
	// Watch leaves an unowned sale unowned.
	Watch bool
}

// Owner is the ledger that sells a sale, or zero for none.
type Owner struct {
	Ledger string
	// Since is on the registry's clock.
	Since int64
}

// ownership is what a gateway last heard of a sale's owner. While the registry is away, that stands.
type ownership struct {
	// since is not 0 while this ledger is the owner.
	since int64
	// rival is the ledger for whose sake claims are refused.
	rival  string
	vacant int
}

func (s ownership) bid(sale, ledger string) OwnerRequest {
	return OwnerRequest{Sale: sale, Ledger: ledger, Since: s.since, Watch: s.rival != "" && s.vacant < vacantLooks}
}

func (s ownership) after(ledger string, owner Owner, err error) ownership {
	switch {
	case err != nil:
		return ownership{since: s.since, rival: s.rival}
	case owner.Ledger == "":
		return ownership{rival: s.rival, vacant: s.vacant + 1}
	case owner.Ledger == ledger:
		return ownership{since: owner.Since}
	}
	return ownership{rival: owner.Ledger}
}

// otherLedgers has each sale's standing.
type otherLedgers struct {
	// bidding is held across calls to the registry, so readers take only mu.
	bidding, mu sync.Mutex
	standings   map[string]ownership
}

func (r *otherLedgers) of(sale string) ownership {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.standings[sale]
}

func (r *otherLedgers) set(sale string, s ownership) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.standings == nil {
		r.standings = map[string]ownership{}
	}
	r.standings[sale] = s
}

// keepBidding runs apart from the sync, so that a ledger that is slow or down does not lose its sales.
func (k *Service) keepBidding(ctx context.Context) {
	for sleep.For(ctx, bidEvery) {
		k.bid(ctx, k.plan.Load())
	}
}

func (k *Service) firstBid(ctx context.Context, p *salesVersion) {
	giveUp := time.Now().Add(firstBidFor)
	for !k.bid(ctx, p) && time.Now().Before(giveUp) {
		if !sleep.For(ctx, bidEvery/2) {
			return
		}
	}
}

// bid reports whether every sale got an answer. The breaker logs why one did not.
func (k *Service) bid(ctx context.Context, p *salesVersion) bool {
	registry, shared := k.counters.(Registry)
	identity := k.identity.Load()
	if !shared || identity == nil {
		return true
	}
	k.rivalry.bidding.Lock()
	defer k.rivalry.bidding.Unlock()
	answered := true
	for _, sale := range p.sales {
		was, is := k.rivalry.of(sale.Name), ownership{}
		if !k.ended(sale) {
			owner, err := registry.Acquire(ctx, was.bid(sale.Name, identity.ID))
			is, answered = was.after(identity.ID, owner, err), answered && err == nil
		}
		if is.rival != "" || was.rival != "" {
			for _, offer := range sale.Items {
				k.Cache(rules.ItemID{sale.Name, offer.SKU}).rivalled.Store(is.rival != "")
			}
		}
		k.rivalry.set(sale.Name, is)
		switch {
		case is.rival == was.rival:
		case is.rival != "":
			k.log.Error(rivalAlarm(sale.Name, is.rival).Message, zap.String("ledger", identity.ID))
		default:
			k.log.Info("no other ledger sells this sale any more", zap.String("sale", sale.Name))
		}
	}
	return answered
}

func (k *Service) ended(sale Sale) bool {
	now := k.Now()
	return !slices.ContainsFunc(sale.Items, func(offer Offer) bool {
		terms := k.Cache(rules.ItemID{sale.Name, offer.SKU}).terms.Load()
		return terms != nil && terms.ClosedReason(now) != refusal.Ended
	})
}

// owns reports whether the sale's counters are this ledger's to write.
func (k *Service) owns(sale string) bool {
	_, shared := k.counters.(Registry)
	return !shared || k.rivalry.of(sale).since != 0
}

func (k *Service) rivals(p *salesVersion) []fleet.Alarm {
	var alarms []fleet.Alarm
	for _, sale := range p.sales {
		if rival := k.rivalry.of(sale.Name).rival; rival != "" {
			alarms = append(alarms, rivalAlarm(sale.Name, rival))
		}
	}
	return alarms
}

func rivalAlarm(sale, rival string) fleet.Alarm {
	return fleet.Alarm{Kind: "other_ledger", Sale: sale, Message: fmt.Sprintf(
		"orders are refused because Redis has sale %q under another ledger, %s, and each would sell the whole stock; "+
			"give all of its gateways the same ledger.url, or give an unrelated sale another name", sale, rival)}
}
