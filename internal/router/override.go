package router

import (
	"bytes"
	"encoding/json"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// namedMethod returns the method as the rules spell it, or "" if none names it.
func (t *Table) namedMethod(method []byte) string {
	for _, named := range t.methods {
		if bytes.EqualFold(method, []byte(named)) {
			return named
		}
	}
	return ""
}

// readOverrides sets s.methods to every method that the request asks a framework to pretend it has.
func (t *Table) readOverrides(s *search, r *request.Request) refusal.Refusal {
	s.methods = s.methods[:0]
	t.readOverrideHeaders(s, r.HTTP.Request.Header.RawHeaders())
	t.readOverrideFields(s, s.query)
	if length := r.HTTP.Request.Header.ContentLength(); length == 0 || length < -1 {
		return refusal.None()
	}

	var room [segmentRoom]byte
	contentType := appendFolded(room[:0], r.HTTP.Request.Header.ContentType())
	isMultipart := bytes.Contains(contentType, []byte("multipart/"))
	isForm := len(contentType) == 0 || bytes.Contains(contentType, []byte("urlencoded")) // Rack takes no type for a form
	isJSON := r.HTTP.IsPost() && bytes.Contains(contentType, []byte("json"))             // Laravel looks there too
	if !isMultipart && !isForm && !isJSON {
		return refusal.None()
	}
	if isMultipart && bytes.HasPrefix(contentType, []byte("multipart/")) {
		// This search finds names that overridePart misses, and lets a large upload pass while it is watched.
		matches, ambiguity := t.overrideField.Match(r)
		if !matches && !isForm && !isJSON {
			return r.LostBody()
		}
		if ambiguity.IsSet() {
			s.methods = append(append(s.methods, ""), t.methods...)
		}
	}
	texts, refused := r.BodyTexts()
	for _, body := range texts {
		if isForm {
			t.readOverrideFields(s, body)
		}
		if isMultipart {
			t.readOverrideParts(s, body)
		}
		if isJSON {
			t.readOverrideMember(s, body)
		}
	}
	if refused.Reason == refusal.BadRequest && !isForm && !isMultipart && !r.LostBody().IsSet() {
		body, _ := r.Body() // Only PHP looks in JSON, and it does not decompress.
		t.readOverrideMember(s, body)
		return refusal.None()
	}
	return refused
}

func (t *Table) addOverrides(s *search, list []byte) {
	for method := range bytes.SplitSeq(list, []byte(",")) {
		if method = bytes.TrimFunc(method, isBlank); len(method) > 0 {
			s.methods = appendNew(s.methods, t.namedMethod(method))
		}
	}
}

// readOverrideHeaders reads the raw lines, since CGI takes any punctuation in a name for a hyphen.
func (t *Table) readOverrideHeaders(s *search, lines []byte) {
	inOverride := false
	for line := range bytes.Lines(lines) {
		if isFolded := line[0] == ' ' || line[0] == '\t'; !isFolded {
			var name []byte
			name, line, _ = bytes.Cut(line, []byte(":"))
			inOverride = isOverrideHeader(name)
		}
		if inOverride {
			t.addOverrides(s, line)
		}
	}
}

func isOverrideHeader(name []byte) bool {
	var room [segmentRoom]byte
	letters := room[:0]
	for _, c := range name {
		if c |= 'a' - 'A'; 'a' <= c && c <= 'z' {
			letters = append(letters, c)
		}
	}
	switch string(letters) {
	case "xhttpmethodoverride", "xhttpmethod", "xmethodoverride":
		return true
	}
	return false
}

// readOverrideFields searches a query or a form.
func (t *Table) readOverrideFields(s *search, fields []byte) {
	for len(fields) > 0 {
		field := fields
		if end := bytes.IndexAny(fields, "&;#"); end >= 0 {
			field = fields[:end]
		}
		fields = fields[min(len(field)+1, len(fields)):]
		name, value, _ := bytes.Cut(field, []byte("="))
		if s.buffer = appendDecoded(s.buffer[:0], name); isOverrideField(s.buffer) {
			s.buffer = appendDecoded(s.buffer[:0], value)
			t.addOverrides(s, bytes.Trim(s.buffer, "+"))
		}
	}
}

// isOverrideField knows PHP's renaming, by which " .method" and "_method[]" are both _method.
func isOverrideField(name []byte) bool {
	name = bytes.TrimLeft(name, "+ [")
	if end := bytes.IndexAny(name, "[]\x00"); end >= 0 {
		name = name[:end]
	}
	return bytes.EqualFold(name, []byte("_method")) || bytes.EqualFold(name, []byte(".method"))
}

// overridePart matches the part named _method, up to the first line of its value. It ignores
// boundaries, which parsers disagree on: one override too many only brings a guard in.
const overridePart = `(?i)name\*?\s*=(?:[\w-]*'[\w-]*')?[\s"'\\]*(?:[_.]|%5f)method\b(?s:.*?)\n\r?\n\s*([^\r\n]*)`

func (t *Table) readOverrideParts(s *search, body []byte) {
	for _, match := range t.overridePart.FindAllSubmatch(body, -1) {
		t.addOverrides(s, match[1])
	}
}

func (t *Table) readOverrideMember(s *search, body []byte) {
	if !bytes.Contains(body, []byte(`"_method"`)) && !bytes.Contains(body, []byte(`\u00`)) {
		return
	}
	var members map[string]json.RawMessage
	var method string
	if json.Unmarshal(body, &members) == nil && json.Unmarshal(members["_method"], &method) == nil {
		t.addOverrides(s, []byte(method))
	}
}
