package config

import (
	"slices"
	"time"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// The parameters of a lookup that remembers.
const (
	// RememberedKey is also a field of each row.
	RememberedKey = "key"
	// RememberedOwner is optional, and is read from both requests. Each of its values has keys of its own.
	RememberedOwner = "owner"
)

// Remember makes a lookup answer with the rows of an earlier reply, which the filter remember has kept.
type Remember struct {
	// Key is where that reply has the key. Required.
	Key Sources `yaml:"key" required:"json:data.key" min:"1" max:"16"`
	// Fields are those to keep of each row. Required.
	Fields []string `yaml:"fields" required:"[sku, quantity]" min:"1" max:"16"`
	// For is how long the rows are kept. Default 15m.
	For time.Duration `yaml:"for" default:"15m" min:"1s" max:"24h"`
}

func (m *Remember) Check(at *decode.Place, _ *Config) {
	for i, s := range m.Key {
		if source := at.Key("key").Index(i); source.Valid() && (s.JWT != nil || s.From.Kind != FromJSON && s.From.Kind != FromHeader) {
			source.Errorf("is read from the shop's reply; use json:PATH or header:NAME")
		}
	}
	for i, name := range m.Fields {
		switch field := at.Key("fields").Index(i); {
		case !field.Valid():
		case name == RememberedKey:
			field.Errorf("every row has the lookup's key as its field key; remove it from the list")
		case !isDottedPath(name):
			field.Errorf("%s is not a path of keys; join keys and indexes with dots, as in product.sku", field.Display())
		}
	}
}

func (l *Lookup) checkRemembered(at *decode.Place) {
	for _, key := range []string{"database", "sql", "upstream", "get", "post", "body", "headers", "forward"} {
		if at.Key(key).Given {
			at.Key(key).KeyErrorf("is for a lookup that asks the shop, and this one remembers a reply; remove it, or remember")
		}
	}
	l.checkRows(at)
}

// checkKept reports a field that the lookup will not have. The lookup may be nil.
func (l *Lookup) checkKept(at *decode.Place, field string) {
	if l == nil || l.Remember == nil || len(l.Remember.Fields) == 0 || !at.Valid() {
		return
	}
	if field != RememberedKey && !slices.Contains(l.Remember.Fields, field) {
		at.Errorf("the lookup does not keep the field %s; add it to remember.fields", decode.Quote(field))
	}
}

func (r *Route) checkRemember(route, at *decode.Place, name string, c *Config) {
	if l := resolve(at, name, "lookups", c.Lookups); l != nil && l.Remember == nil {
		at.Errorf("lookup %s asks the shop, so there is nothing to remember for it; give it remember: {key: ..., fields: [...]}", decode.Quote(name))
	}
	if l := c.Lookups[name]; l != nil {
		r.checkReadable(route, at, "the lookup's owner", l.Params[RememberedOwner])
	}
	if r.Shadow {
		route.Key("shadow").Warnf("a route in shadow remembers nothing, so the orders that need its rows are refused; put only the order's route in shadow")
	}
}

// isRemembered reports whether some route keeps rows for the lookup.
func (c *Config) isRemembered(name string) bool {
	return slices.ContainsFunc(c.Routes, func(r *Route) bool {
		return r != nil && slices.ContainsFunc(r.Filters, func(f Filter) bool { return f.Kind == RememberFilter && f.Name == name })
	})
}
