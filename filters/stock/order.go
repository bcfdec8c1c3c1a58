package stock

import (
	"cmp"
	"slices"
	"time"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/form"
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
	route *config.Route
	order *request.Order
	// preview is set only for stockgate explain.
	preview *stock.Preview
	stock   *stock.Service
	// slots is where winners wait for their turn. It is nil where they are queued.
	slots *upstream.Pool
	// caches has each SKU's cache in every sale that has it. lookalikes has the same by folded SKU.
	caches, lookalikes map[string][]*stock.ItemCache
	unguarded          *unguardedSKUs
	forms              *forms
	othersPass         bool
	endedPass          bool
	// mayPay means that a later filter lets a winner pay, so that even a sold-out order needs its buyer.
	mayPay bool
}

func newSaleOrder(route *config.Route, parts *chain.Parts) saleOrder {
	o := saleOrder{
		route: route, preview: parts.Preview, forms: newForms(route, parts),
		order: request.NewOrder(route.Order), stock: parts.Stock, unguarded: &unguardedSKUs{stock: parts.Stock},
		caches: map[string][]*stock.ItemCache{}, lookalikes: map[string][]*stock.ItemCache{},
		othersPass: route.Order.OtherItems == config.Pass, endedPass: route.Order.AfterEnd == config.Pass,
	}
	if route.Order.Queue == nil {
		o.slots = parts.Upstreams[route.Upstream]
	}
	for _, sale := range route.Order.Sale {
		for sku := range parts.Config.Sales[sale].Items {
			cache, folded := parts.Stock.Cache(rules.ItemID{Sale: sale, SKU: sku}), string(strict.Lookalike(nil, []byte(sku)))
			o.caches[sku], o.lookalikes[folded] = append(o.caches[sku], cache), append(o.lookalikes[folded], cache)
		}
	}
	return o
}

// read appends to wants. An attempt that wants nothing is an ordinary order.
// A browser's repeat of a form has r.Form.RepeatOf set, and is refused in case the caller does not look at that.
func (o *saleOrder) read(r *request.Request, wants []stock.Want) (a stock.Attempt, refused refusal.Refusal) {
	if r.Form.RepeatOf == "" {
		a, refused = o.readAttempt(r, wants)
		refused = o.findRepeat(r, &a, refused)
	}
	if r.Form.RepeatOf != "" {
		return stock.Attempt{}, o.refuse(stock.Attempt{}, refusal.InProgress)
	}
	return a, refused
}

// findRepeat looks for an earlier submit of the request's form. If the form is a new order, it corrects the attempt's key.
func (o *saleOrder) findRepeat(r *request.Request, a *stock.Attempt, refused refusal.Refusal) refusal.Refusal {
	switch {
	case refused.Reason == refusal.BadRequest && o.forms != nil && o.route.Order.LooksUpItems() && form.IsSubmitted(r.HTTP):
		// The first submit may have emptied the cart.
		if buyer, unknown := r.Buyer(); !unknown.IsSet() {
			return cmp.Or(o.forms.search(r, stock.Attempt{Buyer: buyer}, false), refused)
		}
	case !refused.IsSet() && o.forms.needsSearch(r, *a):
		reason := o.stock.CheckAnother(*a)
		refused = o.forms.search(r, *a, reason == "" || o.passesAfterEnd(*a, reason))
		a.Key = r.Form.Key
	}
	return refused
}

func (o *saleOrder) readAttempt(r *request.Request, wants []stock.Want) (a stock.Attempt, refused refusal.Refusal) {
	wants, ended, refused := o.readWants(r, wants)
	if refused.IsSet() {
		return a, refused
	}
	if len(wants) == 0 {
		return o.lateRetry(r, ended), refusal.None()
	}
	observeWants(r, wants)
	if !o.mayPay && !r.BuyerIsKnown() {
		if refused = o.refuseAnybody(r, wants); refused.IsSet() {
			return a, refused
		}
	}
	return o.attempt(r, wants)
}

