package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"
)

// FromJSON decodes one JSON value by the rules of a file, without expanding variables or running checks.
// The caller may check the place further, and then calls its Err.
func FromJSON(key string, value json.RawMessage, into reflect.Value, tag reflect.StructTag) *Place {
	at := NewFile("", nil).root.Key(key)
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var parsed any
	_ = decoder.Decode(&parsed) // what is not JSON stays nil, and has no node
	if n := nodeOf(parsed); n == nil {
		at.Unreadablef("is not text, a number, true, false or a list of those; send it as the file would have it")
	} else {
		at.decodeValue(n, into, tag)
	}
	return at
}

func nodeOf(value any) *yaml.Node {
	switch value := value.(type) {
	case string, json.Number, bool:
		text := strings.ReplaceAll(fmt.Sprint(value), "${", "$${")
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
	case []any:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, entry := range value {
			n := nodeOf(entry)
			if n == nil {
				return nil
			}
			list.Content = append(list.Content, n)
		}
		return list
	}
	return nil
}

// Err returns the file's first problem, without a position, or nil.
func (at *Place) Err() error {
	if len(at.file.errors) == 0 {
		return nil
	}
	return errors.New(at.file.errors[0].Key + ": " + at.file.errors[0].Message)
}
