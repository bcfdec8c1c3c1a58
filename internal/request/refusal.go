package request

import (
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/metrics"
)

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

// Refusal is the gateway's own answer to a request that it does not forward.
type Refusal struct {
	Reason Reason
	// Message is for the buyer to read. It is plain text, escaped when it is written.
	Message string
	// RetryAfter is zero where waiting does not help. With Busy it is the least wait, to which jitter is added.
	RetryAfter time.Duration
	// CaptchaURL is where to earn a token, with captcha_required. It is already percent-escaped.
	CaptchaURL string
	// Location is the ticket of the queued order that is in_progress.
	Location string
	// Overload is set if the request was shed.
	Overload metrics.Overload
	// Foreign marks a message that an embedding program wrote, which may quote the request.
	Foreign bool
}

// Refuse returns a refusal that is stored inside r, and that the next call overwrites. An empty
// message stands for the reason's own.
func (r *Request) Refuse(reason Reason, message string) *Refusal {
	if message == "" {
		_, message = reason.describe()
	}
	r.refusal = Refusal{Reason: reason, Message: message}
	return &r.refusal
}

// Cause is what the log may say of a refusal beyond its reason, or "". The gateway's own messages never quote a request.
func (f *Refusal) Cause() string {
	if _, usual := f.Reason.describe(); f.Foreign || f.Message == usual {
		return ""
	}
	return f.Message
}

func (f *Refusal) text() string {
	if f.Message != "" {
		return f.Message
	}
	_, message := f.Reason.describe()
	return message
}

// Status is the HTTP status of a refusal for this reason.
func (r Reason) Status() int {
	status, _ := r.describe()
	return status
}

func (r Reason) describe() (status int, message string) {
	switch r {
	case BadRequest:
		return fasthttp.StatusBadRequest, "The request could not be read."
	case NoBuyer:
		return fasthttp.StatusUnauthorized, "Please sign in first."
	case TooLarge:
		return fasthttp.StatusRequestEntityTooLarge, "The request is too large."
	case IdempotencyMismatch:
		return fasthttp.StatusUnprocessableEntity, "This idempotency key was used for a different order."
	case CaptchaRequired:
		return fasthttp.StatusForbidden, "Please solve the captcha first."
	case Denied:
		return fasthttp.StatusForbidden, "This request is not allowed."
	case NoRoute:
		return fasthttp.StatusNotFound, "There is nothing at this address."
	case NotInSale:
		return fasthttp.StatusNotFound, "This item is not in the sale."
	case InProgress:
		return fasthttp.StatusConflict, "Your order is still being placed."
	case NotStarted:
		return fasthttp.StatusConflict, "The sale has not started yet."
	case Ended:
		return fasthttp.StatusConflict, "The sale has ended."
	case Paused:
		return fasthttp.StatusConflict, "The sale is paused."
	case BuyerLimit:
		return fasthttp.StatusConflict, "This order would take you past the limit per buyer."
	case SoldOut:
		return fasthttp.StatusConflict, "This item is sold out."
	case NotEnoughStock:
		return fasthttp.StatusConflict, "Fewer units are left than you asked for."
	case RateLimited:
		return fasthttp.StatusTooManyRequests, "Too many requests. Please wait a moment."
	case ShopUnreachable:
		return fasthttp.StatusBadGateway, "The shop could not be reached. Nothing was sent to it."
	case Busy:
		return fasthttp.StatusServiceUnavailable, "The shop is busy. Please try again."
	case Unavailable:
		return fasthttp.StatusServiceUnavailable, "Orders cannot be taken right now. Please try again."
	case OutcomeUnknown:
		return fasthttp.StatusGatewayTimeout, "The shop did not answer. If you placed an order, look for it before you try again."
	}
	return fasthttp.StatusInternalServerError, "Something went wrong."
}
