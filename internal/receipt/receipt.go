// Package receipt ties an order to the browser that submitted its form, so that this browser and no other can be given
// the shop's cookies later: after a double click, or after a wait in the queue.
//
// A receipt is a signed cookie that names the hold. Start with Issuer.Give; sealed.go stores the shop's cookies.
package receipt

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/form"
	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/request"
)

const (
	// Lifetime is how long after the shop's answer a form can still lead to it.
	Lifetime = 30 * time.Minute

	cookiePrefix = "stockgate_order_"
	// maxReceipts bounds what a browser adds to each of its requests.
	maxReceipts = 8
)

// Receipt says that a browser has submitted a form, and which hold came of it.
type Receipt struct {
	Hold string
	// CookiesDue means that the browser placed the order, and has not had the shop's reply.
	CookiesDue bool
	cookie     string
}

// New returns a receipt that replaces any earlier one for the same form.
func New(s form.Submission, holdID string, cookiesDue bool) Receipt {
	return Receipt{Hold: holdID, CookiesDue: cookiesDue, cookie: cookieFor(s)}
}

func cookieFor(s form.Submission) string { return cookiePrefix + s.Digest[:12] }

// Issuer signs receipts, and encrypts what only their owners may see. It does neither until the ring is ready.
type Issuer struct{ signing, sealing *keyring.Keys }

// NewIssuer follows the ring.
func NewIssuer(ring *keyring.Ring) *Issuer {
	return &Issuer{signing: ring.For("receipt"), sealing: ring.For("stored cookies")}
}

// Tag is a short digest of a form and its browser, by which a browser that has no receipt yet is recognized. It is
// signed, so that nobody can search for cookies that give the same tag. Zero means that there is none.
func (k *Issuer) Tag(s form.Submission) uint32 {
	keys, err := k.signing.All()
	if err != nil {
		return 0
	}
	return max(1, binary.BigEndian.Uint32(keys[0].Sign("tag", s.Digest, s.Browser)))
}

// Give adds the receipt to the response. It lasts for wait, which is how long the shop's answer may take, plus Lifetime.
func (k *Issuer) Give(r *request.Request, receipt Receipt, wait time.Duration) {
	keys, err := k.signing.All()
	if err != nil {
		return
	}
	others := slices.DeleteFunc(k.all(r), func(other Receipt) bool { return other.cookie == receipt.cookie })
	for _, old := range others[:max(0, len(others)-maxReceipts+1)] { // browsers send the oldest first
		r.SetCookie(request.Cookie{Name: old.cookie, Lifetime: -time.Second})
	}
	r.SetCookie(request.Cookie{Name: receipt.cookie, Value: receipt.signed(keys[0]), Lifetime: wait + Lifetime})
}

func (c Receipt) signed(key keyring.Key) string {
	text := c.Hold + ".0."
	if c.CookiesDue {
		text = c.Hold + ".1."
	}
	return text + base64.RawURLEncoding.EncodeToString(key.Sign("receipt", c.cookie, text)[:15])
}

// ForForm finds the request's receipt for the form.
func (k *Issuer) ForForm(r *request.Request, s form.Submission) (Receipt, bool) {
	cookie := cookieFor(s)
	return k.open(cookie, string(r.HTTP.Request.Header.Cookie(cookie)))
}

// ForHold finds the request's receipt for the hold.
func (k *Issuer) ForHold(r *request.Request, holdID string) (Receipt, bool) {
	for _, receipt := range k.all(r) {
		if receipt.Hold == holdID {
			return receipt, true
		}
	}
	return Receipt{}, false
}

func (k *Issuer) all(r *request.Request) (receipts []Receipt) {
	tried := 0
	for name, value := range r.HTTP.Request.Header.Cookies() {
		if !strings.HasPrefix(string(name), cookiePrefix) {
			continue
		}
		if tried++; tried > 2*maxReceipts {
			break
		}
		if receipt, ok := k.open(string(name), string(value)); ok {
			receipts = append(receipts, receipt)
		}
	}
	return receipts
}

func (k *Issuer) open(cookie, value string) (Receipt, bool) {
	hold, rest, ok := strings.Cut(value, ".")
	if !ok {
		return Receipt{}, false
	}
	receipt := Receipt{Hold: hold, CookiesDue: strings.HasPrefix(rest, "1"), cookie: cookie}
	keys, _ := k.signing.All() // with no keys, no receipt is valid
	if !slices.ContainsFunc(keys, func(key keyring.Key) bool { return hmac.Equal([]byte(value), []byte(receipt.signed(key))) }) {
		return Receipt{}, false
	}
	return receipt, true
}
