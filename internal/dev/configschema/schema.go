package main

import (
	"strings"
	"unicode"
)

// schema is the part of JSON Schema draft 7 that is needed. Editors know later drafts less well.
type schema struct {
	Draft       string   `json:"$schema,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	Default     any      `json:"default,omitempty"`

	Enum     []string `json:"enum,omitempty"`
	Examples []string `json:"examples,omitempty"`
	Pattern  string   `json:"pattern,omitempty"`
	Minimum  *int     `json:"minimum,omitempty"`
	Maximum  *int     `json:"maximum,omitempty"`

	Items    *schema `json:"items,omitempty"`
	MinItems *int    `json:"minItems,omitempty"`
	MaxItems *int    `json:"maxItems,omitempty"`

	Properties    map[string]*schema `json:"properties,omitempty"`
	KeysMatching  map[string]*schema `json:"patternProperties,omitempty"`
	Required      []string           `json:"required,omitempty"`
	MinProperties *int               `json:"minProperties,omitempty"`
	MaxProperties *int               `json:"maxProperties,omitempty"`
	// Others is false, or the schema of the values under names that the user chooses.
	Others any `json:"additionalProperties,omitempty"`

	AllOf       []*schema          `json:"allOf,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

func ofType(types ...string) *schema { return &schema{Type: types} }

func anyOf(forms ...*schema) *schema { return &schema{AnyOf: forms} }

func ref(name string) *schema { return &schema{Ref: "#/definitions/" + name} }

func matching(pattern string, examples ...string) *schema {
	return &schema{Type: []string{"string"}, Pattern: pattern, Examples: examples}
}

// text is any scalar: the loader reads an unquoted 1001 or true as it was written.
func text() *schema { return ofType("string", "number", "boolean") }

func orVariable(forms ...*schema) *schema { return anyOf(append(forms, ref("variable"))...) }

// words lists them for completion, and allows them in any letter case.
func words(list ...string) *schema {
	return orVariable(&schema{Enum: list}, matching("^"+anyCase(list...)+"$"))
}

// anyCase spells out both cases, since JavaScript's patterns have no (?i).
func anyCase(words ...string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(words, "|") {
		if unicode.IsLetter(r) {
			pattern.WriteString("[" + string(unicode.ToLower(r)) + string(unicode.ToUpper(r)) + "]")
		} else {
			pattern.WriteRune(r)
		}
	}
	return "(" + pattern.String() + ")"
}

// annotatable wraps a reference, beside which draft 7 ignores everything.
func annotatable(s *schema) *schema {
	if s.Ref != "" {
		return &schema{AllOf: []*schema{s}}
	}
	return s
}
