package strict

import (
	"bytes"
	"encoding/hex"
	"slices"
	"unicode/utf8"
)

// EqualFold reports whether two ASCII texts are equal, ignoring case.
func EqualFold(word []byte, want string) bool {
	return len(word) == len(want) && (string(word) == want || relateHeaders(word, want) == same)
}

// HasPrefixFold reports whether text starts with word, ignoring ASCII case.
func HasPrefixFold(text []byte, word string) bool {
	return len(text) >= len(word) && EqualFold(text[:len(word)], word)
}

func containsFold(text []byte, word string) bool {
	for i := range text {
		if lowerASCII(text[i]) == word[0] && HasPrefixFold(text[i:], word) {
			return true
		}
	}
	return false
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// TrimBlanks removes spaces, tabs and line breaks from both ends.
func TrimBlanks(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func unquote(text []byte) []byte {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}

func lowerASCII(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c | 0x20
	}
	return c
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}

// byteAt returns 0 outside the text, and so for the -1 of a scan that failed.
func byteAt(text []byte, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// madeOf reports whether text has only letters, digits and the given punctuation.
func madeOf(text []byte, punctuation string) bool {
	for _, c := range text {
		if !isAlphanumeric(c) && bytes.IndexByte([]byte(punctuation), c) < 0 {
			return false
		}
	}
	return true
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

// buffer holds text that was decoded. It only grows until it is emptied, so slices of it stay valid.
type buffer []byte

// emptied returns the buffer for the next request.
func (b buffer) emptied() buffer { return reuse(b, maxKeptBytes) }

// keep takes over grown, which is b with some text appended, and returns that text.
func (b *buffer) keep(grown []byte) []byte {
	start := len(*b)
	*b = grown
	return grown[start:len(grown):len(grown)]
}

// unescape decodes percent-escapes, and turns a plus sign into plus. It reports false for an
// escape that is broken, which it keeps, or that is IIS's %uXXXX, which it decodes.
func (b *buffer) unescape(text []byte, plus byte) (_ []byte, ok bool) {
	if bytes.IndexByte(text, '%') < 0 && bytes.IndexByte(text, '+') < 0 {
		return text, true
	}
	out, ok := []byte(*b), true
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
	return b.keep(out), ok
}

// These bounds stop one large request from keeping its memory in the pool.
const (
	maxKeptBytes   = 16 << 10
	maxKeptEntries = 256
)

func reuse[T any](list []T, limit int) []T {
	if cap(list) > limit {
		return nil
	}
	return list[:0]
}
