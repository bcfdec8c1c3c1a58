package strict

import "math"

const (
	maxJSONDepth  = 64
	maxJSONValues = 50_000
)

// JSON is a valid JSON text with an index of its values. JSON libraries either silently keep one of two equal keys, or
// allocate. This type does neither.
type JSON struct {
	text []byte
	// nodes has the values in the order in which they start, so node 0 is the whole text.
	nodes     []node
	unescaped buffer
	// Trusted is for a text that the shop wrote. There, a key in another spelling is simply another key.
	Trusted bool
}

// node has the offsets of one value, and of its key if it has one. The key is without its quotes.
type node struct {
	keyStart, keyEnd int32
	start, end       int32
	// next is the first node that is not inside this one.
	next int32
}

func (d *JSON) emptied() JSON {
	return JSON{nodes: reuse(d.nodes, maxKeptEntries), unescaped: d.unescaped.emptied()}
}

// Parse reports whether text is exactly one JSON value, within bounds. It does not check UTF-8.
func (d *JSON) Parse(text []byte) bool {
	d.text, d.nodes = text, d.nodes[:0]
	if len(text) > math.MaxInt32 {
		return false
	}
	end := d.scanValue(skipBlanks(text, 0), 0, 0, 0)
	return end >= 0 && skipBlanks(text, end) == len(text)
}

// scanValue, like every scan function, returns the offset after what starts at i, or -1.
func (d *JSON) scanValue(i, keyStart, keyEnd, depth int) int {
	self := len(d.nodes)
	if i >= len(d.text) || self == maxJSONValues {
		return -1
	}
	d.nodes = append(d.nodes, node{keyStart: int32(keyStart), keyEnd: int32(keyEnd), start: int32(i)}) //nolint:gosec // Parse bounds the text
	switch d.text[i] {
	case '"':
		i = scanString(d.text, i)
	case '{':
		i = d.scanMembers(i, '}', depth+1)
	case '[':
		i = d.scanMembers(i, ']', depth+1)
	case 't':
		i = scanWord(d.text, i, "true")
	case 'f':
		i = scanWord(d.text, i, "false")
	case 'n':
		i = scanWord(d.text, i, "null")
	default:
		i = scanNumber(d.text, i)
	}
	d.nodes[self].end, d.nodes[self].next = int32(i), int32(len(d.nodes)) //nolint:gosec // Parse bounds the text
	return i
}

func (d *JSON) scanMembers(i int, closer byte, depth int) int {
	text := d.text
	if depth > maxJSONDepth {
		return -1
	}
	i = skipBlanks(text, i+1)
	if byteAt(text, i) == closer {
		return i + 1
	}
	for {
		var keyStart, keyEnd int
		if closer == '}' {
			if byteAt(text, i) != '"' {
				return -1
			}
			keyStart = i + 1
			if i = scanString(text, i); i < 0 {
				return -1
			}
			keyEnd = i - 1
			if i = skipBlanks(text, i); byteAt(text, i) != ':' {
				return -1
			}
			i = skipBlanks(text, i+1)
		}
		if i = d.scanValue(i, keyStart, keyEnd, depth); i < 0 {
			return -1
		}
		switch i = skipBlanks(text, i); byteAt(text, i) {
		case closer:
			return i + 1
		case ',':
			i = skipBlanks(text, i+1)
		default:
			return -1
		}
	}
}

func scanString(text []byte, i int) int {
	for i++; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			return i + 1
		case c < ' ':
			return -1
		case c == '\\':
			i++
			if byteAt(text, i) == 'u' {
				if _, ok := hexValue(text[i+1:], 4); !ok {
					return -1
				}
			} else if escaped(byteAt(text, i)) == 0 {
				return -1
			}
		}
	}
	return -1
}

// escaped returns what a backslash and c stand for, or 0.
func escaped(c byte) byte {
	switch c {
	case '"', '\\', '/':
		return c
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	case 't':
		return '\t'
	}
	return 0
}

func scanNumber(text []byte, i int) int {
	if text[i] == '-' {
		i++
	}
	if byteAt(text, i) == '0' {
		i++
	} else {
		i = scanDigits(text, i)
	}
	if byteAt(text, i) == '.' {
		i = scanDigits(text, i+1)
	}
	if byteAt(text, i)|0x20 == 'e' {
		i++
		if byteAt(text, i) == '+' || byteAt(text, i) == '-' {
			i++
		}
		i = scanDigits(text, i)
	}
	return i
}

func scanDigits(text []byte, i int) int {
	if !isDigit(byteAt(text, i)) {
		return -1
	}
	for isDigit(byteAt(text, i)) {
		i++
	}
	return i
}

func scanWord(text []byte, i int, word string) int {
	if end := i + len(word); end <= len(text) && string(text[i:end]) == word {
		return end
	}
	return -1
}

func skipBlanks(text []byte, i int) int {
	for i < len(text) && text[i] <= ' ' && isBlank(text[i]) {
		i++
	}
	return i
}
