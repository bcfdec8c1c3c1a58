// Package wording has the built-in texts of the pages that shoppers see, with one file for each language.
//
// To add a text, add its key to both en.yaml and zh.yaml. An operator can then replace it under pages.wording.
package wording

import (
	_ "embed"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	//go:embed en.yaml
	english []byte
	//go:embed zh.yaml
	chinese []byte
)

// Texts are plain texts by key. A text may have {placeholders}.
type Texts map[string]string

// English returns the built-in English texts, which also stand in for those that another language lacks.
func English() Texts { return parse(english) }

// BuiltIn returns the built-in texts by language.
func BuiltIn() map[string]Texts {
	return map[string]Texts{"en": English(), "zh": parse(chinese)}
}

// Covers reports whether the texts of a language serve a tag, as those of zh serve zh and zh-CN.
func Covers(language, tag string) bool {
	return strings.HasPrefix(strings.ToLower(tag)+"-", strings.ToLower(language)+"-")
}

func parse(file []byte) (texts Texts) {
	if err := yaml.Unmarshal(file, &texts); err != nil {
		panic(err) // the file is part of the program, and a test reads it
	}
	return texts
}