// readWants appends the sale items to wants. Those that have become ordinary items since their sale ended are in ended.
func (o *saleOrder) readWants(r *request.Request, wants []stock.Want) (_, ended []stock.Want, _ refusal.Refusal) {
	lines, refused := o.order.Lines(r)
	if refused.IsSet() {
		return nil, nil, refused
	}
	now := o.stock.Now()
	for _, line := range lines {
		if o.unguarded.has(line.SKU) {
			return nil, nil, refusal.Failed("the ledger sells an item that this gateway's file does not guard; see the alarm unguarded").After(time.Second)
		}
		caches := o.caches[string(line.SKU)]
		if caches == nil {
			if refused = o.other(line.SKU, now); refused.IsSet() {
				return nil, nil, refused
			}
			continue
		}
		if line.Fault.IsSet() {
			if o.isOrdinary(caches, now) {
				continue
			}
			return nil, nil, line.Fault
		}
		cache, over := stock.Current(caches, now)
		want := stock.Want{Cache: cache, Quantity: line.Quantity}
		if len(caches) > 1 {
			want.Others = caches
		}
		if over && o.isOrdinary(caches, now) {
			ended = merge(ended, want)
		} else {
			wants = merge(wants, want)
		}
	}
	return wants, ended, refusal.None()
}

// readWhole calls read, and then waits for a sale order's body. A client that never finishes its upload must not hold a unit.
func (o *saleOrder) readWhole(r *request.Request, wants []stock.Want) (stock.Attempt, refusal.Refusal) {
	a, refused := o.read(r, wants)
	if !refused.IsSet() && len(a.Wants) > 0 {
		_, refused = r.Body()
	}
	return a, refused
}

// refuseAnybody refuses an order that no buyer could win, which saves the lookup of the buyer.
// An order with an idempotency key is spared, because it may be a winner's retry, and so is a form that may have won.
func (o *saleOrder) refuseAnybody(r *request.Request, wants []stock.Want) refusal.Refusal {
	a := stock.Attempt{Buyer: []byte{0}, Wants: wants} // no buyer has a control character
	reason := o.stock.Check(a)
	if reason == "" || o.passesAfterEnd(a, reason) {
		return refusal.None()
	}
	if key, refused := o.order.Key(r); key != nil || refused.IsSet() || o.forms.mayRepeat(r, wants) {
		return refused
	}
	return o.refuse(a, reason)
}

// attempt adds who is ordering.
func (o *saleOrder) attempt(r *request.Request, wants []stock.Want) (a stock.Attempt, refused refusal.Refusal) {
	a.Wants = wants
	if a.Buyer, refused = r.Buyer(); refused.IsSet() {
		return a, refused
	}
	if a.Key, refused = o.order.Key(r); refused.IsSet() {
		return a, refused
	}
	a.Key, a.Tag = o.forms.identify(r, a.Key)
	return a, refusal.None()
}

// lateRetry keeps a winner's retry from becoming a second, ordinary order once the sale is over.
func (o *saleOrder) lateRetry(r *request.Request, ended []stock.Want) stock.Attempt {
	if len(ended) > 0 {
		if a, refused := o.attempt(r, ended); !refused.IsSet() && o.stock.MayBeRetry(a) {
			return a
		}
	}
	return stock.Attempt{}
}

// passesAfterEnd reports whether what lateRetry let through has turned out to be an ordinary order.
func (o *saleOrder) passesAfterEnd(a stock.Attempt, reason refusal.Reason) bool {
	return o.endedPass && reason == refusal.Ended && !slices.ContainsFunc(a.Wants, func(w stock.Want) bool {
		return !o.isOrdinary(append([]*stock.ItemCache{w.Cache}, w.Others...), o.stock.Now())
	})
}

