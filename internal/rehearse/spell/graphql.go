package spell

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

// mutation matches a document up to its first field: all before the selection, an alias, and the field's name.
var mutation = regexp.MustCompile(`(?s)^(.*?\bmutation\b\s*(\w*)\s*(?:\([^)]*\))?[^{]*\{)\s*(\w+\s*:\s*)?(\w+)`)

// operation is the body of a GraphQL request.
type operation struct {
	Query         string          `json:"query,omitempty"`
	OperationName string          `json:"operationName,omitempty"`
	Variables     json.RawMessage `json:"variables,omitempty"`
	Extensions    json.RawMessage `json:"extensions,omitempty"`
}

func (o operation) String() string {
	text, _ := json.Marshal(o) // its raw parts were parsed
	return string(text)
}

func operationOf(r exchange.Request) (o operation, ok bool) {
	return o, json.Unmarshal([]byte(r.Body), &o) == nil && mutation.MatchString(o.Query)
}

// document is a mutation, cut around the name of its first field.
type document struct{ head, name, alias, field, rest string }

func (o operation) document() document {
	found := mutation.FindStringSubmatch(o.Query)
	return document{found[1], found[2], found[3], found[4], o.Query[len(found[0]):]}
}

// selectionEnd is the place of the brace that closes the operation.
func (d document) selectionEnd() int {
	depth, inString := 1, false
	for i := 0; i < len(d.rest); i++ {
		switch c := d.rest[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case c == '{' && !inString:
			depth++
		case c == '}' && !inString:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(d.rest)
}

func (s *speller) graphQL() {
	if _, ok := operationOf(s.order); !ok {
		return
	}
	finisher := func(change func(exchange.Request, operation) exchange.Request) func(exchange.Request) exchange.Request {
		return func(r exchange.Request) exchange.Request {
			if o, ok := operationOf(r); ok {
				return change(r, o)
			}
			return r
		}
	}
	request := func(name string, change func(exchange.Request, operation) exchange.Request) {
		s.addFinished(GraphQL, name, s.order, finisher(change))
	}
	body := func(name string, write func(operation) string) {
		request(name, func(r exchange.Request, o operation) exchange.Request {
			return withBody(r, exchange.JSONType, write(o))
		})
	}
	query := func(name string, write func(document) string) {
		body(name, func(o operation) string {
			o.Query = write(o.document())
			return o.String()
		})
	}
	query("a GraphQL alias", func(d document) string { return d.head + " other: " + d.field + d.rest })
	query("a GraphQL comment and commas", func(d document) string { return d.head + ",#x\r" + d.alias + d.field + " #x\n," + d.rest })
	query("another GraphQL field first", func(d document) string { return d.head + " __typename " + d.alias + d.field + d.rest })
	query("an inline GraphQL fragment", func(d document) string {
		end := d.selectionEnd()
		return d.head + " ... on Mutation { " + d.alias + d.field + d.rest[:end] + "}" + d.rest[end:]
	})
	query("a named GraphQL fragment", func(d document) string {
		return d.head + " ...Rehearsed } fragment Rehearsed on Mutation { " + d.alias + d.field + d.rest
	})
	body("the second of two GraphQL operations", func(o operation) string {
		d := o.document()
		if o.OperationName = cmp.Or(d.name, "Second"); d.name == "" {
			o.Query = mutationWord.ReplaceAllString(d.head, "mutation Second ") + d.alias + d.field + d.rest
		}
		o.Query = "query First { __typename } " + o.Query
		return o.String()
	})
	body("escapes in the GraphQL document", func(o operation) string {
		return exchange.RewriteJSON(o.String(), func(leaf exchange.Leaf) string {
			if leaf.IsKey || leaf.Value != o.Query {
				return ""
			}
			d := o.document()
			head := exchange.Quote(d.head + " " + d.alias)
			return fmt.Sprintf(`%s\u%04x%s`, head[:len(head)-1], d.field[0], exchange.Quote(d.field[1:] + d.rest)[1:])
		})
	})
	body("a GraphQL batch", func(o operation) string { return "[" + o.String() + "]" })
	body("the second of a GraphQL batch", func(o operation) string { return `[{"query":"{__typename}"},` + o.String() + "]" })
	request("GraphQL as an upload, in the field operations", func(r exchange.Request, o operation) exchange.Request {
		form := exchange.JoinForm([]exchange.Field{exchange.NewField("operations", o.String()), exchange.NewField("map", "{}")})
		return withBody(r, exchange.MultipartType, form).With("Apollo-Require-Preflight", "true")
	})
	request("GraphQL as application/graphql", func(r exchange.Request, o operation) exchange.Request {
		return withQuery(withBody(r, "application/graphql", o.Query), string(exchange.NewField("variables", cmp.Or(string(o.Variables), "{}"))))
	})
	request("GraphQL by GET", func(r exchange.Request, o operation) exchange.Request {
		r.Method = http.MethodGet
		fields := []exchange.Field{exchange.NewField("query", o.Query), exchange.NewField("variables", cmp.Or(string(o.Variables), "{}"))}
		return withQuery(withBody(r, "", ""), exchange.JoinForm(fields)).With("Apollo-Require-Preflight", "true")
	})
	persisted := func(withText bool) func(exchange.Request) exchange.Request {
		return finisher(func(r exchange.Request, o operation) exchange.Request {
			o.Extensions = fmt.Appendf(nil, `{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte(o.Query)))
			if !withText {
				o.Query = ""
			}
			return withBody(r, exchange.JSONType, o.String())
		})
	}
	s.addFinished(GraphQL, "a persisted GraphQL query, sent by its hash", s.order, persisted(false))
	s.list[len(s.list)-1].Register = persisted(true)
}

var mutationWord = regexp.MustCompile(`\bmutation\b`)
