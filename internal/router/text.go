package router

import (
	"bytes"
	"encoding/hex"
	"slices"
	"unicode"
	"unicode/utf8"
)

// segmentRoom is the stack space for one segment. A longer one goes to the heap.
const segmentRoom = 256

// nextSegment returns the first segment that is not empty, or an empty one at the path's end.
func nextSegment(path []byte) (segment, rest []byte) {
	for len(path) > 0 && path[0] == '/' {
		path = path[1:]
	}
	if end := bytes.IndexByte(path, '/'); end >= 0 {
		return path[:end], path[end:]
	}
	return path, nil
}

// segmentKey is the form under which the spellings of a segment are equal. It may be the
// segment itself, or be built in room.
func segmentKey(room, segment []byte) []byte {
	for _, c := range segment {
		if c == '%' || c >= utf8.RuneSelf || 'A' <= c && c <= 'Z' {
			var decoded [segmentRoom]byte
			return appendFolded(room, appendDecoded(decoded[:0], segment))
		}
	}
	return segment
}

// appendFolded lowers the case by way of upper case, as Java and .NET do: to them ſ is s.
func appendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		c, size := text[0], 1
		switch {
		case 'A' <= c && c <= 'Z':
			dst = append(dst, c+'a'-'A')
		case c < utf8.RuneSelf:
			dst = append(dst, c)
		default:
			var r rune
			if r, size = utf8.DecodeRune(text); size == 1 {
				dst = append(dst, c)
			} else {
				dst = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(r)))
			}
		}
		text = text[size:]
	}
	return dst
}

// appendDecoded undoes one layer of percent-escapes. A broken escape stays as it is.
func appendDecoded(dst, text []byte) []byte { return appendUnescaped(dst, text, false) }

func appendUnescaped(dst, text []byte, keepSlashes bool) []byte {
	for len(text) > 0 {
		r, size := escapeAt(text)
		switch {
		case size == 0 || keepSlashes && (r == '/' || r == '\\'):
			dst, size = append(dst, text[0]), 1
		case size == len("%XX"):
			dst = append(dst, byte(r&0xff))
		default:
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
	return dst
}

// escapeAt reads %XX, or IIS's %uXXXX, from the start of text. The size is 0 if neither is there.
func escapeAt(text []byte) (r rune, size int) {
	if text[0] != '%' || len(text) < 3 {
		return 0, 0
	}
	var b [2]byte
	if len(text) >= 6 && (text[1] == 'u' || text[1] == 'U') {
		if _, err := hex.Decode(b[:], text[2:6]); err == nil {
			return rune(b[0])<<8 | rune(b[1]), 6
		}
	} else if _, err := hex.Decode(b[:], text[1:3]); err == nil {
		return rune(b[0]), 3
	}
	return 0, 0
}

func hasEscape(text []byte) bool {
	for i := range text {
		if _, size := escapeAt(text[i:]); size > 0 {
			return true
		}
	}
	return false
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
