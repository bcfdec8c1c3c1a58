package strict

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// uploadWindow is how much of a watched upload is in memory at a time.
const uploadWindow = 32 << 10

var errGuardedField = errors.New("the upload may have a field that a guard matches")

// CanWatchUpload reports whether the body is multipart, and is neither compressed nor in a charset that hides fields.
func (hs *Headers) CanWatchUpload() bool {
	contentType, ok := hs.Get("Content-Type")
	return ok && mediaOf(contentType) == multipartMedia && bytes.IndexByte(contentType, ',') < 0 &&
		readableCharsets(contentType) && len(hs.Codings()) == 0
}

// WatchUpload searches a multipart body while it is read from source. Before a field that allows rejects, or one
// whose name cannot be read, the reader sets stopped and fails.
func WatchUpload(source io.Reader, headers *Headers, allows func(Field) bool, stopped *bool) io.Reader {
	contentType, _ := headers.Get("Content-Type")
	return &watchedUpload{
		allows: allows, stopped: stopped, source: source, boundary: boundaryOf(contentType), window: make([]byte, 0, uploadWindow),
	}
}

// watchedUpload returns only bytes that it has searched, and fails before a watched field. It never stops inside a name
// or a value that it has read, since a shop may act on a body that is cut short.
type watchedUpload struct {
	allows   func(Field) bool
	stopped  *bool
	source   io.Reader
	boundary []byte
	// window[next:searched] is ready to be returned.
	window         []byte
	next, searched int
	err            error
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
		u.err, *u.stopped = errGuardedField, true
		return
	}
	u.searched = whole
}
