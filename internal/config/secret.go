package config

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// checkLineEnd is for a value that must match another system's copy byte for byte. It only warns, because the
// other system may have read the same line break from the same file.
func (at *place) checkLineEnd() {
	if at.sound() && endsInLineBreak(at.text) {
		at.warnf("ends in a line break, so it does not match a copy without one; remove it, as in printf %%s in place of echo, or |- in place of | in YAML")
	}
}

// checkDecodedLineEnd leaves random bytes alone, since any of them may be a line break.
func (at *place) checkDecodedLineEnd(decoded string) {
	isText := utf8.ValidString(decoded) && !strings.ContainsFunc(strings.TrimRight(decoded, "\r\n"), unicode.IsControl)
	if isText && endsInLineBreak(decoded) {
		at.warnf("decodes to text that ends in a line break, so it does not match a copy without one; encode it with printf %%s in place of echo")
	}
}

func endsInLineBreak(text string) bool {
	return strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r")
}

// isOneLine reports a line break in a URL, where it usually comes with a password from a variable.
func (at *place) isOneLine() bool {
	if strings.ContainsAny(at.text, "\r\n") {
		at.errorf("holds a line break, which a URL cannot; remove it, also from the end of any variable in it")
		return false
	}
	return true
}

func (*SASL) check(at *place, _ *Config) {
	at.key("user").checkLineEnd()
	at.key("password").checkLineEnd()
}

func (*Sentinel) check(at *place, _ *Config) {
	at.key("user").checkLineEnd()
	at.key("password").checkLineEnd()
}
