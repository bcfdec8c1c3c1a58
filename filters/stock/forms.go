package stock

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/filters/chain"
	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/form"
	"github.com/stockgate/stockgate/internal/ledger"
	"github.com/stockgate/stockgate/internal/receipt"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

const (
	// justAnswered is how long after the shop's yes the same form is a repeat, even if the buyer may order more.
	justAnswered = 15 * time.Second
	// inTransit is how long a reply, and the receipt in it, may take to reach the browser.
	inTransit = 2 * time.Second

	formKeyPrefix = "form:"
	searchTimeout = 2 * time.Second
)

// addressHeader matches the names under which proxies pass on the client's address.
var addressHeader = regexp.MustCompile(`(?i)(^|-)((client|real)?ip(v6)?|forwarded(-for)?|addr(ess)?)$`)

// forms tells a browser's second submit of a form from a new order.
//
// A form has no idempotency key, so it is given one: a digest of the form, and then the id of the hold that the same
// form won before, if any. Two submits that race compute the same key on any gateway, and the ledger grants only one.
type forms struct {
	route    *config.Route
	stock    *stock.Service
	ledger   *ledger.Ledger
	receipts *receipt.Issuer
	// sharedBuyer means that strangers may count as one buyer, so a repeat must also come from the same browser.
	sharedBuyer bool
	// ownBuyer is the sources of the buyer that come before any that strangers may share. It may be nil.
	ownBuyer *request.Source
}

// newForms returns nil where no order can be a repeat.
func newForms(route *config.Route, parts *chain.Parts) *forms {
	if !route.Has(config.StockFilter) || parts.Ledger == nil || parts.Preview != nil {
		return nil
	}
	isOpenToAnybody := func(s config.Source) bool {
		kind := s.From.Kind
		isAddress := kind == config.FromHeader && addressHeader.MatchString(s.From.Name)
		return s.Default != nil || isAddress || s.JWT == nil && kind != config.FromCookie && kind != config.FromHeader && kind != config.FromLookup
	}
	firstOpen := slices.IndexFunc(route.Buyer, isOpenToAnybody)
	f := &forms{
		route: route, stock: parts.Stock, ledger: parts.Ledger, receipts: receipt.NewIssuer(parts.Ring),
		sharedBuyer: len(route.Buyer) == 0 || firstOpen >= 0,
	}
	if firstOpen > 0 {
		f.ownBuyer = request.NewSource(route.Buyer[:firstOpen])
	}
	return f
}

func (f *forms) read(r *request.Request) (form.Submission, bool) {
	if f == nil {
		return form.Submission{}, false
	}
	return form.Read(r)
}

// firstKey is the key of the form's first order, and the start of every later one's.
func (f *forms) firstKey(s form.Submission) string {
	text := s.Digest + f.route.Name
	if f.sharedBuyer {
		text += s.Browser
	}
	sum := sha256.Sum256([]byte(text))
	return formKeyPrefix + hex.EncodeToString(sum[:16])
}

func isFormKey(key []byte) bool { return strings.HasPrefix(string(key), formKeyPrefix) }

// identify returns the key and the tag of an attempt. A form that has an idempotency key of its own keeps it.
func (f *forms) identify(r *request.Request, own []byte) (key []byte, tag uint32) {
	s, ok := f.read(r)
	switch {
	case !ok:
		return own, 0
	case own != nil:
		key = own
	case r.Form.Key != nil:
		key = r.Form.Key
	default:
		key = []byte(f.firstKey(s))
	}
	return key, f.receipts.Tag(s)
}

// mayRepeat reports, without knowing the buyer, whether the request may be a winner's form again.
func (f *forms) mayRepeat(r *request.Request, wants []stock.Want) bool {
	s, ok := f.read(r)
	if !ok {
		return false
	}
	_, hasReceipt := f.receipts.ForForm(r, s)
	tag := f.receipts.Tag(s)
	return hasReceipt || slices.ContainsFunc(wants, func(w stock.Want) bool { return w.Cache.MayHaveTag(tag) })
}

// needsSearch is true only of a form whose buyer has a hold, so that the crowd costs no read of the ledger.
func (f *forms) needsSearch(r *request.Request, a stock.Attempt) bool {
	if f == nil || r.Form.Key != nil || !isFormKey(a.Key) || !f.stock.MayBeRetry(a) {
		return false
	}
	s, ok := f.read(r)
	if !ok {
		return false
	}
	_, hasReceipt := f.receipts.ForForm(r, s)
	return hasReceipt || f.stock.Check(a) == "" // otherwise the ledger has just refused this buyer
}

