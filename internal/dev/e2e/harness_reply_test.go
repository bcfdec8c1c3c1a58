package e2e

import (
	"fmt"
	"net/http"
	"testing"
)

// Outcomes that are not a refusal's reason.
const (
	won      = "won"
	replayed = "replayed"
	noReply  = "no reply"
)

// reply is what a call got. Its checks end the test when they fail, and can be chained.
type reply struct {
	t      *testing.T
	call   call
	status int
	header http.Header
	body   string
	closes bool
	err    error
}

// outcome is won, replayed, noReply, a refusal's reason, or the status of any other reply of the shop's.
func (r reply) outcome() string {
	switch {
	case r.err != nil:
		return noReply
	case r.header.Get("Stockgate-Reason") != "":
		return r.header.Get("Stockgate-Reason")
	case r.header.Get("Stockgate-Replayed") == "true":
		return replayed
	case r.status == http.StatusCreated:
		return won
	}
	return fmt.Sprint(r.status)
}

func (r reply) expect(ok bool, want string) reply {
	r.t.Helper()
	if !ok {
		r.t.Fatalf("want %s\nsent %.400q\ngot  %s: %d %.400s %.400q (error: %v)",
			want, r.call, r.outcome(), r.status, fmt.Sprint(r.header), r.body, r.err)
	}
	return r
}

// wins checks for the shop's own yes.
func (r reply) wins() reply {
	r.t.Helper()
	return r.expect(r.outcome() == won, "the shop's yes")
}

// passes is wins for a request that is no order.
func (r reply) passes() reply {
	r.t.Helper()
	return r.wins()
}

func (r reply) hasStatus(status int) reply {
	r.t.Helper()
	return r.expect(r.err == nil && r.status == status, fmt.Sprint("status ", status))
}

// replays checks for a copy of an earlier reply, less its cookies.
func (r reply) replays(first reply) {
	r.t.Helper()
	same := r.status == first.status && r.body == first.body && r.header.Get("Content-Type") == first.header.Get("Content-Type")
	r.expect(r.outcome() == replayed && same, "a replay of "+first.body)
	r.expect(r.header.Get("Set-Cookie") == "", "no Set-Cookie in a replay")
}

func (r reply) isRefused(reason string) reply {
	r.t.Helper()
	r.expect(r.outcome() == reason, "the refusal "+reason)
	r.expect(r.header.Get("Cache-Control") == "no-store", "Cache-Control: no-store")
	return r.hasStatus(map[string]int{
		"bad_request": 400, "no_buyer": 401, "too_large": 413, "idempotency_mismatch": 422,
		"captcha_required": 403, "denied": 403, "no_route": 404, "not_in_sale": 404,
		"in_progress": 409, "not_started": 409, "ended": 409, "paused": 409,
		"buyer_limit": 409, "sold_out": 409, "not_enough_stock": 409, "rate_limited": 429,
		"shop_unreachable": 502, "busy": 503, "unavailable": 503, "outcome_unknown": 504,
	}[reason])
}
