package stock

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet"
	"github.com/stockgate/stockgate/internal/sleep"
)

const (
	ownerCheckEvery = 250 * time.Millisecond
	// vacantChecks is how many times in a row a refused gateway must find a sale unowned before it asks for it. That takes
	// 8 s, in which the owner's breaker can close after an outage. A count, unlike a clock, stops while this process is frozen.
	vacantChecks = 32
	// firstOwnerWait is how long the first claim waits for a Redis that is only slow to connect.
	firstOwnerWait = time.Second
)

// Registry records which ledger sells each sale, because two ledgers would each sell the whole stock.
type Registry interface {
	// Acquire takes or keeps the sale, unless a live ledger has had it for longer, and returns the owner.
	Acquire(context.Context, OwnerRequest) (Owner, error)
}

// OwnerRequest asks for a sale on behalf of a ledger.
type OwnerRequest struct {
	Sale, Ledger string
	// Since is Owner.Since if this ledger was the owner at the last check, and otherwise 0.
	Since int64
	// Watch reads who owns the sale, and does not take it if nobody does.
	Watch bool
}

// Owner is the ledger that sells a sale, or zero for none.
type Owner struct {
	Ledger string
	// Since is on the registry's clock.
	Since int64
}

// ownership is what a gateway last heard of a sale's owner. It stays in force while the registry is unreachable.
type ownership struct {
	// since is not 0 while this ledger is the owner.
	since int64
	// otherLedger is set while claims are refused because that ledger sells the sale.
	otherLedger string
	// vacant counts the checks in a row that found no owner.
	vacant int
}

func (s ownership) request(sale, ledger string) OwnerRequest {
	return OwnerRequest{Sale: sale, Ledger: ledger, Since: s.since, Watch: s.otherLedger != "" && s.vacant < vacantChecks}
}

func (s ownership) after(ledger string, owner Owner, err error) ownership {
	switch {
	case err != nil:
		return ownership{since: s.since, otherLedger: s.otherLedger}
	case owner.Ledger == "":
		return ownership{otherLedger: s.otherLedger, vacant: s.vacant + 1}
	case owner.Ledger == ledger:
		return ownership{since: owner.Since}
	}
	return ownership{otherLedger: owner.Ledger}
}

// ownerCheck refuses the claims of a sale while the registry says that another ledger sells it.
type ownerCheck struct {
	// registry is nil without Redis, and then nothing is checked.
	registry Registry
	log      *zap.Logger
	clock    *ledgerClock
	health   *health
	caches   *itemCaches
	catalog  *catalog

	// checking is held across calls to the registry, so readers take only mu.
	checking, mu sync.Mutex
	states       map[string]ownership
}

func (c *ownerCheck) of(sale string) ownership {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.states[sale]
}

func (c *ownerCheck) set(sale string, s ownership) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.states[sale] = s
}

// run works apart from the sync, so that a ledger that is slow or down does not lose its sales.
func (c *ownerCheck) run(ctx context.Context) {
	for sleep.For(ctx, ownerCheckEvery) {
		c.check(ctx, c.catalog.file())
	}
}

func (c *ownerCheck) firstCheck(ctx context.Context, file *fileSales) {
	giveUp := time.Now().Add(firstOwnerWait)
	for !c.check(ctx, file) && time.Now().Before(giveUp) {
		if !sleep.For(ctx, ownerCheckEvery/2) {
			return
		}
	}
}

// check asks for each sale, and reports whether every sale got an answer. The breaker logs why one did not.
func (c *ownerCheck) check(ctx context.Context, file *fileSales) bool {
	identity := c.health.identity.Load()
	if c.registry == nil || identity == nil {
		return true
	}
	c.checking.Lock()
	defer c.checking.Unlock()
	answered := true
	for _, sale := range file.inForce() {
		was, is := c.of(sale.Name), ownership{}
		if len(sale.Items) > 0 && !sale.Over(c.clock.now()) {
			owner, err := c.registry.Acquire(ctx, was.request(sale.Name, identity.ID))
			is, answered = was.after(identity.ID, owner, err), answered && err == nil
		}
		if is.otherLedger != "" || was.otherLedger != "" {
			for _, offer := range sale.Items {
				c.caches.get(sale.itemID(offer)).otherLedger.Store(is.otherLedger != "")
			}
		}
		c.set(sale.Name, is)
		switch {
		case is.otherLedger == was.otherLedger:
		case is.otherLedger != "":
			c.log.Error(otherLedgerAlarm(sale.Name, is.otherLedger).Message, zap.String("ledger", identity.ID))
		default:
			c.log.Info("no other ledger sells this sale any more", zap.String("sale", sale.Name))
		}
	}
	return answered
}

// owns reports whether the sale's counters are this ledger's to write.
func (c *ownerCheck) owns(sale string) bool {
	return c.registry == nil || c.of(sale).since != 0
}

func (c *ownerCheck) alarms(file *fileSales) []fleet.Alarm {
	var alarms []fleet.Alarm
	for _, sale := range file.sales {
		if other := c.of(sale.Name).otherLedger; other != "" {
			alarms = append(alarms, otherLedgerAlarm(sale.Name, other))
		}
	}
	return alarms
}

func otherLedgerAlarm(sale, other string) fleet.Alarm {
	return fleet.Alarm{Kind: "other_ledger", Sale: sale, Message: fmt.Sprintf(
		"orders are refused because Redis has sale %q under another ledger, %s, and each would sell the whole stock; "+
			"give all of its gateways the same ledger.url, or give an unrelated sale another name", sale, other)}
}
