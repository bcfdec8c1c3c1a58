package reply

import "unicode/utf8"

// appendJSONText escapes text for the inside of a string in JSON or JavaScript. encoding/json would allocate.
func appendJSONText(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	done := 0
	for i, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(append(dst, text[done:i]...), '\\', text[i])
			done = i + 1
		case c < ' ' || c == '<' || c == '\'':
			dst = append(append(dst, text[done:i]...), '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
			done = i + 1
		case c == utf8.RuneError:
			_, size := utf8.DecodeRuneInString(text[i:])
			dst = append(append(dst, text[done:i]...), `\ufffd`...)
			done = i + size
		}
	}
	return append(dst, text[done:]...)
}

func appendURLText(dst []byte, text string) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(text) {
		if c := text[i]; isUnreserved(c) {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return dst
}

// isUnreserved is from RFC 3986, section 2.3.
func isUnreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

func appendHeaderText(dst []byte, text string) []byte {
	for _, c := range text {
		if c < ' ' || c == 0x7f {
			c = ' '
		}
		dst = utf8.AppendRune(dst, c)
	}
	return dst
}
