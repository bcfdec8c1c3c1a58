package strict

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// relation is the result of comparing a key in a request with the name that a source asks for.
type relation uint8

const (
	unrelated relation = iota
	same
	// alike is another spelling that some shop takes for the name, or that overwrites it.
	alike
)

// relate follows the most lenient parsers: encoding/json, Java and ASP.NET ignore case, and PHP
// reads " qty", "qty[]" and "qty\x00x" as qty, and "sku.id" as sku_id.
func relate(key, name []byte) relation {
	if len(key) > 0 && len(name) > 0 && key[0]|0x20 != name[0]|0x20 && isAlphanumeric(key[0]) && isAlphanumeric(name[0]) {
		return unrelated
	}
	if bytes.Equal(key, name) {
		return same
	}
	key, _, _ = bytes.Cut(key, []byte{0})
	keyBase, keyRest := splitBase(key)
	nameBase, nameRest := splitBase(name)
	if equalFolded(keyBase, nameBase) && subscriptsOverlap(keyRest, nameRest) {
		return alike
	}
	// Rack and qs read "[qty]" and "qty]" as qty.
	if bare := bytes.Trim(key, "[]"); bytes.IndexByte(bare, '[') < 0 && equalFolded(bare, name) {
		return alike
	}
	return unrelated
}

// splitBase cuts "items[0][qty]" into "items" and "[0][qty]".
func splitBase(name []byte) (base, subscripts []byte) {
	name = bytes.TrimLeft(name, " ")
	if open := bytes.IndexByte(name, '['); open >= 0 && bytes.IndexByte(name[open:], ']') > 0 {
		return name[:open], name[open:]
	}
	return name, nil
}

// subscriptsOverlap reports whether one chain of subscripts could lead to the other, or into it.
func subscriptsOverlap(a, b []byte) bool {
	for len(a) > 0 && len(b) > 0 {
		if a[0] != '[' && b[0] != '[' {
			return equalFolded(a, b) // items[0].qty, as Spring and ASP.NET write it
		}
		first, restA, closedA := bytes.Cut(a[1:], []byte("]"))
		second, restB, closedB := bytes.Cut(b[1:], []byte("]"))
		if a[0] != b[0] || !closedA || !closedB {
			return true // PHP drops a tail that is no subscript
		}
		// An empty subscript is the next free index, whichever that is.
		first, second = TrimBlanks(first), TrimBlanks(second)
		if len(first) > 0 && len(second) > 0 && !equalFolded(bytes.TrimLeft(first, "+0"), bytes.TrimLeft(second, "+0")) {
			return false
		}
		a, b = restA, restB
	}
	return true
}

func equalFolded(a, b []byte) bool {
	for len(a) > 0 && len(b) > 0 {
		first, sizeA := utf8.DecodeRune(a)
		second, sizeB := utf8.DecodeRune(b)
		if first != second && foldName(first) != foldName(second) {
			return false
		}
		a, b = a[sizeA:], b[sizeB:]
	}
	return len(a) == len(b)
}

func foldName(c rune) rune {
	if c == ' ' || c == '.' || c == '[' {
		return '_'
	}
	return foldCase(c)
}

// foldCase maps all the cases of a letter to one, Java's dotted and dotless i among them.
func foldCase(c rune) rune {
	if c < utf8.RuneSelf {
		return rune(lowerASCII(byte(c)))
	}
	least := c
	for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return unicode.ToLower(unicode.ToUpper(least))
}

// Parameter is the name of one field, as the query, a form and JSON each spell it.
type Parameter struct {
	Path  JSONPath
	names [][]byte
}

// FieldParameter starts from a query or form name, such as order[sku].
func FieldParameter(name string) Parameter {
	p := Parameter{names: [][]byte{[]byte(name)}}
	for _, key := range strings.FieldsFunc(strings.ReplaceAll(name, "[]", "[0]"), func(c rune) bool { return c == '[' || c == ']' }) {
		p.Path = append(p.Path, newJSONStep(key))
	}
	return p
}

// JSONParameter starts from a JSON path, such as order.sku.
func JSONParameter(path string) Parameter {
	p := Parameter{Path: NewJSONPath(path)}
	if len(p.Path) > 0 {
		p.names = [][]byte{[]byte(path)}
	}
	if first, rest, nested := strings.Cut(path, "."); nested && len(p.Path) > 0 {
		p.names = append(p.names, []byte(first+"["+strings.ReplaceAll(rest, ".", "][")+"]"))
	}
	return p
}

// Matches reports whether some shop takes a field of this name for the parameter.
func (p *Parameter) Matches(key []byte) bool {
	return slices.ContainsFunc(p.names, func(name []byte) bool { return relate(key, name) != unrelated })
}
