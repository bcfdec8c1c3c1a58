package strict

import (
	"bytes"
	"unicode/utf8"
)

// MayHideJSON reports whether the body is not valid JSON, and a shop might read it as JSON all the same. anyType is
// true for a shop that ignores the Content-Type.
func (b *Body) MayHideJSON(anyType bool) bool {
	if b.IsJSON || b.IsEmpty() {
		return false
	}
	return b.search.mayBeJSON || anyType && (b.Problem != "" || !b.IsPlainForm())
}

// SearchJSON gives visit every value that a lenient parser might find for p in a body that is not valid JSON.
// Such parsers take comments, bare keys and UTF-16, so it looks for the path's first key at any depth.
func (b *Body) SearchJSON(p *Parameter, visit func(Field)) {
	s := &b.search
	if s.json == nil {
		texts := s.texts
		if !s.done { // The body had no Problem, so it is not compressed.
			texts = [][]byte{b.raw}
		}
		s.json = normalJSON(bytes.Join(texts, []byte("\n")))
	}
	if len(p.Path) == 0 || p.Path[0].index >= 0 || !isASCII(p.Path[0].key) { // there is no key to look for
		if bytes.ContainsAny(s.json, "{[") {
			visit(Field{ambiguous: true, UnknownValue: true})
		}
		return
	}
	key := string(bytes.ToLower(p.Path[0].key))
	_, text, _ := bytes.Cut(s.json, []byte("{"))
	found := 0
	for i, c := range text {
		if lowerASCII(c) != key[0] && isAlphanumeric(key[0]) || isWordByte(byteAt(text, i-1)) || !HasPrefixFold(text[i:], key) {
			continue
		}
		after := text[i+len(key):]
		if len(after) > 0 && (after[0] == '"' || after[0] == '\'') {
			after = after[1:]
		}
		after = after[skipBlanks(after, 0):]
		if len(after) == 0 || bytes.IndexByte([]byte(":=/#\x00"), after[0]) < 0 {
			continue
		}
		quoted, opened := bytes.CutPrefix(after[skipBlanks(after, 1):], []byte(`"`))
		value, _, closed := bytes.Cut(quoted[:min(len(quoted), maxSearchedValue)], []byte(`"`))
		known := after[0] == ':' && opened && closed && len(p.Path) == 1 && isPlainValue(value)
		found++
		visit(Field{Value: value, ambiguous: true, UnknownValue: !known || found > UsualFieldLimit})
		if found > UsualFieldLimit {
			return
		}
	}
}

func isWordByte(c byte) bool { return isAlphanumeric(c) || c == '_' }

// normalJSON undoes the ways to disguise a key: escapes, the zero bytes of UTF-16, and letters that fold to ASCII.
// An escaped quote stays a backslash, so that it does not end a value.
func normalJSON(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte{0}, nil)
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		c, size := utf8.DecodeRune(text)
		if c == '\\' {
			c, size = looseEscape(text)
		}
		if c >= utf8.RuneSelf {
			c = min(foldCase(c), utf8.RuneSelf)
		}
		out, text = append(out, byte(c)), text[size:] //nolint:gosec // c is at most 0x80
	}
	return out
}

func looseEscape(text []byte) (c rune, size int) {
	digits := 0
	switch byteAt(text, 1) {
	case 'u':
		digits = 4
	case 'x':
		digits = 2
	case '/':
		return '/', 2
	default:
		return '\\', 1
	}
	if c, ok := hexValue(text[2:], digits); ok && c != '"' {
		return c, 2 + digits
	}
	return '\\', 1
}
