package request

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request/strict"
)

// maxReplySize bounds a reply once it is decompressed.
const maxReplySize = 8 << 20

// Reply is the shop's answer to an order, read without changing what the buyer will get.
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

// NewReply wraps a response. The Reply lives as long as the response does.
func NewReply(response *fasthttp.Response) *Reply { return NewReplyUpTo(response, maxReplySize) }

// NewReplyUpTo is NewReply for a body that may be decompressed to at most limit bytes.
func NewReplyUpTo(response *fasthttp.Response, limit int) *Reply {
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
	return text.Bytes, text.CanSpell(words)
}

// ReadReply reads the json:, header: and body sources from the shop's reply. A value that is repeated,
// fails its pattern or is not plain text of at most 255 bytes counts as none.
func (s *Source) ReadReply(reply *Reply) (value []byte, ok bool) {
	if s == nil {
		return nil, false
	}
	for i := range s.choices {
		c := &s.choices[i]
		var found []byte
		switch origin := c.origin.(type) {
		case *headerOrigin:
			if values := reply.response.Header.PeekAll(origin.name); len(values) == 1 {
				found = values[0]
			}
		case *jsonOrigin:
			found = reply.jsonValue(origin.Path)
		case replyBodyOrigin:
			// Without a pattern, nothing else would stop an error message from becoming an order's id.
			if text := reply.wholeValue(); c.Pattern != nil || reply.Status()/100 == 2 && looksLikeID(text) {
				found = text
			}
		}
		if value, _ = c.clean(found); len(value) > 0 && isIdentifier(value) {
			return value, true
		}
	}
	return nil, false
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

// NewReplySource is NewSource for a value that may be the whole body of the shop's reply.
func NewReplySource(sources config.Sources) *Source {
	if !slices.ContainsFunc(sources, func(s config.Source) bool { return s.From.Kind == config.FromBody }) {
		return NewSource(sources)
	}
	s := &Source{}
	for _, source := range sources {
		if source.From.Kind != config.FromBody {
			s.choices = append(s.choices, NewSource(config.Sources{source}).choices...)
			continue
		}
		c := choice{Source: source, origin: replyBodyOrigin{}}
		if source.Default != nil {
			c.fallback = []byte(*source.Default)
		}
		s.choices = append(s.choices, c)
	}
	return s
}

// replyBodyOrigin is the whole body of the shop's reply, so a request has no value for it.
type replyBodyOrigin struct{}

func (replyBodyOrigin) read(*Request) (reading, refusal.Refusal) { return reading{}, refusal.None() }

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
