package config

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stockgate/stockgate/internal/config/decode"
)

// testEnv's secrets all hold "hunter2", which no message may show.
func testEnv(name string) (string, bool) {
	value, ok := map[string]string{
		"TOKEN": "hunter2-hunter2-hunter2", "SECRET": "hunter2", "EMPTY": "", "TOTAL": "010", "WAIT": "3s", "BARE": "4711",
		"YAML_TEXT": `a", b: [${TOKEN}] # c`,
	}[name]
	return value, ok
}

// describe lists every value that is set, one a line.
func describe(out *strings.Builder, path string, v reflect.Value) {
	if v.IsZero() && v.Kind() != reflect.Struct {
		return
	}
	switch value := v.Interface().(type) {
	case time.Time:
		if !value.IsZero() {
			fmt.Fprintf(out, "%s = %s\n", path, value.Format(time.RFC3339Nano))
		}
		return
	case time.Duration, netip.Prefix, *regexp.Regexp, Origin:
		fmt.Fprintf(out, "%s = %s\n", path, value)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		describe(out, path, v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				describe(out, path+"."+field.Name, value)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			describe(out, fmt.Sprintf("%s[%d]", path, i), v.Index(i))
		}
	case reflect.Map:
		for _, key := range sortedKeys(v) {
			describe(out, fmt.Sprintf("%s[%q]", path, key), v.MapIndex(reflect.ValueOf(key)))
		}
	default:
		text, _ := json.Marshal(v.Interface())
		fmt.Fprintf(out, "%s = %s\n", path, text)
	}
}

func sortedKeys(m reflect.Value) (keys []string) {
	for _, key := range m.MapKeys() {
		keys = append(keys, key.String())
	}
	slices.Sort(keys)
	return keys
}

func described(c *Config) string {
	var out strings.Builder
	describe(&out, "", reflect.ValueOf(c))
	return out.String()
}

