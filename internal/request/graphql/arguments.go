package graphql

import (
	"encoding/json"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/stockgate/stockgate/internal/request/strict"
)

// Call is one top-level field of an operation.
type Call struct {
	// Field is the field's own name, never its alias.
	Field      string
	IsMutation bool

	request   *Request
	written   ast.ArgumentList
	variables *variables
	arguments *strict.JSON
	err       error
}

// Arguments returns the call's arguments as one JSON object, with the values of its variables filled in.
func (c *Call) Arguments() (*strict.JSON, error) {
	if c.arguments != nil || c.err != nil {
		return c.arguments, c.err
	}
	object := &ast.Value{Kind: ast.ObjectValue}
	for _, a := range c.written {
		object.Children = append(object.Children, &ast.ChildValue{Name: a.Name, Value: a.Value})
	}
	w := jsonWriter{variables: c.variables, limit: maxArgumentBytes - c.request.used.arguments}
	c.err = w.write(object)
	c.request.used.arguments += len(w.text)
	c.arguments = &strict.JSON{}
	if c.err == nil && !c.arguments.Parse(w.text) {
		c.err = errArguments
	}
	return c.arguments, c.err
}

// jsonWriter keeps a repeated name, so that package strict finds it ambiguous.
type jsonWriter struct {
	variables *variables
	text      []byte
	// limit is needed because a large variable can be used many times.
	limit int
}

func (w *jsonWriter) write(v *ast.Value) error {
	switch v.Kind {
	case ast.Variable:
		switch found, err := w.variables.find(v.Raw); {
		case err != nil:
			return err
		case found.given != nil:
			w.text = append(w.text, found.given...)
		case found.fallback != nil:
			return w.write(found.fallback)
		default:
			w.text = append(w.text, "null"...)
		}
	case ast.StringValue, ast.BlockValue, ast.EnumValue:
		// The parser replaces half a surrogate pair. As in package strict it becomes NUL, which no identifier may have.
		quoted, _ := json.Marshal(strings.ReplaceAll(v.Raw, "\ufffd", "\x00")) // a string cannot fail
		w.text = append(w.text, quoted...)
	case ast.ListValue:
		return w.writeChildren('[', v.Children, ']')
	case ast.ObjectValue:
		return w.writeChildren('{', v.Children, '}')
	default:
		w.text = append(w.text, v.Raw...)
	}
	if len(w.text) > w.limit {
		return errArguments
	}
	return nil
}

func (w *jsonWriter) writeChildren(opener byte, children ast.ChildValueList, closer byte) error {
	w.text = append(w.text, opener)
	for i, child := range children {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		if opener == '{' {
			w.text = append(w.text, `"`+child.Name+`":`...) // a name needs no escapes
		}
		if err := w.write(child.Value); err != nil {
			return err
		}
	}
	w.text = append(w.text, closer)
	if len(w.text) > w.limit {
		return errArguments
	}
	return nil
}

// variables are those of one operation.
type variables struct {
	text        []byte
	definitions ast.VariableDefinitionList
	// values is filled at the first use.
	values map[string]variable
	err    error
}

// variable has the JSON that the request gives, or else the document's default, or neither.
type variable struct {
	given    []byte
	fallback *ast.Value
}

func (v *variables) find(name string) (variable, error) {
	if v.values == nil {
		v.values = map[string]variable{}
		v.err = v.read()
	}
	found, ok := v.values[name]
	if !ok && v.err == nil {
		return found, errSyntax
	}
	return found, v.err
}

func (v *variables) read() error {
	for _, d := range v.definitions {
		v.values[d.Variable] = variable{fallback: d.DefaultValue}
	}
	if len(v.values) < len(v.definitions) {
		return errSyntax
	}
	if text := string(v.text); text == "" || text == "null" || text == "[]" { // PHP writes an empty object as []
		return nil
	}
	var given strict.JSON
	if !given.Parse(v.text) || !given.IsObject() {
		return errVariables
	}
	for n := range given.Elements(strict.Root) {
		name := string(given.Key(n))
		known, isDefined := v.values[name]
		if known.given != nil || strings.ContainsRune(name, 0) {
			return errVariables
		}
		if isDefined {
			v.values[name] = variable{given: given.Raw(n)}
		}
	}
	return nil
}
