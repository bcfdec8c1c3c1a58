package config

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// checkLineEnd is for a value that must match another system's copy byte for byte. It only warns, because the
// other system may have read the same line break from the same file.
func checkLineEnd(at *decode.Place) {
	if at.Valid() && endsInLineBreak(at.Text) {
		at.Warnf("ends in a line break, so it does not match a copy without one; remove it, as in printf %%s in place of echo, or |- in place of | in YAML")
	}
}

// checkDecodedLineEnd leaves random bytes alone, since any of them may be a line break.
func checkDecodedLineEnd(at *decode.Place, decoded string) {
	isText := utf8.ValidString(decoded) && !strings.ContainsFunc(strings.TrimRight(decoded, "\r\n"), unicode.IsControl)
	if isText && endsInLineBreak(decoded) {
		at.Warnf("decodes to text that ends in a line break, so it does not match a copy without one; encode it with printf %%s in place of echo")
	}
}

func endsInLineBreak(text string) bool {
	return strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r")
}

// isOneLine reports a line break in a URL, where it usually comes with a password from a variable.
func isOneLine(at *decode.Place) bool {
	if strings.ContainsAny(at.Text, "\r\n") {
		at.Errorf("holds a line break, which a URL cannot; remove it, also from the end of any variable in it")
		return false
	}
	return true
}
