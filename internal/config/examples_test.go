package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repository = "../.."

func exampleEnv(name string) (string, bool) {
	if name == "ADMIN_TOKEN" || name == "JWT_SECRET" || name == "SHOP_KEY" {
		return "0123456789abcdef0123456789abcdef", true
	}
	if name == "CONSUMER_TOKEN" {
		return "fedcba9876543210fedcba9876543210", true
	}
	return "", false
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func filesUnder(t testing.TB, dir, extension string) []string {
	t.Helper()
	var paths []string
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "rehearse" { // it has scripts, which are not configs
			return fs.SkipDir
		}
		if filepath.Ext(path) == extension {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no %s files under %s: %v", extension, dir, err)
	}
	return paths
}

// loadExample allows one warning, which the examples explain: their buyer is not verified.
func loadExample(t *testing.T, name, text string) {
	t.Helper()
	_, warnings, err := Parse(name, []byte(text), exampleEnv)
	if err != nil {
		t.Error(err)
	}
	for _, w := range warnings {
		if !strings.HasSuffix(w.Key, "buyer") {
			t.Error(w)
		}
	}
}

func TestEveryFileInConfigsLoads(t *testing.T) {
	for _, path := range filesUnder(t, repository+"/configs", ".yaml") {
		loadExample(t, path, readFile(t, path))
	}
}

func TestEveryRecipeHasARoomToUncomment(t *testing.T) {
	parse := func(t *testing.T, text string) (c *Config, warned []string) {
		t.Helper()
		c, warnings, err := Parse("recipe.yaml", []byte(text), exampleEnv)
		if err != nil {
			t.Fatal(err)
		}
		for _, w := range warnings {
			warned = append(warned, w.Message)
		}
		return c, warned
	}
	for _, path := range filesUnder(t, repository+"/configs", ".yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text := readFile(t, path)
			without, before := parse(t, text)
			with, after := parse(t, strings.ReplaceAll(text, "#+ ", ""))
			if len(without.Rooms) != 0 || len(with.Rooms) != 1 {
				t.Fatalf("it has %d rooms, and %d once uncommented", len(without.Rooms), len(with.Rooms))
			}
			if !slices.Equal(before, after) {
				t.Errorf("the warnings were %q, and with the room they are %q", before, after)
			}
			for _, r := range with.Routes {
				// Without an order, a route makes every request wait. So it must be the sale's own page.
				isOld := slices.ContainsFunc(without.Routes, func(old *Route) bool { return old.Name == r.Name })
				if r.Has(RoomFilter) && r.Order == nil && isOld {
					t.Errorf("every request of the route %s would wait", r.Name)
				}
			}
		})
	}
}

// Each section of the page names its own keys, so that one timeout cannot stand in for another.
func TestTheManualHasEveryKeyWithItsDefault(t *testing.T) {
	sections := map[string]string{}
	for section := range strings.SplitSeq(readFile(t, repository+"/docs/reference/config.md"), "\n## ") {
		heading, body, _ := strings.Cut(section, "\n")
		sections[strings.ToLower(strings.Trim(heading, "`"))] = body
	}
	var walk func(typ reflect.Type, section, prefix string)
	walk = func(typ reflect.Type, section, prefix string) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Map {
			typ = typ.Elem()
		}
		if typ == reflect.TypeFor[Source]() {
			if section == "jwt" {
				return // a token's own source leads back here
			}
			section, prefix = "sources", ""
		}
		if typ.Kind() != reflect.Struct {
			return
		}
		for field := range typ.Fields() {
			key := field.Tag.Get("yaml")
			if key == "" {
				continue
			}
			if _, own := sections[key]; own {
				walk(field.Type, key, "")
				continue
			}
			row := regexp.MustCompile("(?m)^\\| `" + regexp.QuoteMeta(prefix+key) + "[`.].*").FindString(sections[section])
			if row == "" {
				t.Errorf("docs/reference/config.md has no row for %s under %q", prefix+key, section)
			} else if value := field.Tag.Get("default"); value != "" && !strings.Contains(row, "| `"+value+"`") {
				t.Errorf("docs/reference/config.md does not give %s under %q its default, %s", prefix+key, section, value)
			}
			if field.Type.Kind() == reflect.Map {
				key += ".*"
			}
			walk(field.Type, section, prefix+key+".")
		}
	}
	walk(reflect.TypeFor[Config](), "top level", "")
}
