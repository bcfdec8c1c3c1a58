package strict

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"slices"

	"golang.org/x/text/encoding/htmlindex"
)

// The reasons why a body cannot even be searched.
const (
	HiddenByCoding  = "The body is compressed, so the gateway cannot tell whether it is an order. Send it uncompressed."
	hiddenByCharset = "The body's charset is not supported, so the gateway cannot tell whether it is an order. Send it in UTF-8."
	hiddenByHeaders = "A part of the multipart body has malformed headers, so the gateway cannot tell whether it is an order."
	tooManyFields   = "The form has too many fields."
)

// search is what is known about a body that has a Problem. No value is taken from such a body. But if no shop could
// find a guarded field in it, it need not be refused.
type search struct {
	done  bool
	texts [][]byte
	// unsearchable says why the body could hold any field, or is empty.
	unsearchable string
	// json is the body as normalJSON returns it, once SearchJSON has needed it.
	json []byte
	// mayBeJSON is set if the body's type or first byte would make a shop try it as JSON.
	mayBeJSON bool
}

// Search is for a body that has a Problem. It replaces Form with every field that a lenient shop might find, each marked
// as ambiguous. texts has the body as it was sent and also decompressed, or is nil if it cannot be decompressed.
// If the body could hold any field at all, Search returns the reason.
func (b *Body) Search(texts [][]byte, headers *Headers) (unsearchable string) {
	if !b.search.done {
		b.Form.list, b.IsJSON = b.Form.list[:0], false
		b.search.done, b.search.texts = true, texts
		b.search.unsearchable = b.listFields(texts, headers)
	}
	return b.search.unsearchable
}

func (b *Body) listFields(texts [][]byte, headers *Headers) (unsearchable string) {
	if texts == nil {
		return HiddenByCoding
	}
	contentType, ok := headers.Get("Content-Type")
	kind, anyKind := mediaOf(contentType), !ok || bytes.IndexByte(contentType, ',') >= 0
	for _, text := range texts {
		b.search.mayBeJSON = b.search.mayBeJSON || anyKind || kind == jsonMedia || startsLikeJSON(text)
		if (anyKind || kind == formMedia || kind == untypedMedia) && !b.Form.addURLEncoded(text, true) {
			return tooManyFields
		}
		if anyKind || kind == multipartMedia {
			_, ok := searchParts(text, 0, len(text), boundaryOf(contentType), func(f Field) bool {
				b.Form.list = append(b.Form.list, f)
				return len(b.Form.list) <= maxFields
			})
			if len(b.Form.list) > maxFields {
				return tooManyFields
			}
			if !ok {
				return hiddenByHeaders
			}
		}
	}
	return b.addTranscoded(headers)
}

// addTranscoded adds the fields as a shop that obeys the charset reads them. PHP does not obey it.
func (b *Body) addTranscoded(headers *Headers) (unsearchable string) {
	form, charset := &b.Form, ""
	for _, label := range b.charsetLabels(headers) {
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
		if isASCII(f.Name) && isASCII(f.Value) {
			continue
		}
		name, nameErr := decoder.Bytes(f.Name)
		value, valueErr := decoder.Bytes(f.Value)
		if nameErr != nil || valueErr != nil {
			return hiddenByCharset
		}
		f.Name, f.Value = name, value
		form.list = append(form.list, f)
	}
	return ""
}

// charsetLabels lists every charset that the request names for its body.
func (b *Body) charsetLabels(headers *Headers) (labels [][]byte) {
	for _, contentType := range headers.items("Content-Type") {
		for parameter := range bytes.SplitSeq(contentType, []byte(";")) {
			if containsFold(parameter, "charset") {
				_, label, _ := bytes.Cut(parameter, []byte("="))
				labels = append(labels, bytes.Trim(label, "\"' \t"))
			}
		}
	}
	for _, f := range b.Form.list {
		if string(f.Name) == "_charset_" {
			labels = append(labels, f.Value)
		}
	}
	return labels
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

// Inflate decompresses a body. It returns no bytes for one that is not compressed at all, and reports false for one
// that is cut short or is larger than limit.
func Inflate(body, coding []byte, limit int) (plain []byte, ok bool) {
	var reader io.Reader
	var err error
	switch {
	case EqualFold(coding, "gzip"), EqualFold(coding, "x-gzip"):
		if reader, err = gzip.NewReader(bytes.NewReader(body)); err != nil {
			return []byte{}, !bytes.HasPrefix(body, []byte("\x1f\x8b")) // another library may take a header that Go's does not
		}
	case EqualFold(coding, "deflate"):
		if reader, err = zlib.NewReader(bytes.NewReader(body)); err != nil {
			reader = flate.NewReader(bytes.NewReader(body))
		}
	default:
		return nil, false
	}
	plain, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	return plain, len(plain) <= limit && (err == nil || len(plain) == 0)
}
