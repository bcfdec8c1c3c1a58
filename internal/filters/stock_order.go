package filters

import (
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/request/strict"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
	"github.com/stockgate/stockgate/upstream"
)

// usualLines is how many sale lines an order may have before reading it allocates.
const usualLines = 8

// saleOrder reads a request as an attempt on a route's sales.
type saleOrder struct {
	order  *request.Order
	keeper *stock.Service
	// slots is where winners wait for their turn. It is nil where they are queued.
	slots *upstream.Pool
	// shelves has each SKU's shelf in every sale that has it. lookalikes has the same by folded SKU.
	shelves, lookalikes map[string][]*stock.ItemCache
	unguarded           *unguardedSKUs
	othersPass          bool
	endedPass           bool
}

func newSaleOrder(route *config.Route, parts Parts) saleOrder {
	o := saleOrder{
		order: request.NewOrder(route.Order), keeper: parts.Stock, unguarded: &unguardedSKUs{keeper: parts.Stock},
		shelves: map[string][]*stock.ItemCache{}, lookalikes: map[string][]*stock.ItemCache{},
		othersPass: route.Order.OtherItems == config.Pass, endedPass: route.Order.AfterEnd == config.Pass,
	}
	if route.Order.Queue == nil {
		o.slots = parts.Upstream
	}
	for _, sale := range route.Order.Sale {
		for sku := range parts.Config.Sales[sale].Items {
			shelf, folded := parts.Stock.Cache(rules.ItemID{Sale: sale, SKU: sku}), string(strict.Lookalike(nil, []byte(sku)))
			o.shelves[sku], o.lookalikes[folded] = append(o.shelves[sku], shelf), append(o.lookalikes[folded], shelf)
		}
	}
	return o
}

// read appends to wants. An attempt that wants nothing is an ordinary order.
func (o *saleOrder) read(r *request.Request, wants []stock.Want) (a stock.Attempt, refused refusal.Refusal) {
	lines, refused := o.order.Lines(r)
	if refused.IsSet() {
		return a, refused
	}
	now := o.keeper.Now()
	var ended []stock.Want
	for _, line := range lines {
		if o.unguarded.has(line.SKU) {
			return a, tryLater(r)
		}
		shelves := o.shelves[string(line.SKU)]
		if shelves == nil {
			if refused = o.other(r, line.SKU, now); refused.IsSet() {
				return a, refused
			}
			continue
		}
		if line.Fault.IsSet() {
			if o.isOrdinary(shelves, now) {
				continue
			}
			return a, line.Fault
		}
		shelf, over := stock.Current(shelves, now)
		want := stock.Want{Cache: shelf, Quantity: line.Quantity}
		if len(shelves) > 1 {
			want.Others = shelves
		}
		if over && o.isOrdinary(shelves, now) {
			ended = merge(ended, want)
		} else {
			wants = merge(wants, want)
		}
	}
	if a.Wants = wants; len(wants) == 0 {
		return o.lateRetry(r, ended), refusal.None()
	}
	if !r.BuyerIsKnown() {
		if refused = o.refuseAnybody(r, wants); refused.IsSet() {
			return a, refused
		}
	}
	a.Buyer, a.Key, refused = o.who(r)
	return a, refused
}

// readWhole is read, and waits for a sale order's body: a client that never finishes its upload must not sit on a unit.
func (o *saleOrder) readWhole(r *request.Request, wants []stock.Want) (stock.Attempt, refusal.Refusal) {
	a, refused := o.read(r, wants)
	if !refused.IsSet() && len(a.Wants) > 0 {
		_, refused = r.Body()
	}
	return a, refused
}

// refuseAnybody saves learning who a loser is. Only a key could make the order a winner's retry.
func (o *saleOrder) refuseAnybody(r *request.Request, wants []stock.Want) refusal.Refusal {
	a := stock.Attempt{Buyer: []byte{0}, Wants: wants} // no buyer has a control character
	reason := o.keeper.Check(a)
	if reason == "" || o.passesAfterEnd(a, reason) {
		return refusal.None()
	}
	if key, refused := o.order.Key(r); key != nil || refused.IsSet() {
		return refused
	}
	return o.refuse(r, a, reason)
}

func (o *saleOrder) who(r *request.Request) (buyer, key []byte, refused refusal.Refusal) {
	if buyer, refused = r.Buyer(); !refused.IsSet() {
		key, refused = o.order.Key(r)
	}
	return buyer, key, refused
}

// lateRetry keeps a winner's retry from becoming a second, ordinary order once the sale is over.
func (o *saleOrder) lateRetry(r *request.Request, ended []stock.Want) stock.Attempt {
	if len(ended) > 0 {
		buyer, key, refused := o.who(r)
		if a := (stock.Attempt{Buyer: buyer, Key: key, Wants: ended}); !refused.IsSet() && o.keeper.MayBeRetry(a) {
			return a
		}
	}
	return stock.Attempt{}
}

// passesAfterEnd reports whether what lateRetry let through has turned out to be an ordinary order.
func (o *saleOrder) passesAfterEnd(a stock.Attempt, reason refusal.Reason) bool {
	return o.endedPass && reason == refusal.Ended && !slices.ContainsFunc(a.Wants, func(w stock.Want) bool {
		return !o.isOrdinary(append([]*stock.ItemCache{w.Cache}, w.Others...), o.keeper.Now())
	})
}

func (o *saleOrder) isOrdinary(shelves []*stock.ItemCache, now time.Time) bool {
	return len(shelves) == 0 || o.endedPass && o.keeper.SurelyEnded(shelves, now)
}

func merge(wants []stock.Want, w stock.Want) []stock.Want {
	i := slices.IndexFunc(wants, func(earlier stock.Want) bool { return earlier.Cache == w.Cache })
	if i < 0 {
		return append(wants, w)
	}
	wants[i].Quantity += w.Quantity
	return wants
}

// other judges a SKU that is in no sale.
func (o *saleOrder) other(r *request.Request, sku []byte, now time.Time) refusal.Refusal {
	if !o.othersPass {
		return refusal.New(refusal.NotInSale, "")
	}
	var folded [64]byte
	alike := !o.isOrdinary(o.lookalikes[string(strict.Lookalike(folded[:0], sku))], now)
	if number := strict.LeadingInteger(folded[:0], sku); len(number) > 0 { // PHP and MySQL read 1001abc as 1001
		alike = alike || !o.isOrdinary(o.lookalikes[string(number)], now)
	}
	if alike {
		return refusal.New(refusal.BadRequest, "An item is spelt almost like one in the sale, and the shop might take it for that one.")
	}
	return refusal.None()
}

// refuse words the keeper's no. The two packages spell their reasons alike.
func (o *saleOrder) refuse(r *request.Request, a stock.Attempt, reason refusal.Reason) refusal.Refusal {
	refused := refusal.New(reason, "")
	switch reason {
	case refusal.InProgress, refusal.Busy, refusal.Unavailable:
		refused.RetryAfter = time.Second
	case refusal.NotStarted, refusal.SoldOut, refusal.NotEnoughStock:
		for _, w := range a.Wants {
			refused.RetryAfter = max(refused.RetryAfter, w.Cache.Wait(o.keeper.Now()))
		}
	default:
	}
	return refused
}
