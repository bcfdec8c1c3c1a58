package request

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// body remembers the one attempt to read the request's body.
type body struct {
	read    bool
	bytes   []byte
	failure refusal.Reason
	// unsent gives the body from its start, after a reading that failed half way.
	unsent io.Reader
	// inflated is a compressed body's plain text, or nil if it could not be had.
	inflated     []byte
	inflateTried bool
	// watches are the fields that a large upload must not have. stopped is set once it may have one.
	watches []watch
	stopped bool
}

// BodyStream is the body from its first byte, for a request that holds it as a stream.
func (r *Request) BodyStream() io.Reader {
	if r.settings.Streaming != nil {
		r.settings.Streaming(r.HTTP)
	}
	stream := r.body.unsent
	if stream == nil {
		stream = r.HTTP.Request.BodyStream()
	}
	if len(r.body.watches) > 0 {
		return strict.WatchUpload(stream, r.parsedHeaders(), r.body.allowsField, &r.body.stopped)
	}
	return stream
}

// giveUpBody keeps what was read, so that the body can still be forwarded. err is how the last read ended.
func (r *Request) giveUpBody(read []byte, rest io.Reader, err error) {
	if err != nil {
		rest = endedReader{err}
	}
	r.body.unsent = io.MultiReader(bytes.NewReader(read), rest)
	r.scratch = nil // read may lie in its spare room
	r.HTTP.SetConnectionClose()
}

// endedReader repeats a stream's end. fasthttp's own would read on into the next request.
type endedReader struct{ err error }

func (e endedReader) Read([]byte) (int, error) { return 0, e.err }

// Body returns the whole body as the client sent it. Afterwards the HTTP request holds the same
// bytes as a plain body with a Content-Length, ready to be forwarded.
func (r *Request) Body() ([]byte, refusal.Refusal) {
	if !r.body.read {
		r.body.read = true
		if r.body.failure = r.readBody(); r.body.failure == "" {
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
	admitted := r.Admission.WithoutSlot(func() { failure = r.gatherBody(stream, length) })
	if !admitted && failure == "" {
		return refusal.Busy
	}
	return failure
}

func (r *Request) gatherBody(stream io.Reader, length int) refusal.Reason {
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
			r.giveUpBody(buffer[start:], stream, err)
			return refusal.TooLarge
		case !r.Admission.reserveMemory(size, r.settings):
			r.giveUpBody(buffer[start:], stream, err)
			return refusal.Busy
		case err == nil:
			continue
		case !errors.Is(err, io.EOF) || size < length:
			r.giveUpBody(buffer[start:], stream, err)
			return refusal.BadRequest
		}
		if size > freeBody {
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
