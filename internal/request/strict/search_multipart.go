package strict

import (
	"bytes"
	"slices"
)

const (
	// maxPartHeaders keeps a part's header lines below the 5,120 bytes at which PHP splits one in two.
	maxPartHeaders = 4 << 10
	// maxSearchedValue is the longest value that a search reads. A longer one could be anything.
	maxSearchedValue = 1 << 10
	// partReach is how far searchParts looks past the start of a part's headers, and partLead how far before it.
	partReach = maxPartHeaders + maxSearchedValue + 2*partLead
	partLead  = 2 * maxBoundary
)

// searchParts gives visit every field that some parser might find in a multipart body. Parsers disagree on boundaries,
// so it looks for the headers that name a part, and takes those that start in text[from:to].
//
// It reports false if a name cannot be read, or if visit returns false. whole is the last offset at which text can be
// cut without cutting a part's headers or a value that was read.
func searchParts(text []byte, from, to int, boundary []byte, visit func(Field) bool) (whole int, ok bool) {
	const first = len("content")
	start, end, budget := from, from, 4*maxFields
	for i := from; i < to; i++ {
		dash := bytes.IndexByte(text[min(i+first, len(text)):], '-')
		i += dash
		if dash < 0 || i >= to {
			break
		}
		if !HasPrefixFold(text[i:], "content-disposition") && !HasPrefixFold(text[i:], "content-id:") {
			continue
		}
		headers, size := cutPartHeaders(text[i:])
		budget -= 1 + size/64
		if size == 0 || budget < 0 {
			return 0, false
		}
		value, valueSize := plainPartValue(text[:i], headers, text[i+len(headers):], boundary)
		if !searchNames(headers, func(name []byte) bool {
			return visit(Field{Name: name, Value: value, ambiguous: true, UnknownValue: valueSize == 0})
		}) {
			return 0, false
		}
		if i >= end {
			start = i
		}
		end = max(end, i+size, i+len(headers)+valueSize)
	}
	if end > to {
		return start, true
	}
	return to, true
}

// cutPartHeaders returns the text before the first empty line, and the size with that line. The size is 0 if there
// is none within the bound, or if there is a NUL, at which PHP drops the rest of a line.
func cutPartHeaders(text []byte) (headers []byte, size int) {
	for line := range bytes.Lines(text[:min(len(text), maxPartHeaders)]) {
		if bytes.IndexByte(line, 0) >= 0 {
			break
		}
		if string(line) == "\n" || string(line) == crlf {
			return trimLineEnd(text[:size]), size + len(line)
		}
		size += len(line)
	}
	return nil, 0
}

func trimLineEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}

// plainPartValue reads a value that all parsers agree on: one line between two boundaries. size is how much of after
// that takes, or 0 for any other value.
func plainPartValue(before, headers, after, boundary []byte) (value []byte, size int) {
	delimiter := "--" + string(boundary)
	rest, opened := bytes.CutPrefix(after, []byte(crlf+crlf))
	value, _, closed := bytes.Cut(rest[:min(len(rest), maxSearchedValue)], []byte(crlf+delimiter))
	if boundary == nil || !opened || !closed || !bytes.HasSuffix(before, []byte(delimiter+crlf)) ||
		!isPlainValue(value) || bytes.Contains(value, []byte(delimiter)) {
		return nil, 0
	}
	size = 3*len(crlf) + len(value) + len(delimiter)
	if !HasPrefixFold(after[size:], crlf) && !HasPrefixFold(after[size:], "--") {
		return nil, 0
	}
	for _, line := range bytes.Split(headers, []byte(crlf))[1:] {
		if key, text, _ := bytes.Cut(line, []byte(":")); !harmlessPartHeader(key, TrimBlanks(text), len(value)) {
			return nil, 0
		}
	}
	return value, size + len(crlf)
}

// isPlainValue reports whether no charset or escape could change the value.
func isPlainValue(value []byte) bool {
	return !slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c > '~' || c == '\\' })
}

// searchNames reads the headers line by line, and with their lines joined in PHP's way and in the standard way.
func searchNames(headers []byte, visit func(name []byte) bool) bool {
	if HasPrefixFold(headers, "content-id:") { // Rack's name for a part that has no other
		id, _, _ := bytes.Cut(TrimBlanks(headers[len("content-id:"):]), []byte("\n"))
		return visit(TrimBlanks(id))
	}
	var joined []byte
	folded := false
	for line := range bytes.Lines(headers) {
		if len(joined) > 0 && (line[0] <= ' ' || bytes.IndexByte(line, ':') < 0) {
			folded = true
		} else {
			joined = append(joined, '\n')
		}
		joined = append(joined, trimLineEnd(line)...)
	}
	return searchNameParameters(headers, visit) &&
		(!folded || searchNameParameters(joined, visit) && searchNameParameters(bytes.Join(bytes.Fields(headers), []byte(" ")), visit))
}

func searchNameParameters(text []byte, visit func(name []byte) bool) bool {
	const maxNames = 16 // for one part, so that the work stays in proportion to the body
	count := 0
	for i := range text {
		if !HasPrefixFold(text[i:], "name") || i >= 4 && EqualFold(text[i-4:i], "file") {
			continue
		}
		rest := TrimBlanks(text[i+4:])
		if byteAt(rest, 0) == '*' {
			return false // RFC 2231 spreads a name over several parameters, in any charset
		}
		if byteAt(rest, 0) != '=' {
			continue
		}
		rest, _, _ = bytes.Cut(bytes.TrimLeft(rest, "= \t\r\n\v\f"), []byte("\n"))
		if byteAt(rest, 0) == '?' || bytes.Contains(rest, []byte("=?")) {
			return false // RFC 2047 can also encode a name in any charset
		}
		var quote byte
		if byteAt(rest, 0) == '"' || byteAt(rest, 0) == '\'' {
			quote, rest = rest[0], rest[1:]
		}
		// Each place where some parser ends the name gives one.
		for end := 0; end <= len(rest); end++ {
			closed := end == len(rest) || quote != 0 && rest[end] == quote && byteAt(rest, end-1) != '\\'
			if !closed && bytes.IndexByte([]byte("\"';,( \t\r\v\f"), rest[end]) < 0 {
				continue
			}
			count++
			if count > maxNames || !visitSpellings(rest[:end], visit) {
				return false
			}
			if closed {
				break
			}
		}
	}
	return true
}

func visitSpellings(name []byte, visit func(name []byte) bool) bool {
	if !bytes.ContainsAny(name, `\%`) {
		return visit(name)
	}
	decoded, _ := new(buffer).unescape(bytes.ReplaceAll(name, []byte(`\`), nil), '+')
	return visit(name) && visit(decoded)
}
