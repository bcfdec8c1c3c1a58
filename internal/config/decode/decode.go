// Package decode reads YAML into tagged structs, and reports every mistake with its line, its column and a fix.
// It knows no keys of its own. Start with Read in file.go, then Place, which is what a type's checks work with.
//
// A field is read if it has a yaml tag. These tags say the rest:
//
//	default:"10s"       the text to read when the key is left out
//	required:"VALUE"    the key must be there; the message shows this example
//	min:"1" max:"100"   bounds of a number, duration or size, as a user writes them; or of a list's or map's length
//	words:"a b c"       the words allowed, in any letter case
//	names:"64"          the most bytes in a map's keys; default 255
//
// A list with one entry may be written without brackets. ${NAME} in a value is an environment variable.
// A type that needs more implements TextParser, Decoder, Checker or Nullable.
package decode

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"
)

type (
	// TextParser is a type that is written as a single value. It reads at.Text, and reports mistakes to at.
	TextParser interface{ ParseText(at *Place) }
	// Decoder is a type that may be written in several shapes.
	Decoder interface {
		DecodeYAML(at *Place, n *yaml.Node)
	}
	// Checker is a type that checks itself once the whole file is read. Inner values are checked first. Other values in
	// root may be invalid or nil.
	Checker[Root any] interface{ Check(at *Place, root Root) }
	// Nullable says whether a key of this type may be written with no value.
	Nullable interface{ AllowsNull() bool }
)

// decodeValue reads n into v.
func (at *Place) decodeValue(n *yaml.Node, v reflect.Value, tag reflect.StructTag) {
	n = Unalias(n)
	at.Given, at.Unread, at.ValueAt = true, false, PositionOf(n)
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if !at.Spend(1 + len(n.Value)/16) {
		return
	}
	if strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!") && n.Tag != "!" {
		at.Unreadablef("! starts a YAML tag, and none is known; put the value in quotes, or write ${NAME} for a variable")
		return
	}
	switch custom, isCustom := v.Addr().Interface().(Decoder); {
	case IsNull(n) && !mayBeNull(n, v, tag):
		at.ValueAt = at.KeyAt
		at.Unreadablef("has no value; give it one, or remove it")
	case isCustom:
		custom.DecodeYAML(at, n)
	case isScalar(v):
		if at.ReadText(n) {
			at.parseScalar(v, tag)
		}
	case v.Kind() == reflect.Slice:
		at.decodeList(n, v, tag)
	case v.Kind() == reflect.Map:
		at.decodeMap(n, v, tag)
	default:
		at.decodeStruct(n, v)
	}
	if !at.Unread {
		at.file.addCheck(at, v)
	}
}

// mayBeNull allows a section to be empty while its entries are commented out. A single value may never be empty, or a
// forgotten number could mean "no limit".
func mayBeNull(n *yaml.Node, v reflect.Value, tag reflect.StructTag) bool {
	switch custom := v.Addr().Interface().(type) {
	case Nullable:
		return custom.AllowsNull()
	case Decoder:
		return false
	}
	if v.Kind() == reflect.String {
		return tag == "" && n.Value != "" // in a list of text, null is the text "null"
	}
	return !isScalar(v) && tag.Get("min") == ""
}

// Struct reads n into the fields of the struct that target points to, without calling its DecodeYAML method.
func (at *Place) Struct(n *yaml.Node, target any) { at.decodeStruct(n, reflect.ValueOf(target).Elem()) }

// List reads n into the slice that target points to, within the bounds that the tag gives.
func (at *Place) List(n *yaml.Node, target any, tag reflect.StructTag) {
	at.decodeList(n, reflect.ValueOf(target).Elem(), tag)
}

// Decode reads n into the value that target points to. A Decoder calls it once it knows the shape.
func (at *Place) Decode(n *yaml.Node, target any) {
	at.decodeValue(n, reflect.ValueOf(target).Elem(), "")
}

