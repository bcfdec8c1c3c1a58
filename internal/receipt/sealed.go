package receipt

import (
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/form"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/orders"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock/rules"
)

// maxCookies bounds, in bytes, the cookies that are stored with one reply.
const maxCookies = 16 << 10

// Sealed is what a browser needs besides the stored reply. It may hold credentials, so the ledger has it encrypted.
type Sealed struct {
	// Target is the path and query that the order was sent to. It is empty if it is not safe to redirect to.
	Target string
	// Cookies are the values of the reply's Set-Cookie headers. Only the reply to a submitted form has any.
	Cookies []string
}

// Seal adds the order's target and the response's cookies to a reply that is about to be stored, if a browser can use them.
func (k *Issuer) Seal(stored []byte, holdID string, order *fasthttp.RequestCtx) []byte {
	keys, err := k.sealing.All()
	if stored == nil || err != nil {
		return stored
	}
	text, response := request.LocalPath(string(order.Request.Header.RequestURI())), &order.Response
	if form.IsSubmitted(order) {
		for _, cookie := range response.Header.Cookies() {
			if len(text)+len(cookie) < maxCookies {
				text += "\n" + string(cookie)
			}
		}
	} else if !fasthttp.StatusCodeIsRedirect(response.StatusCode()) && !isHTML(response) {
		return stored
	}
	return orders.WithSealed(stored, keys[0].Seal([]byte(text), holdID))
}

func isHTML(response *fasthttp.Response) bool {
	return strings.Contains(strings.ToLower(string(response.Header.ContentType())), "html")
}

// Open returns the zero value if nothing was sealed with the hold's reply, or if its secret is gone.
func (k *Issuer) Open(h *rules.Hold) Sealed {
	keys, _ := k.sealing.All() // with no keys, nothing opens
	text, ok := keyring.Open(keys, orders.SealedOf(h.Reply), h.ID)
	if !ok {
		return Sealed{}
	}
	lines := strings.Split(string(text), "\n")
	return Sealed{Target: lines[0], Cookies: lines[1:]}
}

// Redeem adds the shop's cookies to the response if they are due, and gives a receipt for which they are not. Setting
// them twice could undo what the shop has set since.
func (k *Issuer) Redeem(r *request.Request, receipt Receipt, h *rules.Hold) {
	if receipt.CookiesDue {
		for _, cookie := range k.Open(h).Cookies {
			r.HTTP.Response.Header.Add(fasthttp.HeaderSetCookie, cookie)
		}
	}
	receipt.CookiesDue = false
	k.Give(r, receipt, 0)
}
