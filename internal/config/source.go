package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// SourceKind is the part of a source before its colon.
type SourceKind string

// The places that a value can be read from.
const (
	FromIP     SourceKind = "ip"
	FromBuyer  SourceKind = "buyer"
	FromHeader SourceKind = "header"
	FromCookie SourceKind = "cookie"
	FromQuery  SourceKind = "query"
	FromForm   SourceKind = "form"
	FromPath   SourceKind = "path"
	FromJSON   SourceKind = "json"
	FromLine   SourceKind = "line"
	FromLookup SourceKind = "lookup"
	// FromGraphQL is a top-level field of a GraphQL request, or one of its arguments.
	FromGraphQL SourceKind = "graphql"
	// FromBody is the whole body of the shop's reply. Only order_id reads it.
	FromBody SourceKind = "body"
)

// Origin is the short form of a source, such as header:X-User-Id or json:a.b.0.c.
type Origin struct {
	Kind SourceKind
	// Name is the text after the colon.
	Name string
}

// Source says where a value is and how to clean it. The fields apply in the order written here.
type Source struct {
	From  Origin         `yaml:"from" required:"header:NAME"`
	Strip *regexp.Regexp `yaml:"strip"`
	// Pattern keeps its first group, or all of its match.
	Pattern *regexp.Regexp `yaml:"pattern"`
	Lower   bool           `yaml:"lower"`
	// Email gives all variants of an e-mail address one spelling.
	Email bool `yaml:"email"`
	// Absent lists values that count as none.
	Absent  []string `yaml:"absent"`
	Default *string  `yaml:"default"`
	// JWT stands in place of from: the value is a claim of the token at From.
	JWT *JWT `yaml:"jwt"`
}

// Sources gives the value of the first source that has one. It is empty when the key is left out.
type Sources []Source

// AllowsNull is false: a key with no source is a mistake, and must not mean that nothing is read.
func (*Sources) AllowsNull() bool { return false }

// String is the origin as it is written.
func (o Origin) String() string {
	if o.Name == "" {
		return string(o.Kind)
	}
	return string(o.Kind) + ":" + o.Name
}

// Lookup splits the name of a lookup: source.
func (o Origin) Lookup() (name, field string) {
	name, field, _ = strings.Cut(o.Name, ".")
	return name, field
}

func (o *Origin) ParseText(at *decode.Place) {
	kinds := []string{"ip", "buyer", "header", "cookie", "query", "form", "path", "json", "graphql", "line", "lookup"}
	word, name, hasName := strings.Cut(at.Text, ":")
	word, name = strings.ToLower(strings.TrimSpace(word)), strings.TrimSpace(name)
	kind := SourceKind(word)
	if strings.HasPrefix(at.Path, "routes") && strings.Contains(at.Path, ".order.order_id") {
		kinds = append(kinds, string(FromBody))
	}
	switch whole := kind == FromIP || kind == FromBuyer || kind == FromBody; {
	case kind == FromBody && !slices.Contains(kinds, word):
		at.Errorf("body is the shop's reply, and works only in order_id; for a value in the request's body, write json:PATH or form:NAME")
	case strings.Contains(word, "："):
		at.Errorf("%s has a full-width colon (：); write a plain : instead", at.Display())
	case !slices.Contains(kinds, word) && decode.Closest(word, kinds) != "":
		at.Errorf("%s is not a source; %s", at.Display(), decode.Suggest(word, kinds))
	case !slices.Contains(kinds, word):
		at.Errorf("%s is not a source; say where the value is: ip, buyer, header:NAME, cookie:NAME, query:NAME, form:NAME, path:NAME, json:PATH, graphql:FIELD.ARGUMENT, line:FIELD or lookup:NAME.FIELD", at.Display())
	case whole && hasName:
		at.Errorf("%s takes no name; write just %[1]s", word)
	case !whole && name == "":
		at.Errorf("%s needs a name; write %[1]s:NAME, with no space after the colon", word)
	case len(name) > decode.MaxName || strings.ContainsFunc(name, decode.IsInvisible):
		at.Errorf("the name after %s: is too long or holds a control character; keep it to %d bytes of text", word, decode.MaxName)
	case kind == FromHeader && !isToken(name):
		at.Errorf("%s does not name a header; write it like header:X-User-Id", at.Display())
	case kind == FromCookie && strings.ContainsAny(name, " ;="):
		at.Errorf("%s does not name a cookie; write it like cookie:session", at.Display())
	case kind == FromCookie && (name == "*" || strings.Contains(name[:len(name)-1], "*")):
		at.Errorf("%s has a * out of place; write the start of the name and then *, like cookie:session_*", at.Display())
	case kind == FromGraphQL && graphQLProblem(at, name) != "":
		at.Errorf("%s %s", at.Display(), graphQLProblem(at, name))
	case kind == FromLookup && !isDottedPath(name):
		at.Errorf("%s does not name a lookup's field; write it like lookup:cart.items.0.sku", at.Display())
	case (kind == FromJSON || kind == FromLine) && !isDottedPath(name):
		at.Errorf("%s is not a path of keys; join keys and indexes with dots, as in %s:items.0.sku", at.Display(), word)
	default:
		*o = Origin{Kind: kind, Name: name}
	}
}

