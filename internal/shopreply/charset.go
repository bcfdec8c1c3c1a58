package shopreply

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

var errNoCharset = errors.New("the shop's reply is not UTF-8 and does not declare its real charset, so only its ASCII can be read; " +
	"have the shop send the charset in Content-Type, or rely on ASCII text")

// Text is a reply's body, converted to UTF-8.
type Text struct {
	// Bytes has no byte order mark.
	Bytes []byte
	// Garbled means that the charset is unknown or wrong. Bytes is then as the shop sent it.
	Garbled bool

	// charset is nil unless Bytes was converted from it.
	charset     encoding.Encoding
	charsetName string
}

// decodeText finds the charset as a browser does: by a byte order mark, the Content-Type, or a meta element.
func decodeText(body []byte, contentType string) Text {
	from, name, _ := charset.DetermineEncoding(body, contentType)
	if utf8.Valid(body) && !mayLookLikeUTF8(body, name) {
		return Text{Bytes: trimMarks(body)}
	}
	// The library returns this exact value only as a guess. It wraps a windows-1252 that was declared.
	if declared := from != charmap.Windows1252; declared && name != "utf-8" {
		if text, err := from.NewDecoder().Bytes(body); err == nil && !bytes.ContainsRune(text, utf8.RuneError) {
			return Text{Bytes: trimMarks(text), charset: from, charsetName: name}
		}
	}
	return Text{Bytes: trimMarks(body), Garbled: true}
}

// mayLookLikeUTF8 reports whether a body may be valid UTF-8 only by chance, as a few words in GBK can be. If not, the
// declared charset is wrong: many servers put one default charset on every reply, even on JSON.
func mayLookLikeUTF8(body []byte, charsetName string) bool {
	multiByte := []string{"gbk", "gb18030", "big5", "euc-jp", "euc-kr", "shift_jis", "iso-2022-jp", "utf-16le", "utf-16be"}
	takesThreeBytes := func(c rune) bool { return utf8.RuneLen(c) >= 3 }
	return slices.Contains(multiByte, charsetName) && !bytes.ContainsFunc(body, takesThreeBytes)
}

// trimMarks removes byte order marks. Each PHP file that was saved with one sends it.
func trimMarks(text []byte) []byte { return bytes.TrimLeft(text, "\ufeff") }

// CheckSearchable returns an error if a search of Bytes could miss the words, because the charset is in question.
func (t Text) CheckSearchable(words string) error {
	switch {
	case !strings.ContainsFunc(words, func(c rune) bool { return c >= utf8.RuneSelf }):
	case t.Garbled:
		return errNoCharset
	case t.charset != nil:
		// Any bytes are valid ISO-8859-1, so this is the only sign of a Chinese page with that label.
		encoded, _ := t.charset.NewEncoder().String(words) // what the charset lacks is escaped
		if decoded, _ := t.charset.NewDecoder().String(encoded); decoded != words {
			return fmt.Errorf("the shop's reply declares the charset %s, which lacks characters that the config looks for; have the shop declare its real charset", t.charsetName)
		}
	}
	return nil
}
