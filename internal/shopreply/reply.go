// Package shopreply reads the shop's reply to an order or a lookup, as a browser would: decompressed, and converted
// from its charset to UTF-8. It never changes the response, which the buyer may still get. Start with Reply.
package shopreply

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// maxReplySize bounds a reply once it is decompressed.
const maxReplySize = 8 << 20

// Reply is a response of the shop. Each step of decoding is done once, when it is first needed.
type Reply struct {
	response *fasthttp.Response
	limit    int

	decompressed bool
	body         []byte
	err          error

	decoded bool
	text    Text

	parsed, isJSON bool
	json           strict.JSON
}

// New wraps a response. The Reply lives as long as the response does.
func New(response *fasthttp.Response) *Reply { return NewUpTo(response, maxReplySize) }

// NewUpTo is like New, for a body that may be decompressed to at most limit bytes.
func NewUpTo(response *fasthttp.Response, limit int) *Reply {
	return &Reply{response: response, limit: limit}
}

// Status is the HTTP status.
func (r *Reply) Status() int { return r.response.StatusCode() }

// Header returns the first header of that name, or nil.
func (r *Reply) Header(name string) []byte { return r.response.Header.Peek(name) }

// Body returns the body, decompressed.
func (r *Reply) Body() ([]byte, error) {
	if r.decompressed {
		return r.body, r.err
	}
	r.decompressed = true
	if r.response.IsBodyStream() { // reading it would take it from the buyer
		r.err = errors.New("the shop's reply is too large to read")
		return nil, r.err
	}
	header := &r.response.Header
	if r.body, r.err = decompress(r.response.Body(), Codings(header), r.limit); r.err != nil {
		r.err = fmt.Errorf("decompress the shop's %.64q reply, up to %g MiB: %w", header.ContentEncoding(), float64(r.limit)/(1<<20), r.err)
	}
	return r.body, r.err
}

// Text returns the body, decompressed and in UTF-8.
func (r *Reply) Text() (Text, error) {
	body, err := r.Body()
	if err == nil && !r.decoded {
		r.decoded, r.text = true, decodeText(body, string(r.response.Header.ContentType()))
	}
	return r.text, err
}

// TextFor returns the text in which to look for the words, or an error if they could be missed there.
func (r *Reply) TextFor(words string) ([]byte, error) {
	text, err := r.Text()
	if err != nil {
		return nil, err
	}
	return text.Bytes, text.CheckSearchable(words)
}

// ReadID reads an identifier with the json:, header: and body sources. A value that is repeated, fails its pattern or
// is not plain text of at most 255 bytes counts as none.
func (r *Reply) ReadID(source *request.Source) (value []byte, ok bool) {
	return source.IdentifierFrom(r.find)
}

func (r *Reply) find(source *config.Source) []byte {
	switch source.From.Kind {
	case config.FromHeader:
		if values := r.response.Header.PeekAll(source.From.Name); len(values) == 1 {
			return values[0]
		}
	case config.FromJSON:
		return r.jsonValue(strict.NewJSONPath(source.From.Name))
	case config.FromBody:
		// Without a pattern, nothing else would stop an error message from becoming an order's id.
		if text := r.wholeValue(); source.Pattern != nil || r.Status()/100 == 2 && looksLikeID(text) {
			return text
		}
	}
	return nil
}

func (r *Reply) jsonValue(path strict.JSONPath) []byte {
	if !r.parsed {
		text, err := r.Text()
		r.parsed, r.json.Trusted = true, true
		r.isJSON = err == nil && r.json.Parse(text.Bytes)
	}
	if !r.isJSON {
		return nil
	}
	found, _ := r.json.Scalar(strict.Root, path)
	return found.Text
}

// wholeValue is the body without the space around it, and without its quotes if it is one JSON string.
func (r *Reply) wholeValue() []byte {
	text, _ := r.Text() // a body that cannot be read has no value
	value := bytes.TrimSpace(text.Bytes)
	var unquoted string
	if bytes.HasPrefix(value, []byte(`"`)) && !text.Garbled && json.Unmarshal(value, &unquoted) == nil {
		return []byte(unquoted)
	}
	return value
}

// looksLikeID reports whether the text is one word with a digit in it.
func looksLikeID(text []byte) bool {
	return bytes.ContainsAny(text, "0123456789") && !bytes.ContainsAny(text, ` "<>{}[]`)
}
