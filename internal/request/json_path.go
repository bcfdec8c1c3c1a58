package request

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// noNode stands for a value that is not there.
const noNode int32 = -1

// jsonPath leads from a value to one inside it. The empty path stays where it is.
type jsonPath []jsonStep

type jsonStep struct {
	key []byte
	// index is the key as a place in an array, or negative.
	index int
}

func newJSONPath(dotted string) (path jsonPath) {
	for _, key := range strings.FieldsFunc(dotted, func(c rune) bool { return c == '.' }) {
		path = append(path, newJSONStep(key))
	}
	return path
}

func newJSONStep(key string) jsonStep {
	index, err := strconv.Atoi(key)
	if err != nil {
		index = -1
	}
	return jsonStep{[]byte(key), index}
}

// kind is the first byte of a value.
func (d *document) kind(n int32) byte { return d.text[d.nodes[n].start] }

// scalar returns the text of the string, number or boolean at the end of path. Null is an empty one.
func (d *document) scalar(from int32, path jsonPath) (_ sighting, problem string) {
	n, problem := d.find(from, path)
	if n == noNode {
		return sighting{}, problem
	}
	text := d.text[d.nodes[n].start:d.nodes[n].end]
	switch text[0] {
	case '{', '[':
		return sighting{}, misshapen
	case 'n':
		text = nil
	case '"':
		text = d.unescape(text[1 : len(text)-1])
	}
	return sighting{text, true}, ""
}

func (d *document) find(n int32, path jsonPath) (_ int32, problem string) {
	for i := 0; i < len(path) && n != noNode; i++ {
		switch kind := d.kind(n); {
		case kind == '{':
			n, problem = d.member(n, path[i].key)
		case kind == '[' && path[i].index >= 0:
			n = d.element(n, path[i].index)
		case kind == 'n', kind == '[' && d.nodes[n].next == n+1: // PHP writes an empty object as []
			return noNode, ""
		default:
			return noNode, misshapen // a lenient shop may unwrap it
		}
	}
	return n, problem
}

func (d *document) member(object int32, name []byte) (found int32, problem string) {
	found = noNode
	for n := object + 1; n < d.nodes[object].next; n = d.nodes[n].next {
		mark := len(d.unescaped)
		related := relate(d.unescape(d.text[d.nodes[n].keyStart:d.nodes[n].keyEnd]), name)
		d.unescaped = d.unescaped[:mark]
		if related == unrelated || related == alike && d.trusted {
			continue
		}
		if related == alike || found != noNode && !d.sameScalar(found, n) {
			return noNode, ambiguous
		}
		found = n
	}
	return found, ""
}

// sameScalar is false for objects and arrays, which some parsers merge when their key is repeated.
func (d *document) sameScalar(a, b int32) bool {
	first, second := d.nodes[a], d.nodes[b]
	return d.kind(a) != '{' && d.kind(a) != '[' && bytes.Equal(d.text[first.start:first.end], d.text[second.start:second.end])
}

func (d *document) element(array int32, index int) int32 {
	for n := array + 1; n < d.nodes[array].next; n = d.nodes[n].next {
		if index == 0 {
			return n
		}
		index--
	}
	return noNode
}

// unescape decodes the inside of a scanned string. Parsers drop, replace or keep half a surrogate
// pair; here it becomes NUL, which cuts a key short and is refused in an identifier.
func (d *document) unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	out := d.unescaped
	start := len(out)
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] != '\\':
			out = append(out, text[i])
		case text[i+1] != 'u':
			i++
			out = append(out, escaped(text[i]))
		default:
			c, size := unicodeEscape(text[i:])
			out, i = utf8.AppendRune(out, c), i+size-1
		}
	}
	d.unescaped = out
	return out[start:len(out):len(out)]
}

func unicodeEscape(text []byte) (c rune, size int) {
	const one = len(`\u0000`)
	c, _ = hexValue(text[2:], 4)
	if !utf16.IsSurrogate(c) {
		return c, one
	}
	if rest, ok := bytes.CutPrefix(text[one:], []byte(`\u`)); ok {
		low, _ := hexValue(rest, 4)
		if c = utf16.DecodeRune(c, low); c != utf8.RuneError {
			return c, 2 * one
		}
	}
	return 0, one
}
