package manual

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

// A block that opens with ```yaml is a config, or a part of one. Another program's file says so in a second word,
// as in ```yaml prometheus, and is only parsed. A script of a checkout says ```yaml rehearse.
func TestEveryYAMLExampleLoads(t *testing.T) {
	var whole, fragments int
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if len(b.info) == 0 || b.info[0] != "yaml" && b.info[0] != "yml" {
				continue
			}
			t.Run(fmt.Sprintf("%s:%d", p.path, b.line), func(t *testing.T) {
				switch example := parse(t, b.text); {
				case slices.Contains(b.info, "rehearse"):
					if _, err := script.Read([]byte(b.text)); err != nil {
						t.Error(err)
					}
				case len(b.info) > 1:
					if !slices.Contains([]string{"prometheus", "kubernetes", "compose"}, b.info[1]) {
						t.Errorf("%q is not a program whose files the manual shows", b.info[1])
					}
				case valueOf(example, "upstreams") != nil && valueOf(example, "routes") != nil:
					whole++
					loadWhole(t, p.path, b)
				default:
					fragments++
					loadFragment(t, example)
				}
			})
		}
	}
	if whole == 0 || fragments == 0 {
		t.Errorf("found %d whole examples and %d fragments", whole, fragments)
	}
}

// loadWhole allows one warning, which the examples explain: their buyer is not verified.
func loadWhole(t *testing.T, path string, b block) {
	// Blank lines in front make a problem's line number the page's own.
	_, warnings, err := config.Parse(path, []byte(strings.Repeat("\n", b.line)+b.text), exampleEnv)
	if err != nil {
		t.Error(err)
	}
	for _, w := range warnings {
		if !strings.HasSuffix(w.Key, "buyer") {
			t.Error(w)
		}
	}
}

// loadFragment lays the fragment over base.yaml, at the outermost level that has all of its keys: the file, the first
// route, or that route's order. Warnings are allowed, since the base does not use what the fragment defines.
func loadFragment(t *testing.T, fragment *yaml.Node) {
	base := parse(t, readFile(t, "testdata/base.yaml"))
	route := valueOf(base, "routes").Content[0]
	switch {
	case fits[config.Config](fragment):
		layOver(base, fragment, 2) // a section's entries stand beside the base's
	case fits[config.Route](fragment):
		layOver(route, fragment, 1)
	case fits[config.Order](fragment):
		layOver(valueOf(route, "order"), fragment, 1)
	default:
		t.Fatal("these are not the keys of a file, a route or an order; fix them, or name the program after ```yaml")
	}
	text, err := yaml.Marshal(base)
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := config.Parse("testdata/completed", text, exampleEnv); err != nil {
		t.Errorf("%v\n\n%s", err, text)
	}
}

func fits[T any](mapping *yaml.Node) bool {
	fields := reflect.VisibleFields(reflect.TypeFor[T]())
	for pair := range slices.Chunk(mapping.Content, 2) {
		if !slices.ContainsFunc(fields, func(f reflect.StructField) bool { return f.Tag.Get("yaml") == pair[0].Value }) {
			return false
		}
	}
	return mapping.Kind == yaml.MappingNode
}

// layOver merges mappings down to depth. Below that, over replaces what is there.
func layOver(base, over *yaml.Node, depth int) {
	if depth == 0 || base.Kind != yaml.MappingNode || over.Kind != yaml.MappingNode {
		*base = *over
		return
	}
	for pair := range slices.Chunk(over.Content, 2) {
		if old := valueOf(base, pair[0].Value); old != nil {
			layOver(old, pair[1], depth-1)
		} else {
			base.Content = append(base.Content, pair...)
		}
	}
}

func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

// parse reads every document of the text, and gives the first.
func parse(t *testing.T, text string) (first *yaml.Node) {
	t.Helper()
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && first != nil:
			return first
		case err != nil:
			t.Fatal(err)
		case first == nil:
			first = document.Content[0]
		}
	}
}

// exampleEnv gives every variable a value of the kind that its name suggests.
func exampleEnv(name string) (string, bool) {
	switch {
	case strings.HasSuffix(name, "_DB"):
		return "sqlite:shop.db", true
	case strings.HasSuffix(name, "_URL"), strings.HasSuffix(name, "_WEBHOOK"):
		return "https://shop.example", true
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(name))), true
}
