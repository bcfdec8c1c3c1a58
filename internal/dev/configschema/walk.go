package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/stockgate/stockgate/internal/config"
)

// walker follows the config's types as internal/config/decode does.
type walker struct {
	manual      manual
	source      goSource
	definitions map[string]*schema
	problems    []error
}

// generate makes the schema's text from the repository at root.
func generate(root string) ([]byte, error) {
	pages, err := readManual(root)
	if err != nil {
		return nil, err
	}
	source, err := readGoSource(root)
	if err != nil {
		return nil, err
	}
	w := &walker{manual: pages, source: source, definitions: map[string]*schema{"variable": matching(`\$\{[A-Za-z_]`)}}
	s := w.object(reflect.TypeFor[config.Config](), topic{section: "top level"})
	s.Draft, s.Title, s.Definitions = "http://json-schema.org/draft-07/schema#", "Stockgate config", w.definitions

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = errors.Join(append(w.problems, encoder.Encode(s))...)
	return out.Bytes(), err
}

func (w *walker) value(t reflect.Type, tag reflect.StructTag, at topic) *schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if s := w.ownForm(t, at); s != nil {
		return s
	}
	if w.source.readsItself[t.Name()] {
		w.problems = append(w.problems, fmt.Errorf("%s has its own parse or decode; give its forms in internal/dev/configschema/forms.go", t))
	}
	switch t.Kind() {
	case reflect.Bool:
		return w.define("boolean", func() *schema {
			return orVariable(ofType("boolean"), matching("^"+anyCase("true", "false", "yes", "no", "on", "off")+"$"))
		})
	case reflect.Int:
		return w.integer(tag)
	case reflect.String:
		if list := tag.Get("words"); list != "" {
			return words(strings.Fields(list)...)
		}
		return text()
	case reflect.Slice:
		return w.list(t, tag, at)
	case reflect.Map:
		at.prefix = at.under("*")
		return &schema{
			Type: mayBeEmpty("object", tag.Get("min") == ""), Others: w.value(t.Elem(), "", at),
			MinProperties: number(tag, "min"), MaxProperties: number(tag, "max"),
		}
	}
	return w.object(t, at)
}

// integer also takes what YAML calls text and the loader a number: "100" and 20_000.
func (w *walker) integer(tag reflect.StructTag) *schema {
	plain := &schema{Type: []string{"integer"}, Minimum: number(tag, "min"), Maximum: number(tag, "max")}
	return anyOf(plain, w.define("integer_as_text", func() *schema { return orVariable(matching(`^\s*\+?[0-9][0-9_]*\s*$`)) }))
}

// list may be written as its one entry.
func (w *walker) list(t reflect.Type, tag reflect.StructTag, at topic) *schema {
	entry := w.value(t.Elem(), "", at)
	if t.Elem().Kind() == reflect.String {
		entry.Type = append(entry.Type, "null") // in a list of text, null is the word
	} else if t.Elem().Kind() == reflect.Struct || t.Elem().Kind() == reflect.Pointer {
		entry = w.defineEntry(t.Elem(), entry)
	}
	return anyOf(entry, &schema{
		Type: mayBeEmpty("array", tag.Get("min") == ""), Items: entry,
		MinItems: number(tag, "min"), MaxItems: number(tag, "max"),
	})
}

func (w *walker) object(t reflect.Type, at topic) *schema {
	s := &schema{Properties: map[string]*schema{}, Others: false}
	for field := range t.Fields() {
		key := field.Tag.Get("yaml")
		if key == "" {
			continue
		}
		property := annotatable(w.value(field.Type, field.Tag, w.manual.enter(at, key)))
		if property.Description = w.manual.describe(at, key); property.Description == "" {
			property.Description = w.source.describe(t, field)
		}
		property.Default = defaultOf(field)
		s.Properties[key] = property
		if field.Tag.Get("required") != "" {
			s.Required = append(s.Required, key)
		}
	}
	s.Type = mayBeEmpty("object", s.Required == nil)
	return s
}

// define builds a schema once. Its name is taken first, since a source may hold a jwt that holds a source.
func (w *walker) define(name string, build func() *schema) *schema {
	if _, taken := w.definitions[name]; !taken {
		w.definitions[name] = nil
		w.definitions[name] = build()
	}
	return ref(name)
}

// defineEntry keeps a list's entry from being written out twice.
func (w *walker) defineEntry(t reflect.Type, entry *schema) *schema {
	if entry.Ref != "" {
		return entry
	}
	return w.define(strings.ToLower(innermost(t).Name()), func() *schema { return entry })
}

// mayBeEmpty lets a section stand while its entries are commented out.
func mayBeEmpty(kind string, may bool) []string {
	if may {
		return []string{kind, "null"}
	}
	return []string{kind}
}

func number(tag reflect.StructTag, name string) *int {
	if n, err := strconv.Atoi(tag.Get(name)); err == nil {
		return &n
	}
	return nil
}

// defaultOf is typed as YAML would read it, so that an editor does not put 256 in quotes.
func defaultOf(field reflect.StructField) any {
	switch written := field.Tag.Get("default"); {
	case written == "" && field.Type.Kind() == reflect.Bool:
		return false
	case written == "":
		return nil
	case json.Valid([]byte(written)):
		return json.RawMessage(written)
	default:
		return written
	}
}

func innermost(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t
}
