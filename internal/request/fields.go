package request

import (
	"bytes"
	"encoding/hex"
	"unicode/utf8"
)

const (
	// sureFields is where PHP and Express stop reading unless they are set otherwise, so a shop may miss a later field.
	sureFields = 1000
	maxFields  = 50_000
)

// field is a name with its value, both decoded.
type field struct {
	name, value []byte
	// odd marks a field that parsers disagree on. It matters only if a source asks for it.
	odd bool
	// anyValue marks an odd field whose value is not known.
	anyValue bool
}

// fields are the headers, the query or a form, in the order sent.
type fields struct {
	list   []field
	parsed bool
}

func (f *fields) emptied() fields { return fields{list: reuse(f.list, maxKeptEntries)} }

// find returns the first field that goes by any of the names, or nil, and how often it is repeated. It reports false
// when the values differ, or when one is odd or spelled another way.
func (f *fields) find(names [][]byte) (found *field, repeats int, ok bool) {
	for i := range f.list {
		candidate := &f.list[i]
		for _, name := range names {
			related := relate(candidate.name, name)
			if related == unrelated {
				continue
			}
			if related == alike || candidate.odd || found != nil && !found.isRepeatedBy(candidate) {
				return nil, 0, false
			}
			if found == nil {
				found = candidate
			} else {
				repeats++
			}
			break
		}
	}
	return found, repeats, true
}

// isRepeatedBy is false for a name such as id[], where each field adds to a list.
func (f *field) isRepeatedBy(other *field) bool {
	return bytes.Equal(f.name, other.name) && bytes.Equal(f.value, other.value) && !bytes.Contains(f.name, []byte("[]"))
}

// addURLEncoded parses a query or a form into f. It reports false when there are too many fields.
func (r *Request) addURLEncoded(f *fields, text []byte, odd bool) bool {
	if bytes.Count(text, []byte("&"))+bytes.Count(text, []byte(";")) >= maxFields {
		return false
	}
	count := 0
	for pair := range bytes.SplitSeq(text, []byte("&")) {
		// A semicolon is a separator to some parsers, text to others, and an error to Go's.
		semicolons := bytes.Count(pair, []byte(";"))
		count += 1 + semicolons
		r.addPair(f, pair, odd || semicolons > 0 || count > sureFields)
		if semicolons > 0 {
			for part := range bytes.SplitSeq(pair, []byte(";")) {
				r.addPair(f, part, true)
			}
		}
	}
	return true
}

func (r *Request) addPair(f *fields, pair []byte, odd bool) {
	if len(pair) == 0 {
		return
	}
	name, value, _ := bytes.Cut(pair, []byte("="))
	name, nameOK := r.unescape(name, ' ')
	value, valueOK := r.unescape(value, ' ')
	f.list = append(f.list, field{name: name, value: value, odd: odd || !nameOK || !valueOK})
}

// unescape decodes percent-escapes, and turns a plus sign into plus. It reports false for an
// escape that is broken, which it keeps, or that is IIS's %uXXXX, which it decodes.
func (r *Request) unescape(text []byte, plus byte) (_ []byte, ok bool) {
	if bytes.IndexByte(text, '%') < 0 && bytes.IndexByte(text, '+') < 0 {
		return text, true
	}
	out, ok := r.scratch, true
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '+' {
			c = plus
		} else if c == '%' {
			if code, valid := hexValue(text[i+1:], 2); valid {
				out, i = append(out, byte(code)), i+2
				continue
			}
			ok = false
			if i+1 < len(text) && text[i+1]|0x20 == 'u' {
				if code, valid := hexValue(text[i+2:], 4); valid {
					out, i = utf8.AppendRune(out, code), i+5
					continue
				}
			}
		}
		out = append(out, c)
	}
	return r.keep(out), ok
}

// hexValue reads the two or four hex digits that text starts with.
func hexValue(text []byte, digits int) (value rune, ok bool) {
	if len(text) < digits {
		return 0, false
	}
	var decoded [2]byte
	n, err := hex.Decode(decoded[:], text[:digits])
	for _, b := range decoded[:n] {
		value = value<<8 | rune(b)
	}
	return value, err == nil
}