func (o *saleOrder) isOrdinary(caches []*stock.ItemCache, now time.Time) bool {
	return len(caches) == 0 || o.endedPass && o.stock.SurelyEnded(caches, now)
}

func merge(wants []stock.Want, w stock.Want) []stock.Want {
	i := slices.IndexFunc(wants, func(earlier stock.Want) bool { return earlier.Cache == w.Cache })
	if i < 0 {
		return append(wants, w)
	}
	wants[i].Quantity += w.Quantity
	return wants
}

// other decides whether a SKU that is in no sale may pass.
func (o *saleOrder) other(sku []byte, now time.Time) refusal.Refusal {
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

// refuse adds to a reason the time after which another try could succeed.
func (o *saleOrder) refuse(a stock.Attempt, reason refusal.Reason) refusal.Refusal {
	refused := refusal.New(reason, "")
	switch reason {
	case refusal.Unavailable:
		return refusal.Failed(o.stock.WhyUnavailable(a)).After(time.Second)
	case refusal.InProgress, refusal.Busy:
		refused.RetryAfter = time.Second
	case refusal.NotStarted, refusal.SoldOut, refusal.NotEnoughStock:
		now := o.stock.Now()
		for _, w := range a.Wants {
			if wait := w.Cache.Wait(now); wait > refused.RetryAfter {
				refused.RetryAfter, refused.Starts = wait, now.Add(wait).Unix()
			}
		}
	case refusal.BuyerLimit:
		// Such a buyer may have no order yet, so must not be told that they have one.
		if a.ExceedsLimits() {
			refused.Case = refusal.QuantityOverLimit
		}
	default:
	}
	return refused
}

// refuseClaim is refuse for a claim that may have reached the ledger, which then knows the cause better than memory does.
func (o *saleOrder) refuseClaim(a stock.Attempt, grant *stock.Grant, reason refusal.Reason) refusal.Refusal {
	refused := o.refuse(a, reason)
	if grant != nil && grant.Failure != "" {
		return refused.Because(grant.Failure)
	}
	return refused
}

// shed turns an order away before it takes a hold, if the ledger or the shop could not get to it in time.
func (o *saleOrder) shed(a stock.Attempt) refusal.Refusal {
	var cause refusal.Overload
	switch {
	case o.stock.Sheds():
		cause = refusal.LedgerFull
	case o.slots != nil && o.slots.ShedsOrders():
		cause = refusal.UpstreamFull
	default:
		return refusal.None()
	}
	// A winner's retry is never shed. Nor is a loser, who should get the real reason and not be told to try again.
	if o.stock.MayBeRetry(a) || o.stock.Check(a) != "" {
		return refusal.None()
	}
	return refusal.Shed(cause)
}

// RepeatReader returns what a request shares with its repeats. That is nil unless the request is a sale order with an
// idempotency key or from a form, because the filter stock sends every other request on. If it sets r.Form.RepeatOf,
// the request is sure not to become an order.
type RepeatReader func(*request.Request) ([]string, refusal.Refusal)

// NewRepeatReader lets another filter of the route recognize a repeat that cannot become a second order.
func NewRepeatReader(route *config.Route, parts *chain.Parts) RepeatReader {
	if !route.Has(config.StockFilter) {
		return func(*request.Request) ([]string, refusal.Refusal) { return nil, refusal.None() }
	}
	o := newSaleOrder(route, parts)
	return func(r *request.Request) ([]string, refusal.Refusal) {
		if key, refused := o.order.Key(r); refused.IsSet() || key == nil && !form.IsSubmitted(r.HTTP) {
			return nil, refused
		}
		var wants [usualLines]stock.Want
		attempt, refused := o.read(r, wants[:0])
		if refused.IsSet() || len(attempt.Wants) == 0 || attempt.Key == nil {
			return nil, refused
		}
		return []string{route.Name, string(attempt.Buyer), string(attempt.Key)}, refusal.None()
	}
}
