package request

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/stockgate/stockgate/internal/refusal"
)

// uploadWindow is how much of a watched upload is in memory at a time.
const uploadWindow = 32 << 10

var errGuardedField = errors.New("the upload may have a field that a guard matches")

// watch is a source of a has that was taken to be absent from an upload.
type watch struct {
	choice    *choice
	parameter *parameter
}

// watchUpload reports whether the body is a multipart upload too large to hold, which is then searched for c's field
// while it is forwarded.
func (r *Request) watchUpload(c *choice, p *parameter) bool {
	contentType, ok := r.header("Content-Type")
	if r.body.failure != refusal.TooLarge || !ok || mediaOf(contentType) != multipartMedia || bytes.IndexByte(contentType, ',') >= 0 ||
		!readableCharsets(contentType) || len(r.codings()) > 0 {
		return false
	}
	r.body.watches = append(r.body.watches, watch{c, p})
	return true
}

// ForgetWatches undoes what matching has asked of an upload, and reports whether it had asked anything.
func (r *Request) ForgetWatches() bool {
	had := len(r.body.watches) > 0
	r.body.watches = nil
	return had
}

// RefuseUpload is the refusal for a body whose stream ended with an error.
func (r *Request) RefuseUpload() refusal.Refusal {
	if r.body.stopped {
		return refusal.New(refusal.TooLarge, "The upload may have a field that places an order, and is too large to be checked as one.")
	}
	return refusal.New(refusal.BadRequest, "The request's body did not arrive whole.")
}

// watchedUpload hands on only bytes that it has searched, and fails before a watched field. It never stops inside
// a name or a value that it has read, since a shop may act on a body that broke off.
type watchedUpload struct {
	body     *body
	source   io.Reader
	boundary []byte
	// window[next:searched] is ready to be handed on.
	window         []byte
	next, searched int
	err            error
}

func (r *Request) newWatchedUpload(source io.Reader) io.Reader {
	contentType, _ := r.header("Content-Type")
	return &watchedUpload{body: &r.body, source: source, boundary: boundaryOf(contentType), window: make([]byte, 0, uploadWindow)}
}

func (u *watchedUpload) Read(p []byte) (int, error) {
	for u.next == u.searched {
		if u.err != nil {
			return 0, u.err
		}
		u.fill()
	}
	n := copy(p, u.window[u.next:u.searched])
	u.next += n
	return n, nil
}

func (u *watchedUpload) fill() {
	drop := max(0, u.searched-partLead)
	u.window = slices.Delete(u.window, 0, drop)
	u.next, u.searched = u.next-drop, u.searched-drop
	for len(u.window) < cap(u.window) && u.err == nil {
		var n int
		n, u.err = u.source.Read(u.window[len(u.window):cap(u.window)])
		u.window = u.window[:len(u.window)+n]
	}
	to := len(u.window)
	if u.err == nil {
		to -= partReach
	} else if !errors.Is(u.err, io.EOF) {
		return
	}
	whole, ok := searchParts(u.window, u.searched, to, u.boundary, u.allows)
	if !ok || whole == u.searched && u.err == nil {
		u.err, u.body.stopped = errGuardedField, true
		return
	}
	u.searched = whole
}

func (u *watchedUpload) allows(f field) bool {
	return !slices.ContainsFunc(u.body.watches, func(w watch) bool {
		return w.parameter.goesBy(f.name) && (f.anyValue || w.choice.yields(f.value) || w.choice.asksOnlyPresence())
	})
}
