package strict

import "bytes"

const (
	// UsualFieldLimit is where PHP and Express stop reading by default, so a shop may miss a later field.
	UsualFieldLimit = 1000
	maxFields       = 50_000
)

// Field is a name with its value, both decoded.
type Field struct {
	Name, Value []byte
	// ambiguous marks a field that parsers disagree on. It matters only if a source asks for the field.
	ambiguous bool
	// UnknownValue marks an ambiguous field whose value could be anything.
	UnknownValue bool
}

// Fields are the headers, the query or a form, in the order sent.
type Fields struct {
	list    []Field
	decoded buffer
}

// Emptied returns an empty list that reuses f's memory.
func (f *Fields) Emptied() Fields {
	return Fields{list: reuse(f.list, maxKeptEntries), decoded: f.decoded.emptied()}
}

// All returns the fields in the order in which they were sent.
func (f *Fields) All() []Field { return f.list }

// Find returns the first field that has the parameter's name, or nil, and how often it is repeated. It reports false
// if the values differ, or if one of the fields is ambiguous or is spelled another way.
func (f *Fields) Find(p *Parameter) (found *Field, repeats int, ok bool) {
	for i := range f.list {
		candidate := &f.list[i]
		for _, name := range p.names {
			related := relate(candidate.Name, name)
			if related == unrelated {
				continue
			}
			if related == alike || candidate.ambiguous || found != nil && !found.isRepeatedBy(candidate) {
				return nil, 0, false
			}
			if found == nil {
				found = candidate
			} else {
				repeats++
			}
			break
		}
	}
	return found, repeats, true
}

// isRepeatedBy is false for a name such as id[], where each field adds to a list.
func (f *Field) isRepeatedBy(other *Field) bool {
	return bytes.Equal(f.Name, other.Name) && bytes.Equal(f.Value, other.Value) && !bytes.Contains(f.Name, []byte("[]"))
}

// ParseQuery adds the query of a raw request target. It reports false if there are too many fields.
func (f *Fields) ParseQuery(target []byte) bool {
	mark := bytes.IndexByte(target, '?')
	if mark < 0 {
		return true
	}
	// No client sends a fragment, and servers differ on whether one ends the query.
	query, fragment := target[mark+1:], bytes.IndexByte(target, '#') >= 0
	if !f.addURLEncoded(query, fragment) {
		return false
	}
	if fragment {
		query, _, _ = bytes.Cut(query, []byte("#"))
		f.addURLEncoded(query, true)
	}
	return true
}

// addURLEncoded parses a query or a form into f. It reports false when there are too many fields.
func (f *Fields) addURLEncoded(text []byte, ambiguous bool) bool {
	if bytes.Count(text, []byte("&"))+bytes.Count(text, []byte(";")) >= maxFields {
		return false
	}
	count := 0
	for pair := range bytes.SplitSeq(text, []byte("&")) {
		// A semicolon is a separator to some parsers, text to others, and an error to Go's.
		semicolons := bytes.Count(pair, []byte(";"))
		count += 1 + semicolons
		f.addPair(pair, ambiguous || semicolons > 0 || count > UsualFieldLimit)
		if semicolons > 0 {
			for part := range bytes.SplitSeq(pair, []byte(";")) {
				f.addPair(part, true)
			}
		}
	}
	return true
}

func (f *Fields) addPair(pair []byte, ambiguous bool) {
	if len(pair) == 0 {
		return
	}
	name, value, _ := bytes.Cut(pair, []byte("="))
	name, nameOK := f.decoded.unescape(name, ' ')
	value, valueOK := f.decoded.unescape(value, ' ')
	f.list = append(f.list, Field{Name: name, Value: value, ambiguous: ambiguous || !nameOK || !valueOK})
}
