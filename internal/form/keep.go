package form

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/keyring"
	"github.com/stockgate/stockgate/internal/page"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/request/strict"
)

const (
	// siteCookie has a random value, and is SameSite=Strict. A kept form opens only with that value, so it works in one
	// browser, and never from another site.
	siteCookie = "stockgate_site"
	// keptField is the one field of the form that carries a kept form.
	keptField = "stockgate_form"

	// These mark the post of a kept form, and a post that was redirected to see whether it comes with siteCookie.
	keptMark, probeMark = "form", "probe"

	// maxKeptHeaders bounds the headers that are kept with a form.
	maxKeptHeaders = 16 << 10
)

// keptHeaders are restored with the body, so that the shop's own checks see where the form came from.
func keptHeaders() []string {
	return []string{fasthttp.HeaderContentType, fasthttp.HeaderOrigin, fasthttp.HeaderReferer, "Sec-Fetch-Site", "Sec-Fetch-User"}
}

// Sealer encrypts a posted form into a page, which later posts it to the same address. Gateways store nothing, so any
// of them can restore it.
type Sealer struct{ keys *keyring.Keys }

// NewSealer follows the ring, and keeps nothing until that is ready.
func NewSealer(ring *keyring.Ring) *Sealer { return &Sealer{ring.For("kept form")} }

// Verdict says what Keep did with a request.
type Verdict int

const (
	// NotKept is for anything but a form that a browser has posted from this site. The response is untouched.
	NotKept Verdict = iota
	// Redirected means that the response is complete. The browser will post the form again, and show where it is from.
	Redirected
	// Kept means that the caller must answer with a page that has the markup.
	Kept
)

// Keep returns a hidden form element with the id "kept". Submitting it within lifetime repeats the request byte for
// byte, with the browser's cookies of that moment. The page needs page.Policy.AnyForm, since the shop may redirect.
func (k *Sealer) Keep(r *request.Request, lifetime time.Duration) (page.Markup, Verdict) {
	header := &r.HTTP.Request.Header
	target := request.LocalPath(string(header.RequestURI()))
	keys, err := k.keys.All()
	if err != nil || target == "" || !header.IsPost() || !IsSubmitted(r.HTTP) {
		return "", NotKept
	}
	site, from := string(header.Cookie(siteCookie)), r.Initiator()
	unproven := from == request.UnknownInitiator && site == ""
	if from == request.OtherOrigin || unproven && r.Form.Mark == probeMark {
		return "", NotKept
	}
	body, refused := r.Body()
	fields := appendKeptHeaders(nil, header)
	if refused.IsSet() || len(fields) > maxKeptHeaders {
		return "", NotKept
	}
	if !isSiteValue(site) {
		site = rand.Text()
	}
	// The cookie has no lifetime of its own, because another page may keep a form for longer.
	r.SetCookie(request.Cookie{Name: siteCookie, Value: site, Strict: true})
	if unproven {
		// A browser sends the cookie after this redirect only if a page of this site has posted the form.
		r.HTTP.SetStatusCode(fasthttp.StatusTemporaryRedirect)
		r.HTTP.Response.Header.Set(fasthttp.HeaderLocation, Marked(target, probeMark))
		r.HTTP.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
		return "", Redirected
	}
	expiry := binary.BigEndian.AppendUint64(nil, uint64(time.Now().Add(lifetime).Unix())) //nolint:gosec // after 1970
	sealed := keys[0].Seal(slices.Concat(expiry, fields, []byte("\r\n"), body), site+" "+target)
	return page.Markup(fmt.Sprintf(`<form id="kept" method="post" action="%s" hidden><input type="hidden" name="%s" value="%s"></form>`,
		page.AppendText(nil, Marked(target, keptMark)), keptField, base64.RawURLEncoding.EncodeToString(sealed))), Kept
}

func isSiteValue(text string) bool {
	return len(text) == len(rand.Text()) && !bytes.ContainsFunc([]byte(text), func(c rune) bool { return c < '2' || c > 'Z' || c > '7' && c < 'A' })
}

func appendKeptHeaders(dst []byte, header *fasthttp.RequestHeader) []byte {
	for _, name := range keptHeaders() {
		if value := header.Peek(name); len(value) > 0 {
			dst = fmt.Appendf(dst, "%s: %s\r\n", name, value)
		}
	}
	return dst
}

// Restore takes the mark off any request, and turns the post of a kept form into the request that was kept. It must
// run before anything else reads the request. Settings are those that the request is read with.
func (k *Sealer) Restore(r *request.Request, settings *request.Settings) refusal.Refusal {
	takeMark(r)
	if r.Form.Mark != keptMark || !r.HTTP.IsPost() || !strict.HasPrefixFold(r.HTTP.Request.Header.ContentType(), urlEncoded) {
		return refusal.None()
	}
	roomy := *settings
	roomy.MaxBodySize = base64.RawURLEncoding.EncodedLen(settings.MaxBodySize + 2*maxKeptHeaders)
	r.SetSettings(&roomy)
	body, refused := r.Body()
	r.SetSettings(settings)
	if refused.IsSet() {
		return r.LostBody()
	}
	text, isKept := bytes.CutPrefix(body, []byte(keptField+"="))
	if !isKept {
		return refusal.None() // a form with no action, on the page that the shop answered with
	}
	keys, err := k.keys.All()
	if err != nil {
		return refusal.Failed(err.Error()).After(time.Second)
	}
	fields, body, ok := open(r, keys, text)
	if !ok || r.Replace(restoredHead(&r.HTTP.Request.Header, fields, len(body)), body) != nil {
		return refusal.New(refusal.BadRequest, "The kept form is too old, or belongs to another browser or site.").As(refusal.StaleForm)
	}
	return refusal.None()
}

func open(r *request.Request, keys []keyring.Key, text []byte) (fields, body []byte, ok bool) {
	header := &r.HTTP.Request.Header
	sealed, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || r.Initiator() == request.OtherOrigin {
		return nil, nil, false
	}
	kept, ok := keyring.Open(keys, sealed, string(header.Cookie(siteCookie))+" "+string(header.RequestURI()))
	if !ok || time.Now().Unix() > int64(binary.BigEndian.Uint64(kept)) { //nolint:gosec // Keep wrote it
		return nil, nil, false
	}
	return bytes.Cut(kept[8:], []byte("\r\n\r\n"))
}

// restoredHead is the request's head, with the kept headers in place of its own.
func restoredHead(header *fasthttp.RequestHeader, fields []byte, length int) []byte {
	head := fmt.Appendf(nil, "POST %s %s\r\n", header.RequestURI(), header.Protocol())
	replaced := append(keptHeaders(), fasthttp.HeaderContentLength, fasthttp.HeaderTransferEncoding)
	for name, value := range header.AllInOrder() {
		if !slices.ContainsFunc(replaced, func(other string) bool { return bytes.EqualFold(name, []byte(other)) }) {
			head = fmt.Appendf(head, "%s: %s\r\n", name, value)
		}
	}
	return fmt.Appendf(head, "%s\r\nContent-Length: %d\r\n\r\n", fields, length)
}
