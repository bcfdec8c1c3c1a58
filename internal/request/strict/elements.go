package strict

import (
	"bytes"
	"strings"
)

// elementName stands for NAME[KEY] in the fields of one element of a form's array.
const elementName = "e"

// ElementParameter is a field of an element that Elements returns. The path a.b is the field NAME[KEY][a][b].
func ElementParameter(path string) Parameter {
	return FieldParameter(elementName + "[" + strings.ReplaceAll(path, ".", "][") + "]")
}

// Elements groups the fields NAME[KEY]… by their key, in the order sent. It reports false if shops could group them
// differently: for the empty key, for keys such as 0 and 00, and for another spelling of the name.
// A field beyond UsualFieldLimit is ambiguous, and that bounds the elements.
func (f *Fields) Elements(name string) (elements []Fields, ok bool) {
	type element struct {
		key   []byte
		index int
	}
	known, array, open := map[string]element{}, []byte(name), []byte(name+"[")
	for _, field := range f.list {
		if relate(field.Name, array) == unrelated {
			continue
		}
		rest, isExact := bytes.CutPrefix(field.Name, open)
		key, rest, _ := bytes.Cut(rest, []byte("]"))
		if !isExact || field.ambiguous || !isPlainKey(key) || !bytes.HasPrefix(rest, []byte("[")) || bytes.IndexByte(rest, 0) >= 0 {
			return nil, false
		}
		folded := string(bytes.ToLower(bytes.TrimLeft(key, "0")))
		e, isKnown := known[folded]
		if !isKnown {
			e = element{key, len(elements)}
			known[folded], elements = e, append(elements, Fields{})
		}
		if !bytes.Equal(e.key, key) {
			return nil, false
		}
		field.Name = append([]byte(elementName), rest...)
		elements[e.index].list = append(elements[e.index].list, field)
	}
	return elements, true
}

func isPlainKey(key []byte) bool {
	for _, c := range key {
		if !isAlphanumeric(c) && c != '_' && c != '-' {
			return false
		}
	}
	return len(key) > 0
}
