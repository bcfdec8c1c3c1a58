package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/valyala/fasthttp"
)

// maxInterim bounds the 1xx replies that may come before the real one.
const maxInterim = 16

// readHead reads the final reply's status and headers.
func (x *exchange) readHead() error {
	for range maxInterim {
		codings := joinedCodings(peekHead(x.conn.in))
		if err := x.head.Read(x.conn.in); err != nil {
			return headError(err)
		}
		if codings != nil {
			x.head.SetContentEncodingBytes(codings)
		}
		status := x.head.StatusCode()
		switched := status == fasthttp.StatusSwitchingProtocols
		if status < fasthttp.StatusContinue || (switched && !x.upgrade) {
			break
		}
		if status >= fasthttp.StatusOK || switched {
			x.served = status < fasthttp.StatusInternalServerError
			x.body.reset(x.conn.in, &x.head, x.isHead)
			return nil
		}
	}
	return errMalformed
}

// peekHead waits for a reply's head, and returns it without taking it from in.
// It returns nil after an error or for what is not HTTP, and leaves both for the parser to report.
func peekHead(in *bufio.Reader) []byte {
	for wanted := 1; ; wanted = in.Buffered() + 1 {
		if _, err := in.Peek(wanted); err != nil {
			return nil
		}
		data, _ := in.Peek(in.Buffered())
		data = bytes.TrimLeft(data, "\r\n")
		if !strings.HasPrefix("HTTP/", string(data[:min(len(data), len("HTTP/"))])) {
			return nil
		}
		end := 0
		for line := range bytes.Lines(data) {
			if string(line) == "\r\n" || string(line) == "\n" {
				return data[:end]
			}
			end += len(line)
		}
	}
}

// joinedCodings makes one list of several Content-Encoding lines, since fasthttp keeps only the last.
// It returns nil for a head with fewer than two.
func joinedCodings(head []byte) []byte {
	const name = "Content-Encoding:"
	values := make([][]byte, 0, 2)
	for line := range bytes.Lines(head) {
		if len(line) > len(name) && bytes.EqualFold(line[:len(name)], []byte(name)) {
			values = append(values, bytes.TrimSpace(line[len(name):]))
		}
	}
	if len(values) < 2 {
		return nil
	}
	return bytes.Trim(bytes.Join(values, []byte(", ")), ", ")
}

// headError drops the parser's own text, which quotes the reply, cookies and all.
func headError(err error) error {
	_, tooBig := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	_, broken := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, fasthttp.ErrTimeout) || isTimeout(err):
		return errTimeout
	case tooBig:
		return errBigHead
	case broken || errors.Is(err, io.EOF):
		return errConnClosed
	}
	return errMalformed
}
