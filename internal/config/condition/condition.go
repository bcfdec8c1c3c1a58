// Package condition compiles and tests expr-lang conditions over a shop's reply.
//
// Unlike plain expr, it takes what is missing for an error rather than for nil, so that
// json.code != 200 is not true of a reply that has no code. It knows neither HTTP nor what an
// answer leads to. Start with Compile.
package condition

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

const maxNodes = 500

// Condition is safe for concurrent use.
type Condition struct {
	program *vm.Program
	// nonASCII has the characters outside ASCII that the condition mentions.
	nonASCII string
	// unescape turns the escapes of those characters back into them.
	unescape *strings.Replacer
}

// Mistake is what is wrong with a condition's text.
type Mistake struct {
	// Offset counts characters from 0.
	Offset  int
	Message string
}

// names is what a condition may mention, for the type checker.
type names struct {
	Status int                 `expr:"status"`
	JSON   any                 `expr:"json"`
	Body   string              `expr:"body"`
	Header func(string) string `expr:"header"`
}

// Compile checks the text as the user wrote it, then builds its strict form.
func Compile(text string) (*Condition, *Mistake) {
	if _, err := expr.Compile(text, expr.Env(names{}), expr.AsBool(), expr.MaxNodes(maxNodes)); err != nil {
		return nil, mistakeOf(err)
	}
	var rewrite strict
	program, err := expr.Compile(text, expr.Env(&evaluation{}), expr.Patch(&rewrite))
	if rewrite.mistake != nil {
		return nil, rewrite.mistake
	}
	if err != nil {
		return nil, mistakeOf(err)
	}
	return &Condition{program, string(rewrite.nonASCII), newUnescaper(rewrite.nonASCII)}, nil
}

// newUnescaper decodes the JSON and numeric HTML escapes of some characters. PHP's json_encode and ASP.NET's pages escape
// all Chinese text by default, and a condition that missed it would take an order that was placed for a failure.
func newUnescaper(characters []rune) *strings.Replacer {
	var pairs []string
	for _, c := range characters {
		var lower, upper string
		for _, unit := range utf16.AppendRune(nil, c) {
			lower, upper = lower+fmt.Sprintf(`\u%04x`, unit), upper+fmt.Sprintf(`\u%04X`, unit)
		}
		for _, escape := range []string{lower, upper, fmt.Sprintf("&#%d;", c), fmt.Sprintf("&#x%x;", c), fmt.Sprintf("&#x%X;", c)} {
			pairs = append(pairs, escape, string(c))
		}
	}
	if len(pairs) > 0 {
		pairs = append(pairs, `\\`, `\\`) // an escaped backslash starts no escape
	}
	return strings.NewReplacer(pairs...)
}

func mistakeOf(err error) *Mistake {
	m := &Mistake{Message: err.Error()}
	if at, ok := errors.AsType[*file.Error](err); ok {
		m = &Mistake{at.From, at.Message}
	}
	m.Message = strings.Join(strings.Fields(m.Message), " ")
	return m
}

// Test gives an error if the condition needs something that the reply lacks, or costs too much.
func (c *Condition) Test(s *Subject) (bool, error) {
	result, err := expr.Run(c.program, &evaluation{subject: s, nonASCII: c.nonASCII, unescape: c.unescape, budget: budget})
	if err != nil {
		return false, err
	}
	answer, ok := result.(bool)
	if !ok {
		return false, fmt.Errorf("the condition gives %T, not true or false", result)
	}
	return answer, nil
}
