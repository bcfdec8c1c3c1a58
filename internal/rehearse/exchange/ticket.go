package exchange

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/stockgate/stockgate/internal/queue/ticket"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// Reason says why the gateway refused the request. It is empty for a reply of the shop.
func (r Reply) Reason() refusal.Reason { return refusal.Reason(r.Header.Get("Stockgate-Reason")) }

var mark = regexp.MustCompile(`[?&]_stockgate=[^&]*$`)

// Unmarked removes the parameter with which a browser sends a kept form, or fetches the reply to a queued one.
func Unmarked(target string) string { return mark.ReplaceAllString(target, "") }

// Ticket is the address to poll if the gateway has queued the order, or empty.
func (r Reply) Ticket() string {
	if to := r.Header.Get("Location"); strings.HasPrefix(to, ticket.Path) {
		return to
	}
	return ""
}

// Polled reads the answer to the poll of a ticket. Once the wait is over it gives the shop's reply, or else the answer
// itself if the gateway has kept none.
func (r Reply) Polled() (_ Reply, isOver bool) {
	var status ticket.Status
	if json.Unmarshal([]byte(r.Body), &status) != nil || status.State == rules.Queued || status.State == rules.Sending || status.Published {
		return r, false
	}
	if status.Reply == nil {
		return r, true
	}
	shop := Reply{Status: status.Reply.Status, Header: http.Header{}}
	for name, value := range status.Reply.Headers {
		shop.Header.Set(name, value)
	}
	if json.Unmarshal(status.Reply.Body, &shop.Body) != nil {
		shop.Body = string(status.Reply.Body)
	}
	return shop, true
}
