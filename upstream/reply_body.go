package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/valyala/fasthttp"
)

// The lengths that fasthttp reports for a body without Content-Length.
const (
	chunked    = -1
	untilClose = -2
)

const maxTrailers = 100

// body reads a reply's body off its connection (RFC 9112, section 6.3). It returns io.EOF only
// for a whole body and, unlike the library decoders, can go on after a read has timed out.
type body struct {
	in     *bufio.Reader
	length int // or chunked, or untilClose
	left   int // of the body, or of the current chunk
	done   bool

	afterChunk bool // the line break that ends a chunk comes next
	trailers   int  // above zero once the last chunk has come
}

func (b *body) reset(in *bufio.Reader, head *fasthttp.ResponseHeader, isHead bool) {
	length, status := head.ContentLength(), head.StatusCode()
	if isHead || status < fasthttp.StatusOK || status == fasthttp.StatusNoContent || status == fasthttp.StatusNotModified {
		length = 0
	}
	*b = body{in: in, length: length, left: max(0, length), done: length == 0}
}

// arrived reports whether all that is left of the body is known to be in the buffer.
func (b *body) arrived() bool { return b.length >= 0 && b.left <= b.in.Buffered() }

func (b *body) Read(p []byte) (int, error) {
	for b.length == chunked && b.left == 0 && !b.done {
		if err := b.readFraming(); err != nil {
			return 0, err
		}
	}
	if b.done {
		return 0, io.EOF
	}
	if b.length == untilClose {
		n, err := b.in.Read(p)
		b.done = errors.Is(err, io.EOF)
		return n, err
	}
	n, err := b.in.Read(p[:min(len(p), b.left)])
	b.left -= n
	if b.left == 0 {
		b.done = b.length != chunked
		return n, nil
	}
	return n, cutShort(err)
}

// readFraming reads one line: a chunk's size, its end, or a trailer, which is dropped.
func (b *body) readFraming() error {
	line, err := b.readLine()
	switch {
	case err != nil:
		return err
	case b.trailers > 0:
		b.done = len(line) == 0
		b.trailers++
		if b.trailers > maxTrailers && !b.done {
			return errMalformed
		}
	case b.afterChunk:
		if len(line) > 0 {
			return errMalformed
		}
		b.afterChunk = false
	default:
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, strconv.IntSize-1)
		if err != nil {
			return errMalformed
		}
		b.left, b.afterChunk = int(size), true
		if size == 0 {
			b.trailers = 1
		}
	}
	return nil
}

// readLine consumes nothing unless the whole line has come.
func (b *body) readLine() ([]byte, error) {
	for {
		buffered, _ := b.in.Peek(b.in.Buffered())
		if end := bytes.IndexByte(buffered, '\n'); end >= 0 {
			_, _ = b.in.Discard(end + 1)
			return bytes.TrimSuffix(buffered[:end], []byte("\r")), nil
		}
		if _, err := b.in.Peek(len(buffered) + 1); err != nil {
			return nil, cutShort(err)
		}
	}
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// readBody reads the reply's body into out until it ends or more than limit bytes have come.
// After a timeout, the rest can still be read.
func (x *exchange) readBody(limit int) error {
	x.out = x.out[:0]
	for !x.body.done && len(x.out) <= limit {
		if len(x.out) == cap(x.out) {
			x.out = append(x.out, 0)[:len(x.out)]
		}
		n, err := x.body.Read(x.out[len(x.out):cap(x.out)])
		x.out = x.out[:len(x.out)+n]
		if err != nil && !x.body.done {
			return err
		}
	}
	return nil
}
