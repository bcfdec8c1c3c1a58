package refusal

import "net/http"

// Reason is the stable name of a refusal, as clients see it in Stockgate-Reason.
type Reason string

// The reasons. Those that share status 409 are in order of precedence.
const (
	BadRequest          Reason = "bad_request"
	NoBuyer             Reason = "no_buyer"
	TooLarge            Reason = "too_large"
	IdempotencyMismatch Reason = "idempotency_mismatch"
	CaptchaRequired     Reason = "captcha_required"
	Denied              Reason = "denied"
	NoRoute             Reason = "no_route"
	NotInSale           Reason = "not_in_sale"
	InProgress          Reason = "in_progress"
	NotStarted          Reason = "not_started"
	Ended               Reason = "ended"
	Paused              Reason = "paused"
	BuyerLimit          Reason = "buyer_limit"
	SoldOut             Reason = "sold_out"
	NotEnoughStock      Reason = "not_enough_stock"
	RateLimited         Reason = "rate_limited"
	ShopUnreachable     Reason = "shop_unreachable"
	Busy                Reason = "busy"
	Unavailable         Reason = "unavailable"
	OutcomeUnknown      Reason = "outcome_unknown"
)

// Count is how many reasons there are.
const Count = 20

// description is a reason with its status and its usual message.
type description struct {
	reason  Reason
	status  int
	message string
}

// descriptions is the one list of reasons. It is searched in order, so the most frequent come first.
func descriptions() [Count]description {
	return [...]description{
		{SoldOut, http.StatusConflict, "This item is sold out."},
		{RateLimited, http.StatusTooManyRequests, "Too many requests. Please wait a moment."},
		{NotStarted, http.StatusConflict, "The sale has not started yet."},
		{CaptchaRequired, http.StatusForbidden, "Please solve the captcha first."},
		{BuyerLimit, http.StatusConflict, "This order would take you past the limit per buyer."},
		{Denied, http.StatusForbidden, "This request is not allowed."},
		{Ended, http.StatusConflict, "The sale has ended."},
		{Paused, http.StatusConflict, "The sale is paused."},
		{NotEnoughStock, http.StatusConflict, "Fewer units are left than you asked for."},
		{Busy, http.StatusServiceUnavailable, "The shop is busy. Please try again."},
		{Unavailable, http.StatusServiceUnavailable, "Orders cannot be taken right now. Please try again."},
		{InProgress, http.StatusConflict, "Your order is still being placed."},
		{NoBuyer, http.StatusUnauthorized, "Please sign in first."},
		{BadRequest, http.StatusBadRequest, "The request could not be read."},
		{TooLarge, http.StatusRequestEntityTooLarge, "The request is too large."},
		{NoRoute, http.StatusNotFound, "There is nothing at this address."},
		{NotInSale, http.StatusNotFound, "This item is not in the sale."},
		{IdempotencyMismatch, http.StatusUnprocessableEntity, "This idempotency key was used for a different order."},
		{ShopUnreachable, http.StatusBadGateway, "The shop could not be reached. Nothing was sent to it."},
		{OutcomeUnknown, http.StatusGatewayTimeout, "The shop did not answer. If you placed an order, look for it before you try again."},
	}
}

// Reasons lists every reason.
func Reasons() (all [Count]Reason) {
	for i, d := range descriptions() {
		all[i] = d.reason
	}
	return all
}

// Status is the HTTP status of a refusal for this reason.
func (r Reason) Status() int { return r.describe().status }

func (r Reason) describe() description {
	all := descriptions()
	for i := range all {
		if all[i].reason == r {
			return all[i]
		}
	}
	return description{r, http.StatusInternalServerError, "Something went wrong."}
}
