package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// Set reads a JSON value into one key of a section, such as a Limit's rate, by the rules of the file.
// Variables are not expanded. After an error the section is as it was.
func Set(section any, key string, value json.RawMessage) error {
	field, tag := fieldOf(section, key)
	read := reflect.New(field.Type()).Elem()
	if err := decode.FromJSON(key, value, read, tag).Err(); err != nil {
		return err
	}
	field.Set(read)
	if l, ok := section.(*Limit); ok {
		l.burstFollows = l.burstFollows && key != "burst"
		l.followRate()
	}
	return nil
}

// Get gives a key of a section as Set would take it, or null for one that is not set.
func Get(section any, key string) (json.RawMessage, error) {
	field, tag := fieldOf(section, key)
	switch value := field.Interface().(type) {
	case Rate:
		return json.Marshal(value.String())
	case Clients:
		return json.Marshal(append([]string{}, value.Values...))
	case time.Duration:
		return json.Marshal(value.String())
	case bool:
	default:
		if field.IsZero() && tag.Get("default") == "" {
			return json.RawMessage("null"), nil
		}
	}
	return json.Marshal(field.Interface())
}

// CheckClients finds an entry of a JSON list that this limit could never match.
func (l *Limit) CheckClients(key string, list json.RawMessage) error {
	var clients Clients
	at := decode.FromJSON(key, list, reflect.ValueOf(&clients).Elem(), "")
	clients.checkNetworks(at, l.onlyNetworks())
	return at.Err()
}

func fieldOf(section any, key string) (reflect.Value, reflect.StructTag) {
	for field, value := range reflect.ValueOf(section).Elem().Fields() {
		if field.Tag.Get("yaml") == key {
			return value, field.Tag
		}
	}
	panic(fmt.Sprintf("config: %T has no key %q", section, key))
}
