package main

import (
	"net/netip"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/stockgate/stockgate/internal/config"
)

// ownForm is the schema of a type that its tags do not describe, and nil for the others.
// The patterns are wider than the loader, so that an editor marks nothing that works.
func (w *walker) ownForm(t reflect.Type, at topic) *schema {
	shared := func(name string, forms ...*schema) *schema {
		return w.define(name, func() *schema { return orVariable(forms...) })
	}
	switch reflect.Zero(t).Interface().(type) {
	case time.Duration:
		zero := &schema{Type: []string{"number"}, Minimum: new(0), Maximum: new(0)}
		return shared("duration", matching(`^\s*(0|[0-9._]+\s*[^0-9._\s].*)$`, "500ms", "90s", "1h30m", "3d"), zero)
	case time.Time:
		return shared("time", matching(`^\s*[0-9]{4}`, "2027-01-01T10:00:00+08:00"))
	case config.Size:
		return shared("size", matching(`^\s*[0-9._]+\s*[A-Za-z]*\s*$`, "32KB", "1MB"), ofType("number"))
	case config.Rate:
		return shared("rate", matching(`^\s*[0-9._]+\s*[^0-9._\s]`, "20/s", "120/m", "10/h"))
	case config.Score:
		return shared("score", &schema{Type: []string{"number"}, Minimum: new(0), Maximum: new(1)}, matching(`^[0-9.]+$`))
	case netip.Prefix:
		return shared("network", matching(`[.:]`, "10.0.0.0/8"))
	case regexp.Regexp, config.Condition:
		return text()
	case config.JSONText:
		return new(schema)
	case config.Algorithm:
		return words(strings.Fields("HS256 HS384 HS512 RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA")...)
	case config.Total:
		return anyOf(w.integer(`min:"0"`), matching("^"+anyCase("lookup")+":", "lookup:shelf.quantity"))
	case config.Clients:
		return w.value(reflect.TypeFor[[]string](), "", at)
	case config.By:
		return anyOf(words("all"), w.value(reflect.TypeFor[config.Sources](), `min:"1"`, at))
	case config.Origin:
		return shared("short_source", shortSource())
	case config.Source:
		return w.define("source", func() *schema { return w.shortOrLongSource(t) })
	case config.Outcome:
		long := w.object(t, at)
		long.Type, long.Required = []string{"object"}, []string{"succeeded", "failed"}
		return anyOf(words(string(config.ByHTTPStatus), string(config.ByOrderStatus), string(config.ByFoundOrder)), long)
	case config.Replies:
		return w.define("replies", func() *schema { return w.replies(at) })
	case config.Wording:
		return anyOf(text(), &schema{Type: []string{"object"}, Others: text()})
	case config.Filter:
		return w.define("filter", w.filter)
	}
	return nil
}

func shortSource() *schema {
	whole := []string{string(config.FromIP), string(config.FromBuyer), string(config.FromBody)}
	examples := append([]string{}, whole...)
	var named []string
	for _, kind := range []config.SourceKind{
		config.FromHeader, config.FromCookie, config.FromQuery, config.FromForm,
		config.FromPath, config.FromJSON, config.FromGraphQL, config.FromLine, config.FromLookup,
	} {
		named, examples = append(named, string(kind)), append(examples, string(kind)+":NAME")
	}
	return matching(`^\s*(`+anyCase(whole...)+`\s*$|`+anyCase(named...)+`\s*:.)`, examples...)
}

// shortOrLongSource needs from, or jwt in its place.
func (w *walker) shortOrLongSource(t reflect.Type) *schema {
	long := w.object(t, topic{section: "sources"})
	long.Required, long.AnyOf = nil, []*schema{{Required: []string{"from"}}, {Required: []string{"jwt"}}}
	return anyOf(w.value(reflect.TypeFor[config.Origin](), "", topic{}), long)
}

func (w *walker) replies(at topic) *schema {
	reply := w.define("reply", func() *schema { return w.object(reflect.TypeFor[config.Reply](), at) })
	s := &schema{Type: mayBeEmpty("object", true), Properties: map[string]*schema{}, Others: false}
	for _, reason := range append(config.Reasons(), "default") {
		s.Properties[reason] = reply
	}
	return s
}

// filter is a bare word, or one key with its argument.
func (w *walker) filter() *schema {
	at := topic{section: "filters"}
	oneAtATime := w.object(reflect.TypeFor[config.OneAtATime](), topic{})
	keyed := &schema{Type: []string{"object"}, MinProperties: new(1), MaxProperties: new(1), Others: false, Properties: map[string]*schema{
		string(config.LimitFilter): text(), string(config.CaptchaFilter): text(), string(config.RoomFilter): text(), string(config.OneAtATimeFilter): oneAtATime,
		string(config.PaymentFilter):  w.object(reflect.TypeFor[config.Payment](), topic{}),
		string(config.RememberFilter): text(),
		string(config.CustomFilter):   anyOf(text(), w.object(reflect.TypeFor[config.Custom](), topic{})),
	}}
	bare := []string{string(config.StockCheckFilter), string(config.StockFilter), string(config.DenyFilter)}
	for _, kind := range bare {
		keyed.Properties[kind] = ofType("null")
	}
	keyed.KeysMatching = map[string]*schema{}
	for kind, s := range keyed.Properties {
		keyed.KeysMatching["^"+anyCase(kind)+"$"] = new(schema) // a filter's name is a word, in any letter case
		s.Description = w.manual.describe(at, kind)
	}
	return anyOf(words(bare...), keyed)
}
