package shopreply

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"
)

// maxCodings bounds how many codings one reply may list.
const maxCodings = 4

// Codings lists a reply's Content-Encoding in lower case, in the order in which the shop applied it.
func Codings(h *fasthttp.ResponseHeader) []string {
	return strings.FieldsFunc(strings.ToLower(string(h.ContentEncoding())), func(c rune) bool { return c == ',' || c == ' ' || c == '\t' })
}

// decompress undoes the codings. No step may give more than limit bytes.
func decompress(body []byte, codings []string, limit int) (_ []byte, err error) {
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("it lists more than %d codings", maxCodings)
	}
	for _, coding := range slices.Backward(codings) {
		if len(body) == 0 {
			break
		}
		switch coding {
		case "gzip", "x-gzip":
			body, err = gunzip(body, limit)
		case "deflate":
			body, err = inflate(body, limit)
		case "br":
			body, err = fasthttp.AppendUnbrotliBytesWithLimit(nil, body, limit)
		case "zstd":
			body, err = fasthttp.AppendUnzstdBytesWithLimit(nil, body, limit)
		case "identity", "none":
		default:
			// Browsers ignore other names, such as "UTF-8". A body that is not text really is compressed.
			if !strings.HasPrefix(http.DetectContentType(body), "text/") {
				err = fasthttp.ErrContentEncodingUnsupported
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return body, nil
}

// gunzip ignores what follows the compressed data, as browsers do. PHP often prints a line break there.
func gunzip(body []byte, limit int) ([]byte, error) {
	plain, err := fasthttp.AppendGunzipBytesWithLimit(nil, body, limit)
	if err == nil || errors.Is(err, fasthttp.ErrBodyTooLarge) {
		return plain, err
	}
	rest := bytes.NewReader(body)
	first, err := gzip.NewReader(rest)
	if err != nil {
		return nil, err
	}
	first.Multistream(false)
	plain, err = readAtMost(first, limit)
	if err == nil && bytes.HasPrefix(body[len(body)-rest.Len():], []byte("\x1f")) {
		return nil, io.ErrUnexpectedEOF // more compressed data follows, and it is broken
	}
	return plain, err
}

// inflate also reads data without zlib's wrapper, as browsers do. PHP's gzdeflate writes it so.
func inflate(body []byte, limit int) ([]byte, error) {
	plain, err := fasthttp.AppendInflateBytesWithLimit(nil, body, limit)
	if err == nil || errors.Is(err, fasthttp.ErrBodyTooLarge) {
		return plain, err
	}
	return readAtMost(flate.NewReader(bytes.NewReader(body)), limit)
}

func readAtMost(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fasthttp.ErrBodyTooLarge
	}
	return data, err
}
