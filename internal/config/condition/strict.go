package condition

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
)

// functions are those of expr's that neither depend on the time nor return much more than their input.
const functions = "all any none one count filter map first last keys len type int float string abs " +
	"lower upper trim trimPrefix trimSuffix hasPrefix hasSuffix split fromJSON"

// strict rewrites every access to the reply as a call of a method of evaluation. The last argument of Body, JSON and
// Field says whether a missing value may count as nil.
type strict struct {
	mistake *Mistake
	// nonASCII collects the characters outside ASCII.
	nonASCII []rune
}

// Visit sees a node after its children.
func (s *strict) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		s.name(node, n)
	case *ast.StringNode:
		s.note(n.Value)
	case *ast.MemberNode:
		if n.Optional {
			allowMissing(n.Node, "JSON")
		}
		ast.Patch(node, call("Field", n.Node, n.Property, &ast.BoolNode{}))
	case *ast.ChainNode:
		allowMissingPath(n.Node)
		*node = n.Node
	case *ast.BinaryNode:
		if pattern, ok := n.Right.(*ast.StringNode); ok && n.Operator == "matches" {
			if parsed, err := syntax.Parse(pattern.Value, syntax.Perl); err == nil {
				s.note(parsed.String()) // which spells out escapes such as \x{4e0b}
			}
		}
		if n.Operator == "??" {
			allowMissing(n.Left, "Body")
			allowMissing(n.Left, "JSON")
			allowMissingPath(n.Left)
		}
	case *ast.BuiltinNode:
		if !slices.Contains(strings.Fields(functions), n.Name) {
			s.refuse(n, n.Name+" is not among the functions allowed ("+functions+")")
		}
	case *ast.VariableDeclaratorNode:
		s.refuse(n, "let is not allowed") // a variable could be used again and again at no charge
	}
}

func (s *strict) note(text string) {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			s.nonASCII = append(s.nonASCII, c)
		}
	}
}

func (s *strict) name(node *ast.Node, n *ast.IdentifierNode) {
	switch n.Value {
	case "status":
		ast.Patch(node, call("Status"))
	case "body":
		ast.Patch(node, call("Body", &ast.BoolNode{}))
	case "json":
		ast.Patch(node, call("JSON", &ast.BoolNode{}))
	case "header":
		ast.Patch(node, &ast.IdentifierNode{Value: "Header"})
	case "$env":
		s.refuse(n, "unknown name $env")
	}
}

func (s *strict) refuse(n ast.Node, message string) {
	if s.mistake == nil {
		s.mistake = &Mistake{n.Location().From, message}
	}
}

func call(method string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: method}, Arguments: arguments}
}

// allowMissing lets n give nil for what is missing, if it calls that method. It returns the call's first argument.
func allowMissing(n ast.Node, method string) ast.Node {
	if c, ok := n.(*ast.CallNode); ok {
		if callee, ok := c.Callee.(*ast.IdentifierNode); ok && callee.Value == method {
			c.Arguments[len(c.Arguments)-1] = &ast.BoolNode{Value: true}
			return c.Arguments[0]
		}
	}
	return nil
}

func allowMissingPath(n ast.Node) {
	for n != nil {
		n = allowMissing(n, "Field")
	}
}
