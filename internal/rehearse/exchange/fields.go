package exchange

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Field is one field of a form or a query, as it is written.
type Field string

// NewField escapes the name and the value.
func NewField(name, value string) Field { return Field(Escape(name) + "=" + Escape(value)) }

// Name is unescaped.
func (f Field) Name() string {
	name, _, _ := strings.Cut(string(f), "=")
	return Unescape(name)
}

// Value is unescaped.
func (f Field) Value() string {
	_, value, _ := strings.Cut(string(f), "=")
	return Unescape(value)
}

var routingName = regexp.MustCompile(`(?i)^(?:route|action|act|do|task|controller|module|method|op|step|wc-ajax|rest_route|query|operationName|sha256Hash|[acmrs])$`)

// IsRouting reports whether shops use a field of this name to choose what a request does.
func IsRouting(name string) bool { return routingName.MatchString(name) }

// Escape suits a path as well as a query.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// Unescape leaves text with a broken escape as it is.
func Unescape(text string) string {
	plain, err := url.QueryUnescape(text)
	if err != nil {
		return text
	}
	return plain
}

// ParseForm keeps the order and the repeats of the fields.
func ParseForm(text string) []Field {
	var fields []Field
	for field := range strings.SplitSeq(text, "&") {
		if field != "" {
			fields = append(fields, Field(field))
		}
	}
	return fields
}

// JoinForm undoes ParseForm.
func JoinForm(fields []Field) string {
	parts := make([]string, len(fields))
	for i, field := range fields {
		parts[i] = string(field)
	}
	return strings.Join(parts, "&")
}

// maxDepth bounds the nesting of the JSON that is taken apart.
const maxDepth = 32

// Leaf is a string or a number in a JSON text.
type Leaf struct {
	// Path has the keys and the indexes that lead to the leaf. For a key, it leads to the object.
	Path     []string
	Value    string
	IsKey    bool
	IsNumber bool
	// Start and End are its place in the text, with any quotes.
	Start, End int
}

// Name is the nearest key, and Parent is the key above that.
func (l Leaf) Name() (name, parent string) {
	for _, step := range l.Path {
		if _, err := strconv.Atoi(step); err != nil {
			name, parent = step, name
		}
	}
	return name, parent
}

// Leaves lists the leaves in the order of the text. It gives none if the text is not JSON.
func Leaves(text string) []Leaf {
	if !json.Valid([]byte(text)) {
		return nil
	}
	w := jsonWalk{text: text, decoder: json.NewDecoder(strings.NewReader(text))}
	w.decoder.UseNumber()
	w.value(nil, false)
	return w.leaves
}

type jsonWalk struct {
	text    string
	decoder *json.Decoder
	leaves  []Leaf
}

// value reads the next value, and returns it if it is a string. The text is valid, so the decoder cannot fail.
func (w *jsonWalk) value(path []string, isKey bool) string {
	if len(path) > maxDepth && !isKey {
		_ = w.decoder.Decode(new(json.RawMessage))
		return ""
	}
	rest := strings.TrimLeft(w.text[w.decoder.InputOffset():], " \t\r\n,:")
	token, _ := w.decoder.Token()
	leaf := Leaf{Path: path, IsKey: isKey, Start: len(w.text) - len(rest), End: int(w.decoder.InputOffset())}
	switch token := token.(type) {
	case string:
		leaf.Value = token
		w.leaves = append(w.leaves, leaf)
	case json.Number:
		leaf.Value, leaf.IsNumber = token.String(), true
		w.leaves = append(w.leaves, leaf)
	case json.Delim:
		for i := 0; w.decoder.More(); i++ {
			step := strconv.Itoa(i)
			if token == '{' {
				step = w.value(path, true)
			}
			w.value(append(path[:len(path):len(path)], step), false)
		}
		_, _ = w.decoder.Token()
	}
	return leaf.Value
}

// RewriteJSON replaces each leaf for which change returns some JSON.
func RewriteJSON(text string, change func(Leaf) string) string {
	var out strings.Builder
	done := 0
	for _, leaf := range Leaves(text) {
		if changed := change(leaf); changed != "" {
			out.WriteString(text[done:leaf.Start] + changed)
			done = leaf.End
		}
	}
	return out.String() + text[done:]
}

// Quote writes a JSON string as a browser does.
func Quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string, to memory
	return strings.TrimSuffix(out.String(), "\n")
}