// search sets either r.Form.RepeatOf or r.Form.Key. The attempt wants nothing if the buyer's cart is empty.
// CanOrder is false if a new order would be refused.
func (f *forms) search(r *request.Request, a stock.Attempt, canOrder bool) refusal.Refusal {
	s, ok := f.read(r)
	if !ok {
		return refusal.None()
	}
	key := f.firstKey(s)
	h, err := f.lastHold(r, s, string(a.Buyer), key)
	switch {
	case err != nil:
		return refusal.Failed("the ledger cannot say whether a form is a repeat: " + err.Error()).After(time.Second)
	case h == nil:
		r.Form.Key = []byte(key)
	case (len(a.Wants) == 0 || a.IsFor(h)) && f.isRecent(h, canOrder) && f.maySee(r, s, h):
		r.Form.RepeatOf = h.ID
	default:
		r.Form.Key = []byte(key + "." + h.ID)
	}
	return refusal.None()
}

// lastHold finds the newest live hold that the buyer has won with the form. It is nil if there is none.
func (f *forms) lastHold(r *request.Request, s form.Submission, buyer, key string) (*rules.Hold, error) {
	ctx, cancel := context.WithTimeout(context.Background(), searchTimeout)
	defer cancel()
	last, err := f.ledger.LastHoldWithKeyPrefix(ctx, buyer, key)
	given, hasReceipt := f.receipts.ForForm(r, s)
	if err != nil || !hasReceipt || last != nil && last.ID == given.Hold {
		return last, err
	}
	// The first reply may have changed the browser's cookies, and so the key.
	named, err := f.ledger.Hold(ctx, given.Hold)
	if errors.Is(err, ledger.ErrNoHold) {
		return last, nil
	}
	if err != nil || named.Buyer != buyer || !named.State.Live() || last != nil && last.Created.After(named.Created) {
		return last, err
	}
	return &named, nil
}

// isRecent lets a buyer order again on purpose. One who cannot is better served by the first order than by a refusal.
func (f *forms) isRecent(h *rules.Hold, canOrder bool) bool {
	age := f.stock.Now().Sub(h.Updated)
	return !isPlaced(h) || age < justAnswered || !canOrder && age < receipt.Lifetime
}

func isPlaced(h *rules.Hold) bool {
	return h.State == rules.Sold || h.State == rules.Unpaid && !h.AwaitsReport()
}

// maySee reports whether the sender of a form may be shown the outcome of its buyer's hold.
func (f *forms) maySee(r *request.Request, s form.Submission, h *rules.Hold) bool {
	given, _ := f.receipts.ForForm(r, s)
	nothingToSee := h.State == rules.Unknown && len(h.Reply) == 0 && f.route.Order.Queue == nil
	return !f.sharedBuyer || given.Hold == h.ID || nothingToSee || !f.isAnonymous(r, s) || f.isSameBrowser(r, s, h)
}

// isAnonymous reports whether another browser may look just like the form's. A cookie such as lang=zh names nobody.
func (f *forms) isAnonymous(r *request.Request, s form.Submission) bool {
	if !f.sharedBuyer || s.HasSession {
		return !s.HasCredential
	}
	_, isSignedIn, _ := f.ownBuyer.Read(r) // a value that cannot be read names nobody
	return !isSignedIn
}

// isSameBrowser recognizes the browser that ordered while it has no receipt. An anonymous one counts only until the
// receipt would have arrived.
func (f *forms) isSameBrowser(r *request.Request, s form.Submission, h *rules.Hold) bool {
	if tag := f.receipts.Tag(s); tag == 0 || tag != stock.TagOf(h.ID) {
		return false
	}
	replied := h.Updated
	switch {
	case f.route.Order.Queue != nil:
		replied = h.Created
	case h.State == rules.Sending:
		return true
	}
	return !f.isAnonymous(r, s) || f.stock.Now().Sub(replied) < inTransit
}

// receiptFor is the receipt that the sender of a repeat has, or else should have.
func (f *forms) receiptFor(r *request.Request, s form.Submission, h *rules.Hold) receipt.Receipt {
	if given, _ := f.receipts.ForForm(r, s); given.Hold == h.ID {
		return given
	}
	mayBeStranger := f.sharedBuyer && f.isAnonymous(r, s) // the shop's cookies may sign somebody in
	return receipt.New(s, h.ID, !mayBeStranger && f.isSameBrowser(r, s, h))
}

// giveReceipt goes with the first answer to a form, which is a ticket or the shop's reply.
func (f *forms) giveReceipt(r *request.Request, holdID string) {
	s, ok := f.read(r)
	if !ok {
		return
	}
	if queue := f.route.Order.Queue; queue != nil {
		f.receipts.Give(r, receipt.New(s, holdID, true), queue.MaxAge)
	} else {
		f.receipts.Give(r, receipt.New(s, holdID, false), 0)
	}
}
