package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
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
	// Absent lists values that count as none.
	Absent  []string `yaml:"absent"`
	Default *string  `yaml:"default"`
	// JWT stands in place of from: the value is a claim of the token at From.
	JWT *JWT `yaml:"jwt"`
}

// Sources gives the value of the first source that has one. It is empty when the key is left out.
type Sources []Source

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

func (o *Origin) parse(at *place) {
	kinds := []string{"ip", "buyer", "header", "cookie", "query", "form", "path", "json", "line", "lookup"}
	word, name, hasName := strings.Cut(at.text, ":")
	word, name = strings.ToLower(strings.TrimSpace(word)), strings.TrimSpace(name)
	kind := SourceKind(word)
	if strings.HasPrefix(at.path, "routes") && strings.Contains(at.path, ".order.order_id") {
		kinds = append(kinds, string(FromBody))
	}
	switch whole := kind == FromIP || kind == FromBuyer || kind == FromBody; {
	case kind == FromBody && !slices.Contains(kinds, word):
		at.errorf("body is the shop's reply, and works only in order_id; for a value in the request's body, write json:PATH or form:NAME")
	case strings.Contains(word, "："):
		at.errorf("%s has a full-width colon (：); write a plain : instead", at.shown())
	case !slices.Contains(kinds, word) && closest(word, kinds) != "":
		at.errorf("%s is not a source; %s", at.shown(), suggest(word, kinds))
	case !slices.Contains(kinds, word):
		at.errorf("%s is not a source; say where the value is: ip, buyer, header:NAME, cookie:NAME, query:NAME, form:NAME, path:NAME, json:PATH, line:FIELD or lookup:NAME.FIELD", at.shown())
	case whole && hasName:
		at.errorf("%s takes no name; write just %[1]s", word)
	case !whole && name == "":
		at.errorf("%s needs a name; write %[1]s:NAME, with no space after the colon", word)
	case len(name) > maxName || strings.ContainsFunc(name, isInvisible):
		at.errorf("the name after %s: is too long or holds a control character; keep it to %d bytes of text", word, maxName)
	case kind == FromHeader && !isToken(name):
		at.errorf("%s does not name a header; write it like header:X-User-Id", at.shown())
	case kind == FromCookie && strings.ContainsAny(name, " ;="):
		at.errorf("%s does not name a cookie; write it like cookie:session", at.shown())
	case kind == FromLookup && !isDottedPath(name):
		at.errorf("%s does not name a lookup's field; write it like lookup:cart.items.0.sku", at.shown())
	case (kind == FromJSON || kind == FromLine) && !isDottedPath(name):
		at.errorf("%s is not a path of keys; join keys and indexes with dots, as in %s:items.0.sku", at.shown(), word)
	default:
		*o = Origin{Kind: kind, Name: name}
	}
}

// isDottedPath refuses the JSONPath habits $.a and a[0], which would be looked for as keys and never found.
func isDottedPath(path string) bool {
	return !slices.Contains(strings.Split(path, "."), "") && !strings.HasPrefix(path, "$.") && !strings.ContainsAny(path, "[]")
}

func (s *Source) decode(at *place, n *yaml.Node) {
	switch {
	case n.Kind == yaml.ScalarNode:
		if at.readText(n) {
			s.From.parse(at)
		}
	case n.Kind == yaml.MappingNode && len(n.Content) == 2 && isNamedKind(n.Content[0].Value):
		at.unreadable("a source has no space after its colon; write %s:NAME", n.Content[0].Value)
	default:
		for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
			if n.Content[i].Value == "jwt" {
				at.key("from") // once it has a place, it is not asked for
			}
		}
		if at.decodeStruct(n, reflect.ValueOf(s).Elem()); s.JWT != nil {
			s.From = s.JWT.From.From
		}
	}
}

func isNamedKind(word string) bool {
	return slices.Contains([]SourceKind{FromHeader, FromCookie, FromQuery, FromForm, FromPath, FromJSON, FromLine, FromLookup}, SourceKind(word))
}

func (s *Source) check(at *place, c *Config) {
	if s.JWT != nil {
		checkJWTPlace(at)
	} else if s.From.Kind == FromLookup {
		checkLookupSource(at, c, s.From)
	}
	if s.Default != nil && at.key("default").sound() && *s.Default == "" {
		at.key("default").empty()
	}
}

func checkJWTPlace(at *place) {
	if list := at.parent.path; strings.HasSuffix(list, ".has") || strings.HasSuffix(list, ".order_id") {
		at.key("jwt").keyErrorf("a token is not verified here; use a plain source, such as header:NAME")
	} else if at.key("from").given {
		at.key("from").keyErrorf("cannot stand beside jwt; move it inside")
	}
}

// isPlain means that the source is of this kind, and its value is taken as it comes.
func (s *Source) isPlain(kind SourceKind) bool {
	return s.From.Kind == kind && s.Strip == nil && s.Pattern == nil
}

// isSent means that the client sends the value, in a header, the query or the body.
func (k SourceKind) isSent() bool {
	return slices.Contains([]SourceKind{FromHeader, FromCookie, FromQuery, FromForm, FromJSON}, k)
}

func (s *Source) equal(other Source) bool { return reflect.DeepEqual(*s, other) }

func (ss Sources) has(kind SourceKind) bool {
	return slices.ContainsFunc(ss, func(s Source) bool { return s.From.Kind == kind })
}

func (ss Sources) checkNoLine(at *place) {
	for i, s := range ss {
		if s.From.Kind == FromLine {
			at.index(i).errorf("line: works only in the sku and quantity of an order with lines; add lines, or read the value from the request, as with json:")
		}
	}
}

func (ss Sources) checkBuyer(at *place) {
	ss.checkNoLine(at)
	for i, s := range ss {
		if s.From.Kind == FromBuyer {
			at.index(i).errorf("the buyer cannot be read from buyer; say where it is, as in header:X-User-Id")
		}
	}
	if slices.ContainsFunc(ss, func(s Source) bool { return s.JWT == nil && s.From.Kind != FromIP && s.From.Kind != FromLookup }) {
		at.warnf("is not verified, so a client can pose as many buyers; have a proxy in front set it, or be sure that the shop refuses false ones")
	}
}
