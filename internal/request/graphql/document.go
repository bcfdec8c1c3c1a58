package graphql

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"
)

func (q *Request) addCalls(o *operation) error {
	document, err := q.parse(o.document)
	if err != nil {
		return err
	}
	chosen := document.Operations
	if len(chosen) > 1 {
		chosen = slices.DeleteFunc(chosen, func(d *ast.OperationDefinition) bool { return d.Name == "" || d.Name != string(o.name) })
	}
	if len(chosen) != 1 {
		return errOperation
	}
	w := walk{
		request: q, mutation: chosen[0].Operation == ast.Mutation, fragments: map[string]ast.SelectionSet{},
		variables: &variables{text: o.variables, definitions: chosen[0].VariableDefinitions},
	}
	for _, f := range document.Fragments {
		w.fragments[f.Name] = f.SelectionSet
		if len(f.VariableDefinition) > 0 { // they would hide the operation's variables
			return errSyntax
		}
	}
	if len(w.fragments) < len(document.Fragments) {
		return errSyntax
	}
	w.add(chosen[0].SelectionSet)
	if len(q.calls) > maxCalls {
		return errSize
	}
	return nil
}

func (q *Request) parse(text []byte) (*ast.QueryDocument, error) {
	q.used.bytes += len(text)
	if q.used.bytes > maxDocumentBytes {
		return nil, errSize
	}
	source := &ast.Source{Input: string(text)}
	// Parsers disagree on which of four quotes end a block string, and on whether these line breaks end a comment.
	if !utf8.Valid(text) || strings.Contains(source.Input, `""""`) || strings.ContainsAny(source.Input, "\u0085\u2028\u2029") {
		return nil, errSyntax
	}
	if err := q.measure(source); err != nil {
		return nil, err
	}
	document, err := parser.ParseQuery(source)
	if err != nil {
		return nil, errSyntax // the parser's own message quotes the document
	}
	return document, nil
}

// measure bounds a document before the parser, which is recursive, builds anything from it.
func (q *Request) measure(source *ast.Source) error {
	tokens := lexer.New(source)
	for depth := 0; depth <= maxDepth && q.used.tokens <= maxTokens; q.used.tokens++ {
		token, err := tokens.ReadToken()
		if err != nil {
			return errSyntax
		}
		switch token.Kind {
		case lexer.EOF:
			return nil
		case lexer.BraceL, lexer.BracketL, lexer.ParenL:
			depth++
		case lexer.BraceR, lexer.BracketR, lexer.ParenR:
			depth--
		default:
		}
	}
	return errSize
}

// walk collects the top-level fields of one operation.
type walk struct {
	request   *Request
	mutation  bool
	variables *variables
	// fragments has those that are not yet spread. A server also spreads each only once, which ends any cycle.
	fragments map[string]ast.SelectionSet
}

func (w *walk) add(selections ast.SelectionSet) {
	for _, selection := range selections {
		switch s := selection.(type) {
		case *ast.Field:
			if s.Name != "__typename" {
				call := &Call{Field: s.Name, IsMutation: w.mutation, request: w.request, written: s.Arguments, variables: w.variables}
				w.request.calls = append(w.request.calls, call)
			}
		case *ast.InlineFragment:
			w.add(s.SelectionSet)
		case *ast.FragmentSpread:
			fragment := w.fragments[s.Name]
			delete(w.fragments, s.Name)
			w.add(fragment)
		}
	}
}
