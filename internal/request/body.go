package request

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// maxCopiedBody is the largest body that is copied to the connection's own buffer.
const maxCopiedBody = 32 << 10

// body is the result of reading the request's body, which is tried only once.
type body struct {
	read    bool
	bytes   []byte
	failure refusal.Reason
	// replay returns the body from its start, after a read that stopped half way.
	replay io.Reader
	// inflated is the decompressed body, or nil if it is not compressed or cannot be decompressed.
	inflated     []byte
	inflateTried bool
	// watches are the fields that a large upload must not have. stopped is set once it may have one.
	watches []watch
	stopped bool
}

// BodyStream returns the body from its first byte, for a request whose body is still a stream.
func (r *Request) BodyStream() io.Reader {
	if r.settings.Streaming != nil {
		r.settings.Streaming(r.HTTP)
	}
	stream := r.body.replay
	if stream == nil {
		stream = r.HTTP.Request.BodyStream()
	}
	if len(r.body.watches) > 0 {
		return strict.WatchUpload(stream, r.parsedHeaders(), r.body.allowsField, &r.body.stopped)
	}
	return stream
}

// stopReadingBody keeps what was read, so that the body can still be forwarded. err is how the last read ended.
func (r *Request) stopReadingBody(read []byte, rest io.Reader, err error) {
	if err != nil {
		rest = endedReader{err}
	}
	r.body.replay = io.MultiReader(bytes.NewReader(read), rest)
	r.scratch = nil // read may use the spare capacity of scratch
	r.HTTP.SetConnectionClose()
}

// endedReader keeps returning the error that ended a stream. fasthttp's own stream would go on into the next request.
type endedReader struct{ err error }

func (e endedReader) Read([]byte) (int, error) { return 0, e.err }

// Body returns the whole body as the client sent it. Afterwards the HTTP request holds the same
// bytes as a plain body with a Content-Length, ready to be forwarded.
func (r *Request) Body() ([]byte, refusal.Refusal) {
	if !r.body.read {
		r.body.read = true
		r.body.failure = r.readBody()
		if r.body.failure == "" {
			r.body.bytes = r.HTTP.Request.Body()
		}
	}
	switch r.body.failure {
	case "":
		return r.body.bytes, refusal.None()
	case refusal.TooLarge:
		return nil, refusal.New(refusal.TooLarge, "")
	case refusal.Busy:
		return nil, refusal.Shed(refusal.GatewayFull)
	default:
		return nil, r.RefuseUpload()
	}
}

func (r *Request) readBody() refusal.Reason {
	request, limit := &r.HTTP.Request, r.settings.MaxBodySize
	stream, length := request.BodyStream(), request.Header.ContentLength()
	switch {
	case length > limit, stream == nil && len(request.Body()) > limit:
		return refusal.TooLarge
	case stream == nil:
		return ""
	}
	var failure refusal.Reason
	admitted := r.Admission.WithoutSlot(func() { failure = r.readBodyStream(stream, length) })
	if !admitted && failure == "" {
		return refusal.Busy
	}
	return failure
}

func (r *Request) readBodyStream(stream io.Reader, length int) refusal.Reason {
	request, limit := &r.HTTP.Request, r.settings.MaxBodySize
	// The buffer grows with what arrives, so a Content-Length alone reserves no memory.
	buffer, start := r.scratch, len(r.scratch)
	for {
		buffer = slices.Grow(buffer, 512)
		n, err := stream.Read(buffer[len(buffer):cap(buffer)])
		buffer = buffer[:len(buffer)+n]
		size := len(buffer) - start
		switch {
		case size > limit:
			r.stopReadingBody(buffer[start:], stream, err)
			return refusal.TooLarge
		case !r.mayKeepBody(size):
			r.stopReadingBody(buffer[start:], stream, err)
			return refusal.Busy
		case err == nil:
			continue
		case !errors.Is(err, io.EOF) || size < length:
			r.stopReadingBody(buffer[start:], stream, err)
			return refusal.BadRequest
		}
		if size > maxCopiedBody {
			request.SetBodyRaw(buffer[start:]) // a copy would stay with the connection after its memory is released
			r.scratch = nil
		} else {
			request.SetBody(buffer[start:])
		}
		if length != size {
			request.Header.SetContentLength(size)
		}
		if cap(buffer) <= maxKeptBuffer {
			r.scratch = buffer[:start]
		}
		return ""
	}
}

func (r *Request) mayKeepBody(size int) bool {
	return r.settings.KeepBody == nil || r.settings.KeepBody(r.HTTP, size)
}

// LostBody refuses a request whose body was cut short, or for which there was no memory.
func (r *Request) LostBody() refusal.Refusal {
	if r.body.failure == "" || r.body.failure == refusal.TooLarge {
		return refusal.None()
	}
	_, refused := r.Body()
	return refused
}

// RefuseUpload is the refusal for a body whose stream ended with an error.
func (r *Request) RefuseUpload() refusal.Refusal {
	if !r.mayKeepBody(0) { // the server ended the stream, to make room
		return refusal.Shed(refusal.GatewayFull)
	}
	if r.body.stopped {
		return refusal.New(refusal.TooLarge, "The upload may have a field that places an order, and is too large to be checked as one.")
	}
	return refusal.New(refusal.BadRequest, "The request's body did not arrive whole.")
}

// watch is a source in a match's `has` that was assumed to be absent from an upload.
type watch struct {
	choice    *choice
	parameter *parameter
}

// watchUpload arranges to search the body for c's field while it is forwarded. It reports false unless the body is a
// multipart upload that is too large to keep in memory.
func (r *Request) watchUpload(c *choice, p *parameter) bool {
	if r.body.failure != refusal.TooLarge || !r.parsedHeaders().CanWatchUpload() {
		return false
	}
	r.body.watches = append(r.body.watches, watch{c, p})
	return true
}

// ForgetWatches cancels the search of the upload, and reports whether one was arranged.
func (r *Request) ForgetWatches() bool {
	had := len(r.body.watches) > 0
	r.body.watches = nil
	return had
}

func (b *body) allowsField(f strict.Field) bool {
	return !slices.ContainsFunc(b.watches, func(w watch) bool {
		return w.parameter.Matches(f.Name) && (f.UnknownValue || w.choice.accepts(f.Value) || w.choice.asksOnlyPresence())
	})
}