func (at *Place) decodeStruct(n *yaml.Node, v reflect.Value) {
	fields := map[string]reflect.StructField{}
	var known []string
	for field := range v.Type().Fields() {
		if name := field.Tag.Get("yaml"); name != "" {
			fields[name], known = field, append(known, name)
		}
	}
	if !at.isMapping(n, "with "+JoinOr(known)) {
		return
	}
	for _, e := range at.Entries(n) {
		if field, ok := fields[e.Key.Value]; ok {
			at.Enter(e).decodeValue(e.Value, v.FieldByIndex(field.Index), field.Tag)
		} else {
			at.unknownKey(e.Key, known)
		}
	}
	at.fillIn(v)
}

// fillIn gives defaults to the fields that were left out, and reports the required ones.
func (at *Place) fillIn(v reflect.Value) {
	for field, value := range v.Fields() {
		name := field.Tag.Get("yaml")
		child := at.children[name]
		if name == "" || child != nil && child.Given {
			continue
		}
		switch example, text := field.Tag.Get("required"), field.Tag.Get("default"); {
		case example != "" && child == nil:
			at.KeyErrorf("%q is missing; add %s: %s", name, name, example)
		case text != "":
			child = at.Key(name)
			child.decodeValue(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}, value, field.Tag)
			child.Given, child.ValueAt = false, child.KeyAt
		case value.Kind() == reflect.Struct && !isScalar(value):
			at.Key(name).fillIn(value)
		}
	}
}

func (at *Place) decodeList(n *yaml.Node, v reflect.Value, tag reflect.StructTag) {
	if IsNull(n) {
		return
	}
	if n.Kind != yaml.SequenceNode {
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		at.only().decodeValue(n, v.Index(0), "")
		return
	}
	if !at.checkLength(len(n.Content), tag) || !at.Spend(len(n.Content)) {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		child := at.Index(i)
		child.KeyAt = PositionOf(item)
		child.decodeValue(item, v.Index(i), "")
		if IsNull(item) && item.Value == "" && !child.HasError { // a stray dash must not add an empty entry
			child.Unreadablef("has no value; give it one, or remove its dash")
		}
	}
}

func (at *Place) decodeMap(n *yaml.Node, v reflect.Value, tag reflect.StructTag) {
	if !at.isMapping(n, "each starting with a name") {
		return
	}
	entries := at.Entries(n)
	if !at.checkLength(len(entries), tag) {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range entries {
		child, value := at.Enter(e), reflect.New(v.Type().Elem()).Elem()
		child.decodeValue(e.Value, value, "")
		if strings.Contains(e.Key.Value, "${") {
			child.KeyErrorf("${...} is expanded in values, not in keys; write the name out")
		}
		if hasCurlyQuotes(e.Key) {
			child.KeyErrorf(curlyQuotes)
		}
		child.CheckName(child.KeyAt, e.Key.Value, tagNumber(tag, "names", MaxName))
		v.SetMapIndex(reflect.ValueOf(e.Key.Value), value)
	}
}

// isMapping reports an error for any other shape. An empty value counts as a mapping without keys.
func (at *Place) isMapping(n *yaml.Node, keys string) bool {
	switch {
	case n.Kind == yaml.MappingNode || IsNull(n):
		return true
	case n.Kind == yaml.SequenceNode:
		at.Unreadablef("is a list; write key: value pairs without dashes, %s", keys)
	case strings.Contains(n.Value, "："):
		at.Unreadablef(fullWidthColon)
	default:
		at.Unreadablef("is a single value; write key: value pairs, %s", keys)
	}
	return false
}

func (at *Place) checkLength(length int, tag reflect.StructTag) bool {
	if most := tagNumber(tag, "max", maxWork); length > most {
		at.Unreadablef("has %d entries; keep to %d", length, most)
	} else if length < tagNumber(tag, "min", 0) {
		at.Unreadablef("is empty; give it an entry")
	}
	return !at.Unread
}