// Each file in testdata has a .txt beside it: the values read (good), the warnings (risky) or the errors (bad).
// STOCKGATE_UPDATE_TESTDATA=1 rewrites them; read the difference before you commit it.
func TestFilesGiveExactlyTheirText(t *testing.T) {
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range filesUnder(t, "testdata", ".yaml") {
		t.Run(strings.TrimPrefix(path, "testdata/"), func(t *testing.T) {
			c, warnings, err := Parse(filepath.Base(path), []byte(readFile(t, path)), testEnv)
			var got string
			switch folder := filepath.Base(filepath.Dir(path)); {
			case folder == "bad":
				problems, ok := errors.AsType[Problems](err)
				if !ok || c != nil {
					t.Fatalf("got %v, want Problems and no config", err)
				}
				got = problems.Error() + "\n"
			case err != nil:
				t.Fatal(err)
			case folder == "risky":
				got = Problems(warnings).Error() + "\n"
			default:
				got = strings.ReplaceAll(described(c), here, "HERE")
			}
			if c == nil && strings.Contains(got, "hunter2") {
				t.Errorf("a secret is shown:\n%s", got)
			}
			golden := strings.TrimSuffix(path, ".yaml") + ".txt"
			if os.Getenv("STOCKGATE_UPDATE_TESTDATA") != "" {
				if err := os.WriteFile(golden, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if want := readFile(t, golden); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

const smallest = "upstreams: {shop: {servers: [http://shop]}}\nroutes: [{upstream: shop}]\n"

func TestBrokenYAMLIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                                        "1:1: the file is empty; it needs upstreams and routes, as in configs/proxy.yaml",
		"log:\n\tlevel: info\n":                   "2:1: a tab indents this line; YAML needs spaces",
		"version: 1\nlisten：a\nlog: {}\n":         "2:7: " + fullWidthColon,
		"listen：a\nlog: {}\n":                     "1:7: " + fullWidthColon,
		"version: 1\nlisten:a\nlog: {}\n":         "2:7: there is no space after this colon; write key: value",
		"version: 1\nlisten\nlog: {}\n":           "2:1: this line is not a key and a value; write key: value, with a space after the colon",
		"admin: {token: ${TOKEN}}\n":              "1:16: a value with { in it needs quotes inside {...} or [...]; put it in quotes",
		"match: {path: /a/{id}}\n":                "1:15: a value with { in it needs quotes inside {...} or [...]; put it in quotes",
		"a: {by: ip，rate: 1/s}\n":                 "1:11: this comma is full-width (，); write a plain , instead",
		"a: {by: ip\nb: 1\n":                      "1:4: this { is not closed, or a comma is missing in it; write {key: value, key: value}",
		"a: [one\nb: 1\n":                         "1:4: this [ is not closed, or a comma is missing in it; write [one, two]",
		"a: 1\ntoken: \"hunter2\n":                "2:8: this quote is never closed; add the closing quote",
		`pattern: "\d+"`:                          `1:11: a backslash in "double quotes" starts an escape; use 'single quotes' for patterns and paths`,
		"token: *hunter2\n":                       "1:8: this alias has no anchor above it; define it first with &name, or quote a value that starts with *",
		"host: *.shop.example\n":                  "1:7: this alias has no anchor above it; define it first with &name, or quote a value that starts with *",
		"```yaml\n" + smallest:                    "1:1: this is a Markdown code fence; remove it, and the one at the end",
		"version:\u00a01\nlog: {}\n":              "1:9: this space is non-breaking or full-width; write a plain space after the colon",
		"token: @hunter2\n":                       "1:8: a value cannot start with this character; put it in quotes",
		"a:\n    b: 1\n  c: 2\n":                  "3:3: this does not line up with the entries above, or follows a finished value; check the indentation and the quotes",
		"a: 1\n  b: 2\n":                          `2:4: a key cannot start here; check this line's indentation and the colon on the line above, or quote a value that holds ": "`,
		"a: 1\n<<<<<<< HEAD\nb: 2\n":              "2:1: this is the mark of a merge conflict; resolve the conflict",
		"a: 1\n# caf\xe9\n":                       "2:6: " + notUTF8,
		smallest + "---\nlisten: a:1\n":           "3:1: a second YAML document starts here; remove the --- and keep one",
		smallest + "log:\n\u3000level: info\n":    "4:1: a non-breaking or full-width space indents this line; use plain spaces",
		strings.Repeat("#", decode.MaxFileSize+1): "1:1: the file is larger than 4MB; is it the config?",
	} {
		if _, _, err := Parse("f", []byte(text), nil); err == nil || err.Error() != "f:"+want {
			t.Errorf("%.60q\n got %v\nwant f:%s", text, err, want)
		}
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	text := readFile(t, "testdata/good/everything.yaml")
	little, big := []byte{0xff, 0xfe}, []byte{0xfe, 0xff}
	for _, unit := range utf16.Encode([]rune(text)) {
		little, big = binary.LittleEndian.AppendUint16(little, unit), binary.BigEndian.AppendUint16(big, unit)
	}
	want, _, err := Parse("f", []byte(text), testEnv)
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{
		"BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16LE": string(little), "UTF-16BE": string(big), "document marks": "---\n" + text + "---\n",
	} {
		if got, _, err := Parse("f", []byte(saved), testEnv); err != nil || described(got) != described(want) {
			t.Errorf("%s reads differently: %v", name, err)
		}
	}
}

func TestReadingIsBounded(t *testing.T) {
	merges := "upstreams:\n  u0: &u0 {servers: [http://shop]}\n"
	for i := 1; i < 12; i++ {
		merges += fmt.Sprintf("  u%d: &u%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*u%d, ", i-1), 9))
	}
	for name, c := range map[string]struct{ text, want string }{
		"merges that multiply":       {merges, "holds too much once its aliases are expanded"},
		"a merge of itself":          {smallest + "log: &log {<<: *log}", "merges itself"},
		"a list that holds itself":   {smallest + "buyer: &b [*b]", "is a list"},
		"more mistakes than one can": {smallest + "trusted_proxies: [" + strings.Repeat("x, ", 5000) + "]", "stopped after 200 problems"},
	} {
		_, _, err := Parse("f", []byte(c.text), nil)
		const maxProblems = 200
		if problems, _ := errors.AsType[Problems](err); len(problems) > maxProblems+1 || !strings.Contains(problems.Error(), c.want) {
			t.Errorf("%s: got %.500v, want %q", name, err, c.want)
		}
	}
}

func TestLoadCountsPathsFromTheFileAndReadsTheEnvironment(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "sale.yaml")
	if _, _, err := Load(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	t.Setenv("LEDGER_FILE", "data/sale.db")
	if err := os.WriteFile(path, []byte(smallest+"ledger: {url: 'sqlite:${LEDGER_FILE}'}"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, _, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if want := "sqlite:" + filepath.Join(dir, "data", "sale.db"); c.Ledger.URL != want {
		t.Errorf("got %s, want %s", c.Ledger.URL, want)
	}
}

func TestParseSources(t *testing.T) {
	one := "1"
	for text, want := range map[string]Sources{
		"header:X":                    {{From: Origin{FromHeader, "X"}}},
		"{from: line:n, default: 1}":  {{From: Origin{FromLine, "n"}, Default: &one}},
		"[ip, 'form:a[b]', json:a.0]": {{From: Origin{Kind: FromIP}}, {From: Origin{FromForm, "a[b]"}}, {From: Origin{FromJSON, "a.0"}}},
	} {
		if got, err := ParseSources(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	if got, err := ParseSources("heder:X"); err == nil {
		t.Errorf("a misspelt source gave %v", got)
	}
}

// FuzzParse's seeds include every line of a full file left out, emptied and replaced by each wrong shape.
func FuzzParse(f *testing.F) {
	lines := strings.SplitAfter(readFile(f, "testdata/good/everything.yaml"), "\n")
	for i, line := range lines {
		key, _, _ := strings.Cut(line, ":")
		for _, change := range []string{"", key + ":\n", key + ": [[], ~]\n", key + ": {a: b}\n", key + ": !x ''\n"} {
			f.Add(strings.Join(lines[:i], "") + change + strings.Join(lines[i+1:], ""))
		}
	}
	shape := regexp.MustCompile(`^f:[1-9]\d*:[1-9]\d*: .*[^ ]; .+$`)
	f.Fuzz(func(t *testing.T, text string) {
		c, warnings, err := Parse("f", []byte(text), testEnv)
		problems, _ := errors.AsType[Problems](err)
		if (c == nil) == (len(problems) == 0) {
			t.Fatalf("want a config or problems, got %v and %v", c, err)
		}
		for _, p := range append(problems, warnings...) {
			if !shape.MatchString(p.String()) {
				t.Errorf("not one line with a position and a fix: %q", p)
			}
		}
	})
}
