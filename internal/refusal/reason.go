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
	Waiting             Reason = "waiting"
	ShopUnreachable     Reason = "shop_unreachable"
	Busy                Reason = "busy"
	Unavailable         Reason = "unavailable"
	OutcomeUnknown      Reason = "outcome_unknown"
)

// Count is how many reasons there are.
const Count = 21

// Reasons lists every reason. The list is searched in order, so the most frequent come first.
func Reasons() [Count]Reason {
	return [...]Reason{
		SoldOut, Waiting, RateLimited, NotStarted, CaptchaRequired, BuyerLimit, Denied, Ended, Paused, NotEnoughStock, Busy,
		Unavailable, InProgress, NoBuyer, BadRequest, TooLarge, NoRoute, NotInSale, IdempotencyMismatch, ShopUnreachable, OutcomeUnknown,
	}
}

// Status is the HTTP status of a refusal for this reason.
func (r Reason) Status() int { return r.describe().status }

// description is a reason's status and its usual message.
type description struct {
	status  int
	message string
}

// describe is a switch because a table would be copied for every refusal, which takes about 50 ns.
func (r Reason) describe() description {
	switch r {
	case SoldOut:
		return description{http.StatusConflict, "This item is sold out."}
	case Waiting:
		return description{http.StatusTooManyRequests, "Please wait in line for your turn."}
	case RateLimited:
		return description{http.StatusTooManyRequests, "Too many requests. Please wait a moment."}
	case NotStarted:
		return description{http.StatusConflict, "The sale has not started yet."}
	case CaptchaRequired:
		return description{http.StatusForbidden, "Please solve the captcha first."}
	case BuyerLimit:
		return description{http.StatusConflict, "This order would take you past the limit per buyer."}
	case Denied:
		return description{http.StatusForbidden, "This request is not allowed."}
	case Ended:
		return description{http.StatusConflict, "The sale has ended."}
	case Paused:
		return description{http.StatusConflict, "The sale is paused."}
	case NotEnoughStock:
		return description{http.StatusConflict, "Fewer units are left than you asked for."}
	case Busy:
		return description{http.StatusServiceUnavailable, "The shop is busy. Please try again."}
	case Unavailable:
		return description{http.StatusServiceUnavailable, "Orders cannot be taken right now. Please try again."}
	case InProgress:
		return description{http.StatusConflict, "Your order is still being placed."}
	case NoBuyer:
		return description{http.StatusUnauthorized, "Please sign in first."}
	case BadRequest:
		return description{http.StatusBadRequest, "The request could not be read."}
	case TooLarge:
		return description{http.StatusRequestEntityTooLarge, "The request is too large."}
	case NoRoute:
		return description{http.StatusNotFound, "There is nothing at this address."}
	case NotInSale:
		return description{http.StatusNotFound, "This item is not in the sale."}
	case IdempotencyMismatch:
		return description{http.StatusUnprocessableEntity, "This idempotency key was used for a different order."}
	case ShopUnreachable:
		return description{http.StatusBadGateway, "The shop could not be reached. Nothing was sent to it."}
	case OutcomeUnknown:
		return description{http.StatusGatewayTimeout, "The shop did not answer. If you placed an order, look for it before you try again."}
	}
	return description{http.StatusInternalServerError, "Something went wrong."}
}
