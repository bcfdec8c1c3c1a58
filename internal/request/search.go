package request

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/stockgate/stockgate/internal/refusal"
)

// The reasons why a body cannot even be searched.
const (
	hiddenByCoding  = "The body is compressed, so the gateway cannot tell whether it is an order. Send it uncompressed."
	hiddenByCharset = "The body's charset is not supported, so the gateway cannot tell whether it is an order. Send it in UTF-8."
	hiddenByHeaders = "A part of the multipart body has malformed headers, so the gateway cannot tell whether it is an order."
	tooManyFields   = "The form has too many fields."
)

// search is what is known of a body that decodeBody refuses. No value is taken from such a body,
// but it need not be refused for a field that no shop could find in it.
type search struct {
	done bool
	// hidden says why the body could hold any field, or is empty.
	hidden string
	// json is the body as searchJSON needs it, once that has been asked for.
	json []byte
	// mayBeJSON is set if the body's type or first byte would make a shop try it as JSON.
	mayBeJSON bool
}

// searchBody decodes the body. If that fails, it lists every field that a lenient shop might find, each marked as odd.
func (r *Request) searchBody() refusal.Refusal {
	c := &r.content
	if refused := r.decodeBody(); !refused.IsSet() || c.problem == "" {
		return refused
	}
	if !c.search.done {
		c.form.list, c.isJSON = c.form.list[:0], false
		c.search.done, c.search.hidden = true, r.listFields()
	}
	if c.search.hidden != "" {
		return refusal.New(refusal.BadRequest, c.search.hidden)
	}
	return r.takeRoomForFields()
}

func (r *Request) listFields() (hidden string) {
	texts, refused := r.BodyTexts()
	if refused.IsSet() {
		return hiddenByCoding
	}
	c := &r.content
	contentType, ok := r.header("Content-Type")
	kind, anyKind := mediaOf(contentType), !ok || bytes.IndexByte(contentType, ',') >= 0
	for _, text := range texts {
		c.search.mayBeJSON = c.search.mayBeJSON || anyKind || kind == jsonMedia || startsLikeJSON(text)
		if (anyKind || kind == formMedia || kind == untypedMedia) && !r.addURLEncoded(&c.form, text, true) {
			return tooManyFields
		}
		if anyKind || kind == multipartMedia {
			_, ok := searchParts(text, 0, len(text), boundaryOf(contentType), func(f field) bool {
				c.form.list = append(c.form.list, f)
				return len(c.form.list) <= maxFields
			})
			if len(c.form.list) > maxFields {
				return tooManyFields
			}
			if !ok {
				return hiddenByHeaders
			}
		}
	}
	return r.addTranscoded()
}

// addTranscoded adds the fields as a shop that obeys the charset reads them. PHP does not obey it.
func (r *Request) addTranscoded() (hidden string) {
	form, charset := &r.content.form, ""
	for _, label := range r.charsetLabels() {
		if len(label) == 0 || readableCharset(label) {
			continue
		}
		name := charsetName(label)
		// These can spell ASCII in other bytes.
		disguises := slices.Contains([]string{"", "utf-16be", "utf-16le", "iso-2022-jp", "replacement"}, name)
		if disguises || charset != "" && charset != name {
			return hiddenByCharset
		}
		charset = name
	}
	encoding, err := htmlindex.Get(charset)
	if err != nil {
		return "" // no charset is named
	}
	decoder := encoding.NewDecoder()
	for _, f := range form.list {
		if isASCII(f.name) && isASCII(f.value) {
			continue
		}
		name, nameErr := decoder.Bytes(f.name)
		value, valueErr := decoder.Bytes(f.value)
		if nameErr != nil || valueErr != nil {
			return hiddenByCharset
		}
		f.name, f.value = name, value
		form.list = append(form.list, f)
	}
	return ""
}

// charsetLabels lists every charset that the request names for its body.
func (r *Request) charsetLabels() (labels [][]byte) {
	for _, contentType := range r.headerItems("Content-Type") {
		for parameter := range bytes.SplitSeq(contentType, []byte(";")) {
			if contains(parameter, "charset") {
				_, label, _ := bytes.Cut(parameter, []byte("="))
				labels = append(labels, bytes.Trim(label, "\"' \t"))
			}
		}
	}
	for _, f := range r.content.form.list {
		if string(f.name) == "_charset_" {
			labels = append(labels, f.value)
		}
	}
	return labels
}

// headerItems splits at commas every header that a shop might take for the named one.
func (r *Request) headerItems(name string) (items [][]byte) {
	for _, h := range r.headerFields() {
		if len(h.name) != len(name) || relateHeaders(h.name, name) == unrelated {
			continue
		}
		for item := range bytes.SplitSeq(h.value, []byte(",")) {
			items = append(items, trimBlanks(item))
		}
		if h.odd { // The rest of a folded header is not known, so it counts as an unknown coding or charset.
			items = append(items, []byte("charset=?"))
		}
	}
	return items
}

// charsetName returns the standard name of a charset, or "" for an unknown one.
func charsetName(label []byte) string {
	encoding, err := htmlindex.Get(string(label))
	if err != nil {
		return ""
	}
	name, _ := htmlindex.Name(encoding)
	return name
}

// codings leaves out the values of Content-Encoding that change nothing. Some clients put a charset there.
func (r *Request) codings() [][]byte {
	return slices.DeleteFunc(r.headerItems("Content-Encoding"), func(coding []byte) bool {
		return len(coding) == 0 || is(coding, "identity") || is(coding, "none") || charsetName(coding) != ""
	})
}

// BodyTexts returns the body as it was sent, which is what PHP reads, and also decompressed if it is compressed.
func (r *Request) BodyTexts() ([][]byte, refusal.Refusal) {
	body, refused := r.Body()
	if refused.IsSet() {
		return nil, refused
	}
	codings := r.codings()
	if len(codings) == 0 || len(body) == 0 {
		return [][]byte{body}, refusal.None()
	}
	if !r.body.inflateTried && len(codings) == 1 {
		r.body.inflateTried = true
		if plain, ok := inflate(body, codings[0], r.settings.MaxBodySize); ok && r.takeRoom(len(body)+len(plain)) {
			r.body.inflated = plain
		}
	}
	if r.body.inflated == nil {
		return nil, refusal.New(refusal.BadRequest, hiddenByCoding)
	}
	return [][]byte{body, r.body.inflated}, refusal.None()
}

// inflate gives nothing for a body that is not compressed at all, and fails for one that breaks off or passes the limit.
func inflate(body, coding []byte, limit int) (plain []byte, ok bool) {
	var reader io.Reader
	var err error
	switch {
	case is(coding, "gzip"), is(coding, "x-gzip"):
		if reader, err = gzip.NewReader(bytes.NewReader(body)); err != nil {
			return []byte{}, !bytes.HasPrefix(body, []byte("\x1f\x8b")) // another library may take a header that Go's does not
		}
	case is(coding, "deflate"):
		if reader, err = zlib.NewReader(bytes.NewReader(body)); err != nil {
			reader = flate.NewReader(bytes.NewReader(body))
		}
	default:
		return nil, false
	}
	plain, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	return plain, len(plain) <= limit && (err == nil || len(plain) == 0)
}

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}
