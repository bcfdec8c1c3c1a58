package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/stockgate/stockgate/configs"
	"github.com/stockgate/stockgate/internal/config"
)

const repository = "../../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// compile also checks the schema against draft 7's own.
func compile(t *testing.T) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(schemaFile, must(jsonschema.UnmarshalJSON(strings.NewReader(configs.Schema)))); err != nil {
		t.Fatal(err)
	}
	return must(compiler.Compile(schemaFile))
}

// asEditorsRead gives YAML as JSON: keys and times are text.
func asEditorsRead(text []byte) any {
	var root yaml.Node
	must(0, yaml.Unmarshal(text, &root))
	var retag func(n *yaml.Node, isKey bool)
	retag = func(n *yaml.Node, isKey bool) {
		if tag := n.ShortTag(); n.Kind == yaml.ScalarNode && (tag == "!!timestamp" || isKey && tag != "!!merge") {
			n.Tag = "!!str"
		}
		for i, child := range n.Content {
			retag(child, n.Kind == yaml.MappingNode && i%2 == 0)
		}
	}
	retag(&root, false)
	var value any
	must(0, root.Decode(&value))
	return must(jsonschema.UnmarshalJSON(bytes.NewReader(must(json.Marshal(value)))))
}

func TestTheSchemaIsCurrent(t *testing.T) {
	if string(must(generate(repository))) != configs.Schema {
		t.Errorf("%s is behind internal/config or docs/reference/config.md; run make schema", schemaFile)
	}
}

func TestTheSchemaAcceptsEveryGoodConfig(t *testing.T) {
	validator := compile(t)
	for _, pattern := range []string{
		"configs/*.yaml", "deploy/debian/*.yaml", "deploy/compose/config/*.yaml",
		"internal/config/testdata/good/*.yaml", "internal/config/testdata/risky/*.yaml",
	} {
		paths := must(filepath.Glob(filepath.Join(repository, pattern)))
		if len(paths) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			if err := validator.Validate(asEditorsRead(must(os.ReadFile(path)))); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

// Each case changes one thing in a good file, and the loader must judge it as the schema does.
func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	const file = `
ledger: {url: "sqlite:s.db"}
log: {level: info, access: true}
upstreams: {shop: {servers: ["http://127.0.0.1:1"], timeout: 10s, max_in_flight: 8}}
buyer: header:X-User
limits: {per-ip: {by: ip, rate: 20/s}}
sales: {launch: {items: {1001: {total: 100}}}}
replies: {sold_out: {status: 200}}
routes:
  - match: {path: /orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status}
    filters: [{limit: per-ip}, stock]
`
	validator := compile(t)
	env := func(name string) (string, bool) { return map[string]string{"N": "8", "B": "true"}[name], true }
	for _, c := range []struct {
		old, new string
		good     bool
	}{
		{"flight: 8", `flight: "${N}"`, true},
		{"flight: 8", `flight: "20_000"`, true},
		{"access: true", `access: "${B}"`, true},
		{"level: info", "level: WARN", true},
		{"log: {level: info, access: true}", "log:", true},
		{"by: ip", "by: all", true},
		{"header:X-User", `[{from: "cookie:u", lower: true}, ip]`, true},
		{"header:X-User", "{jwt: {algorithm: HS256, secret: 0123456789abcdef0123456789abcdef}}", true},
		{"{path: /orders}", "[{path: /a}, {path: /b}]", true},
		{"http_status", "{succeeded: status == 200, failed: status == 400}", true},

		{"ledger:", "legder:", false},
		{"rate:", "brust: 1, rate:", false},
		{"total:", "totl: 1, total:", false},
		{"path:", "paht:", false},
		{"sold_out", "soldout", false},
		{"{limit: per-ip}", "{limti: per-ip}", false},
		{"stock]", "stokc]", false},
		{"header:X-User", "haeder:X-User", false},
		{"header:X-User", `{from: "cookie:u", lowr: true}`, false},
		{"header:X-User", "{lower: true}", false},
		{"level: info", "level: loud", false},
		{"access: true", "access: maybe", false},
		{"flight: 8", "flight: 0", false},
		{"flight: 8", "flight: many", false},
		{"timeout: 10s", "timeout: 10", false},
		{"20/s", "20", false},
		{"    upstream: shop\n", "", false},
		{"http_status", "{succeeded: status == 200}", false},
	} {
		text := []byte(strings.Replace(file, c.old, c.new, 1))
		_, _, loaded := config.Parse("s.yaml", text, env)
		validated := validator.Validate(asEditorsRead(text))
		if (loaded == nil) != c.good || (validated == nil) != c.good {
			t.Errorf("%q in place of %q: want good = %t\nthe loader: %v\nthe schema: %v", c.new, c.old, c.good, loaded, validated)
		}
	}
}

func TestEveryKeyIsDescribed(t *testing.T) {
	var look func(path string, value any)
	look = func(path string, value any) {
		switch value := value.(type) {
		case []any:
			for _, entry := range value {
				look(path, entry)
			}
		case map[string]any:
			isKey := filepath.Base(filepath.Dir(path)) == "properties"
			if isKey && value["description"] == nil && value["$ref"] == nil {
				t.Errorf("%s has no description; give its row in docs/reference/config.md a meaning", path)
			}
			for key, entry := range value {
				look(path+"/"+key, entry)
			}
		}
	}
	look("", must(jsonschema.UnmarshalJSON(strings.NewReader(configs.Schema))))
}
