package strict

import (
	"bytes"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Lookalike appends a normal form of sku. Spellings that a shop or its database may treat as one item get the same
// form: other case, accents and widths, padding, and one number written as 01001, +1001, 1001.0, 1.001e3, 1_001 or 0x3e9.
func Lookalike(dst, sku []byte) []byte {
	start := len(dst)
	dst = appendFolded(dst, sku)
	text := dst[start:]
	if digits, ok := bytes.CutPrefix(text, []byte("0x")); ok {
		if n, err := strconv.ParseUint(string(digits), 16, 64); err == nil {
			return strconv.AppendUint(dst[:start], n, 10)
		}
	}
	if digits := bytes.TrimPrefix(text, []byte("+")); isDigit(byteAt(digits, 0)) && len(bytes.Trim(digits, "0123456789_")) == 0 {
		return appendDigits(dst[:start], digits)
	}
	if len(text) > 0 && numberLength(text) == len(text) {
		if n, err := strconv.ParseFloat(string(text), 64); err == nil {
			return strconv.AppendFloat(dst[:start], n, 'f', -1, 64)
		}
	}
	return dst
}

// LeadingInteger appends the whole number that sku starts with, in Lookalike's form, or nothing if
// there is none. PHP and MySQL cast both 1001abc and 1001.5 to 1001. Lookalike cannot do the same,
// or 1001-red would look like 1001-blue.
func LeadingInteger(dst, sku []byte) []byte {
	start := len(dst)
	dst = appendFolded(dst, sku)
	number := bytes.TrimPrefix(dst[start:start+numberLength(dst[start:])], []byte("+"))
	if len(number) > 0 && scanDigits(number, 0) == len(number) {
		return appendDigits(dst[:start], number)
	}
	if len(number) > 0 {
		if n, err := strconv.ParseFloat(string(number), 64); err == nil {
			return strconv.AppendFloat(dst[:start], math.Trunc(n), 'f', -1, 64)
		}
	}
	return dst[:start]
}

// appendFolded drops what a database's collation ignores, and the padding.
func appendFolded(dst, sku []byte) []byte {
	start := len(dst)
	if bytes.ContainsFunc(sku, func(c rune) bool { return c >= utf8.RuneSelf }) {
		sku = norm.NFKD.Bytes(sku)
	}
	for len(sku) > 0 {
		c, size := utf8.DecodeRune(sku)
		sku = sku[size:]
		switch {
		case c < utf8.RuneSelf:
			dst = append(dst, lowerASCII(byte(c)))
		case unicode.In(c, unicode.Mn, unicode.Cf):
		case unicode.IsDigit(c):
			dst = append(dst, asciiDigit(c))
		case foldCase(c) == 'ß':
			dst = append(dst, "ss"...)
		default:
			dst = utf8.AppendRune(dst, foldCase(c))
		}
	}
	return append(dst[:start], bytes.TrimSpace(dst[start:])...)
}

// asciiDigit relies on Unicode keeping each script's digits in a row, from 0 to 9. Java and Python
// parse them all.
func asciiDigit(c rune) byte {
	var place byte
	for ; unicode.IsDigit(c - 1); c-- {
		place++
	}
	return '0' + place%10
}

// appendDigits drops underscores and leading zeros. digits may lie just after dst.
func appendDigits(dst, digits []byte) []byte {
	start := len(dst)
	for _, c := range bytes.TrimLeft(digits, "0_") {
		if c != '_' {
			dst = append(dst, c)
		}
	}
	if len(dst) == start {
		return append(dst, '0')
	}
	return dst
}

// numberLength measures the decimal number that folded text starts with.
func numberLength(text []byte) int {
	i := 0
	if byteAt(text, 0) == '+' || byteAt(text, 0) == '-' {
		i++
	}
	end := scanDigits(text, i)
	if point := max(i, end); byteAt(text, point) == '.' && (end > 0 || isDigit(byteAt(text, point+1))) {
		end = max(point+1, scanDigits(text, point+1))
	}
	if byteAt(text, end) == 'e' {
		if i = end + 1; byteAt(text, i) == '+' || byteAt(text, i) == '-' {
			i++
		}
		end = max(end, scanDigits(text, i))
	}
	return max(end, 0)
}
