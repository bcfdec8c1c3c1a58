// Package form handles what a browser sends when its user submits a form.
//
// Submission tells a second submit of a form from a new one. Sealer carries a form across a page of the gateway's own,
// such as a captcha, and restores it afterwards. Start with Read, then keep.go.
package form

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"regexp"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal/reply"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/request/strict"
)

const (
	urlEncoded = "application/x-www-form-urlencoded"
	multipart  = "multipart/form-data"
)

// IsSubmitted reports whether a browser has sent the request from a form or a link, and will show the reply as a page.
func IsSubmitted(ctx *fasthttp.RequestCtx) bool {
	header := &ctx.Request.Header
	if !reply.PrefersHTML(ctx) || len(header.Peek(fasthttp.HeaderXRequestedWith)) > 0 {
		return false
	}
	if bytes.HasPrefix(header.UserAgent(), []byte("Java/")) { // by default it prefers text/html, and posts as a form
		return false
	}
	if mode := header.Peek("Sec-Fetch-Mode"); len(mode) > 0 && string(mode) != "navigate" {
		return false
	}
	kind := header.ContentType()
	return header.IsGet() || header.IsPost() && (strict.HasPrefixFold(kind, urlEncoded) || strict.HasPrefixFold(kind, multipart))
}

// Submission identifies a submitted form and its sender.
type Submission struct {
	// Digest is the same whenever the same values are submitted to the same address.
	Digest string
	// Browser is a digest of the cookies and headers that tell one browser from another.
	Browser string
	// HasCredential means that Browser covers some cookie or an Authorization header.
	HasCredential bool
	// HasSession means that one of those cookies looks like a session's id, so that no other browser looks the same.
	HasSession bool
}

// Read reports false unless the request is a submitted form whose body has arrived whole.
func Read(r *request.Request) (Submission, bool) {
	if !IsSubmitted(r.HTTP) {
		return Submission{}, false
	}
	body, refused := r.Body()
	if refused.IsSet() {
		return Submission{}, false
	}
	s := Submission{Digest: digestOf(&r.HTTP.Request.Header, body)}
	s.readBrowser(r)
	return s, true
}

// digest hashes a list of fields. Each goes in after its length, so no byte can move from one to the next.
type digest struct{ hash hash.Hash }

func newDigest() digest { return digest{sha256.New()} }

func (d digest) add(fields ...[]byte) {
	var length [8]byte
	for _, field := range fields {
		binary.BigEndian.PutUint64(length[:], uint64(len(field)))
		d.hash.Write(length[:])
		d.hash.Write(field)
	}
}

func (d digest) String() string { return hex.EncodeToString(d.hash.Sum(nil)[:16]) }

// digestOf leaves out what differs between two submits of one form: the multipart boundary, and the point at which an
// image button was clicked.
func digestOf(header *fasthttp.RequestHeader, body []byte) string {
	d := newDigest()
	path, query, _ := bytes.Cut(header.RequestURI(), []byte("?"))
	d.add(header.Method(), header.Host(), path)
	d.addFields(query, []byte("&"), clickInQuery)
	d.add(nil)
	if boundary := header.MultipartFormBoundary(); len(boundary) > 0 {
		d.addFields(body, slices.Concat([]byte("--"), boundary), clickInPart)
	} else {
		d.addFields(body, []byte("&"), clickInQuery)
	}
	return d.String()
}

// These match a field with one coordinate of a click. They capture the button's name and the axis.
var (
	clickInQuery = regexp.MustCompile(`^([^=]*\.|)([xy])=\d+$`)
	clickInPart  = regexp.MustCompile(`^\r\nContent-Disposition: form-data; name="([^"]*\.|)([xy])"\r\n\r\n\d+\r\n$`)
)

// maxFields bounds the work for one form. The rest of a longer one counts as one field.
const maxFields = 1000

func (d digest) addFields(text, separator []byte, click *regexp.Regexp) {
	fields := bytes.SplitN(text, separator, min(bytes.Count(text, separator)+1, maxFields))
	for len(fields) > 0 {
		x := click.FindSubmatch(fields[0])
		if x != nil && x[2][0] == 'x' && len(fields) > 1 {
			if y := click.FindSubmatch(fields[1]); y != nil && y[2][0] == 'y' && bytes.Equal(x[1], y[1]) {
				d.add(x[1])
				fields = fields[2:]
				continue
			}
		}
		d.add(fields[0])
		fields = fields[1:]
	}
}

// volatileCookie matches the cookies that may change between the two clicks of a double click: the gateway's own
// markers, and the counters of common analytics scripts.
var volatileCookie = regexp.MustCompile(`^(stockgate_(ready_|probe$|site$)|_ga_|_gat|_gali$|_gcl_|_uet|_clsk$|__utm[bt]|_pk_ses|Hm_lpvt_|CNZZDATA)`)

// A session's cookie needs both the name and the value of one. Many long cookies are the same in every browser, such
// as a balancer's choice of server or a time zone.
var (
	sessionName  = regexp.MustCompile(`(?i)sess|sid$|token|auth|^stockgate_captcha_`)
	sessionValue = regexp.MustCompile(`[\w-]{16}`)
)

func isSession(name, value []byte) bool {
	return bytes.ContainsAny(value, "0123456789") && sessionName.Match(name) && sessionValue.Match(value)
}

func (s *Submission) readBrowser(r *request.Request) {
	header, d := &r.HTTP.Request.Header, newDigest()
	credential := header.Peek(fasthttp.HeaderAuthorization)
	d.add(header.UserAgent(), header.Peek(fasthttp.HeaderAcceptLanguage), credential)
	s.HasCredential = len(credential) > 0
	for name, value := range header.Cookies() {
		if !volatileCookie.Match(name) {
			d.add(name, value)
			s.HasCredential = s.HasCredential || len(value) > 0
			s.HasSession = s.HasSession || isSession(name, value)
		}
	}
	if !s.HasCredential {
		d.add(r.Address().AsSlice())
	}
	s.Browser = d.String()
}