// isDottedPath refuses the JSONPath habits $.a and a[0], which would be looked for as keys and never found.
func isDottedPath(path string) bool {
	return !slices.Contains(strings.Split(path, "."), "") && !strings.HasPrefix(path, "$.") && !strings.ContainsAny(path, "[]")
}

func (s *Source) DecodeYAML(at *decode.Place, n *yaml.Node) {
	switch {
	case n.Kind == yaml.ScalarNode:
		if at.ReadText(n) {
			s.From.ParseText(at)
		}
	case n.Kind == yaml.MappingNode && len(n.Content) == 2 && isNamedKind(n.Content[0].Value):
		at.Unreadablef("a source has no space after its colon; write %s:NAME", n.Content[0].Value)
	default:
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if n.Content[i].Value == "jwt" {
				at.Key("from") // a key that has a place is not reported as missing
			}
		}
		at.Struct(n, s)
		if s.JWT != nil {
			s.From = s.JWT.From.From
		}
	}
}

func isNamedKind(word string) bool {
	return slices.Contains([]SourceKind{FromHeader, FromCookie, FromQuery, FromForm, FromPath, FromJSON, FromGraphQL, FromLine, FromLookup}, SourceKind(word))
}

func (s *Source) Check(at *decode.Place, c *Config) {
	if s.JWT != nil {
		checkJWTPlace(at)
	} else if s.From.Kind == FromLookup {
		checkLookupSource(at, c, s.From)
	}
	if s.Default != nil && at.Key("default").Valid() && *s.Default == "" {
		at.Key("default").ReportEmpty()
	}
}

func checkJWTPlace(at *decode.Place) {
	if list := at.Parent.Path; strings.HasSuffix(list, ".has") || strings.HasSuffix(list, ".order_id") {
		at.Key("jwt").KeyErrorf("a token is not verified here; use a plain source, such as header:NAME")
	} else if at.Key("from").Given {
		at.Key("from").KeyErrorf("cannot stand beside jwt; move it inside")
	}
}

// isPlain means that the source is of this kind, and its value is taken as it comes.
func (s *Source) isPlain(kind SourceKind) bool {
	return s.From.Kind == kind && s.Strip == nil && s.Pattern == nil
}

// isSent means that the client sends the value, in a header, the query or the body.
func (k SourceKind) isSent() bool {
	return slices.Contains([]SourceKind{FromHeader, FromCookie, FromQuery, FromForm, FromJSON, FromGraphQL}, k)
}

func (s *Source) equal(other Source) bool { return reflect.DeepEqual(*s, other) }

func (ss Sources) has(kind SourceKind) bool {
	return slices.ContainsFunc(ss, func(s Source) bool { return s.From.Kind == kind })
}

func (ss Sources) checkNoLine(at *decode.Place) {
	for i, s := range ss {
		if s.From.Kind == FromLine {
			at.Index(i).Errorf("line: works only in the sku and quantity of an order with lines; add lines, or read the value from the request, as with json:")
		}
	}
}

func (ss Sources) checkBuyer(at *decode.Place) {
	ss.checkNoLine(at)
	for i, s := range ss {
		if s.From.Kind == FromBuyer {
			at.Index(i).Errorf("the buyer cannot be read from buyer; say where it is, as in header:X-User-Id")
		}
	}
	if slices.ContainsFunc(ss, func(s Source) bool { return s.JWT == nil && s.From.Kind != FromIP && s.From.Kind != FromLookup }) {
		at.Warnf("is not verified, so a client can pose as many buyers; have a proxy in front set it, or be sure that the shop refuses false ones")
	}
}

// MayBeSecret reports whether a value from these sources could be a credential, and so must not be shown. A token's
// claim and a lookup's result are never credentials, even if a credential was used to get them.
func (ss Sources) MayBeSecret() bool {
	return slices.ContainsFunc(ss, func(s Source) bool {
		if s.JWT != nil || s.From.Kind == FromLookup {
			return false
		}
		name := strings.ToLower(s.From.Name)
		return s.From.Kind == FromCookie || s.From.Kind == FromQuery ||
			slices.ContainsFunc([]string{"auth", "cookie", "token", "sess", "sid", "key", "secret", "pass", "jwt"},
				func(word string) bool { return strings.Contains(name, word) })
	})
}
