package strict

import (
	"bytes"
	"strconv"
)

const (
	crlf = "\r\n"
	// maxBoundary is from RFC 2046.
	maxBoundary = 70
)

// addMultipart reads a form as browsers and HTTP libraries write it, and reports false for anything else.
// mime/multipart cannot be used, because it accepts exactly the inputs that parsers disagree on.
func (f *Fields) addMultipart(body, contentType []byte, ambiguous bool) bool {
	boundary := boundaryOf(contentType)
	if boundary == nil {
		return false
	}
	delimiter := f.decoded.keep(append(append(f.decoded, "--"...), boundary...))
	rest, ok := bytes.CutPrefix(body, delimiter)
	for count := 0; ok && count <= maxFields; count++ {
		if end, closed := bytes.CutPrefix(rest, []byte("--")); closed {
			return len(end) == 0 || string(end) == crlf
		}
		var part []byte
		if part, rest, ok = bytes.Cut(rest, delimiter); ok {
			ok = f.addPart(part, ambiguous || count >= UsualFieldLimit)
		}
	}
	return false
}

// boundaryOf allows no parameter in which a parser that searches for "boundary" could find another.
func boundaryOf(contentType []byte) (boundary []byte) {
	mediaType, parameters, _ := bytes.Cut(contentType, []byte(";"))
	if !EqualFold(TrimBlanks(mediaType), "multipart/form-data") {
		return nil
	}
	for parameter := range bytes.SplitSeq(parameters, []byte(";")) {
		name, value, _ := bytes.Cut(TrimBlanks(parameter), []byte("="))
		if string(name) == "boundary" && boundary == nil && len(value) > 0 {
			boundary = unquote(value)
		} else if !EqualFold(name, "charset") {
			return nil
		}
	}
	if len(boundary) == 0 || len(boundary) > maxBoundary || !madeOf(boundary, "-_.+=/:*") || containsFold(boundary, "boundary=") {
		return nil
	}
	return boundary
}

// addPart reads the text between two delimiters.
func (f *Fields) addPart(part []byte, ambiguous bool) bool {
	part, opened := bytes.CutPrefix(part, []byte(crlf))
	part, closed := bytes.CutSuffix(part, []byte(crlf))
	headers, value, split := bytes.Cut(part, []byte(crlf+crlf))
	if !opened || !closed || !split || len(headers) > maxPartHeaders {
		return false
	}
	var name []byte
	for line := range bytes.SplitSeq(headers, []byte(crlf)) {
		key, text, ok := bytes.Cut(line, []byte(":"))
		if !ok || !madeOf(key, "-") || bytes.ContainsAny(text, "\r\n\x00") {
			return false
		}
		text = TrimBlanks(text)
		if EqualFold(key, "Content-Disposition") && name == nil {
			var file bool
			name, file = dispositionOf(text)
			ok, ambiguous = name != nil, ambiguous || file
		} else {
			ok = harmlessPartHeader(key, text, len(value))
			ambiguous = ambiguous || EqualFold(key, "Content-Type") && !HasPrefixFold(text, "text/plain")
		}
		if !ok {
			return false
		}
	}
	f.list = append(f.list, Field{Name: name, Value: value, ambiguous: ambiguous})
	if decoded, _ := f.decoded.unescape(name, '+'); !bytes.Equal(decoded, name) {
		f.list = append(f.list, Field{Name: decoded, Value: value, ambiguous: true})
	}
	return name != nil
}

// harmlessPartHeader reports whether a header leaves the part's name and bytes as they are.
func harmlessPartHeader(key, text []byte, size int) bool {
	switch {
	case EqualFold(key, "Content-Type"):
		return readableCharsets(text) && !HasPrefixFold(text, "multipart/") && !containsFold(text, "content-disposition")
	case EqualFold(key, "Content-Transfer-Encoding"):
		return EqualFold(text, "8bit") || EqualFold(text, "7bit") || EqualFold(text, "binary")
	case EqualFold(key, "Content-Length"):
		return string(text) == strconv.Itoa(size)
	}
	return false
}

// dispositionOf reads `form-data; name="NAME"`, which only a file's name may follow.
func dispositionOf(text []byte) (name []byte, file bool) {
	kind, text, _ := bytes.Cut(text, []byte(";"))
	text, named := bytes.CutPrefix(TrimBlanks(text), []byte("name="))
	if !EqualFold(kind, "form-data") || !named {
		return nil, false
	}
	name, rest, file := bytes.Cut(text, []byte(";"))
	if inner := unquote(name); len(inner) < len(name) {
		name = inner
	} else if !madeOf(name, "-_.") {
		return nil, false
	}
	// Backslashes and RFC 2047's =?…?= are escapes to some parsers only.
	if len(name) == 0 || bytes.ContainsAny(name, `"\=`) {
		return nil, false
	}
	if file && !onlyFileNames(rest) {
		return nil, false
	}
	return name, file
}

// onlyFileNames reports whether every "name" that is assigned in text is a filename.
func onlyFileNames(text []byte) bool {
	for i := range text {
		if !HasPrefixFold(text[i:], "name") || i >= 4 && EqualFold(text[i-4:i], "file") {
			continue
		}
		if after := TrimBlanks(text[i+4:]); len(after) > 0 && (after[0] == '=' || after[0] == '*') {
			return false
		}
	}
	return HasPrefixFold(TrimBlanks(text), "filename")
}
