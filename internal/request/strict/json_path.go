package strict

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A value in a JSON text is named by the index of its node.
const (
	// Root is the whole text.
	Root int32 = 0
	// noNode stands for a value that is not there.
	noNode int32 = -1
)

// Problem says why a path does not lead to one value.
type Problem uint8

// The problems.
const (
	NoProblem Problem = iota
	// Ambiguous means that a key is repeated, or is also given in another spelling.
	Ambiguous
	// WrongShape means that the path meets another kind of value than it expects.
	WrongShape
)

// Value is the text of a field. A field can be present and empty.
type Value struct {
	Text    []byte
	Present bool
}

// JSONPath leads from a value to one inside it. The empty path leads to the value itself.
type JSONPath []jsonStep

type jsonStep struct {
	key []byte
	// index is the key read as an array index, or is negative.
	index int
}

// NewJSONPath parses a path such as order.lines.0.sku.
func NewJSONPath(dotted string) (path JSONPath) {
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
func (d *JSON) kind(n int32) byte { return d.text[d.nodes[n].start] }

// Scalar returns the text of the string, number or boolean at the end of path. Null is an empty one.
func (d *JSON) Scalar(from int32, path JSONPath) (_ Value, problem Problem) {
	n, problem := d.find(from, path)
	if n == noNode {
		return Value{}, problem
	}
	text := d.Raw(n)
	switch text[0] {
	case '{', '[':
		return Value{}, WrongShape
	case 'n':
		text = nil
	case '"':
		text = d.unescape(text[1 : len(text)-1])
	}
	return Value{text, true}, NoProblem
}

// IsObject reports whether the whole text is an object.
func (d *JSON) IsObject() bool { return d.kind(Root) == '{' }

// Array returns the array at the end of path. It reports false if there is none, or if there is a problem.
func (d *JSON) Array(path JSONPath) (array int32, ok bool, problem Problem) {
	array, problem = d.find(Root, path)
	return array, array != noNode && d.kind(array) == '[', problem
}

// Find returns the value at the end of path, of whatever kind. It reports false if there is none, or if there is a problem.
func (d *JSON) Find(from int32, path JSONPath) (n int32, ok bool, problem Problem) {
	n, problem = d.find(from, path)
	return n, n != noNode, problem
}

// Elements yields the values in an array or an object.
func (d *JSON) Elements(array int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for n := array + 1; n < d.nodes[array].next && yield(n); {
			n = d.nodes[n].next
		}
	}
}

// Key returns the name that a value has in its object.
func (d *JSON) Key(n int32) []byte { return d.unescape(d.text[d.nodes[n].keyStart:d.nodes[n].keyEnd]) }

// Raw returns a value as it is written.
func (d *JSON) Raw(n int32) []byte { return d.text[d.nodes[n].start:d.nodes[n].end] }

func (d *JSON) find(n int32, path JSONPath) (_ int32, problem Problem) {
	for i := 0; i < len(path) && n != noNode; i++ {
		switch kind := d.kind(n); {
		case kind == '{':
			n, problem = d.member(n, path[i].key)
		case kind == '[' && path[i].index >= 0:
			n = d.element(n, path[i].index)
		case kind == 'n', kind == '[' && d.nodes[n].next == n+1: // PHP writes an empty object as []
			return noNode, NoProblem
		default:
			return noNode, WrongShape // a lenient shop may unwrap it
		}
	}
	return n, problem
}

func (d *JSON) member(object int32, name []byte) (found int32, problem Problem) {
	found = noNode
	for n := object + 1; n < d.nodes[object].next; n = d.nodes[n].next {
		mark := len(d.unescaped)
		related := relate(d.unescape(d.text[d.nodes[n].keyStart:d.nodes[n].keyEnd]), name)
		d.unescaped = d.unescaped[:mark]
		if related == unrelated || related == alike && d.Trusted {
			continue
		}
		if related == alike || found != noNode && !d.sameScalar(found, n) {
			return noNode, Ambiguous
		}
		found = n
	}
	return found, NoProblem
}

// sameScalar is false for objects and arrays, which some parsers merge when their key is repeated.
func (d *JSON) sameScalar(a, b int32) bool {
	return d.kind(a) != '{' && d.kind(a) != '[' && bytes.Equal(d.Raw(a), d.Raw(b))
}

func (d *JSON) element(array int32, index int) int32 {
	for n := range d.Elements(array) {
		if index == 0 {
			return n
		}
		index--
	}
	return noNode
}

// unescape decodes the inside of a scanned string. Parsers drop, replace or keep half a surrogate
// pair; here it becomes NUL, which cuts a key short and is refused in an identifier.
func (d *JSON) unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	out := []byte(d.unescaped)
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
	return d.unescaped.keep(out)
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
