package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func shippedFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(moduleRoot, path))
	must(t, err)
	return text
}

// Each config gets only the variables that its own example provides.
func TestTheDeploymentConfigsPassCheck(t *testing.T) {
	t.Parallel()
	var configMap struct{ Data map[string]string }
	sidecar := string(shippedFile(t, "deploy/kubernetes/sidecar.yaml"))
	first, _, _ := strings.Cut(sidecar, "\n---\n")
	must(t, yaml.Unmarshal([]byte(first), &configMap))
	values := map[string]string{
		"ADMIN_TOKEN": "0123456789abcdef0123456789abcdef", "LEDGER_PASSWORD": "secret", "SHOP_URL": "http://127.0.0.1:8081",
		"LEDGER_URL": "postgres://stockgate@127.0.0.1/shop", "REDIS_URL": "redis://127.0.0.1:6379",
	}
	for name, example := range map[string]struct{ config, provider []byte }{
		"debian":     {shippedFile(t, "deploy/debian/stockgate.yaml"), shippedFile(t, "deploy/debian/postinst")},
		"compose":    {shippedFile(t, "deploy/compose/config/stockgate.yaml"), shippedFile(t, "deploy/compose/compose.yaml")},
		"kubernetes": {[]byte(configMap.Data["stockgate.yaml"]), []byte(sidecar)},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "stockgate.yaml"), example.config, 0o600))
		cmd := command(t, dir, "check", "-c", "stockgate.yaml")
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
		for _, set := range regexp.MustCompile(`\b([A-Z_]+)(?:=|: \$)`).FindAllStringSubmatch(string(example.provider), -1) {
			cmd.Env = append(cmd.Env, set[1]+"="+values[set[1]])
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}

func TestTheImagesHealthCheckFollowsTheGateway(t *testing.T) {
	t.Parallel()
	line := regexp.MustCompile(`(?m)^HEALTHCHECK .* CMD (\[.*)$`).FindSubmatch(shippedFile(t, "Dockerfile"))
	if line == nil {
		t.Fatal("the Dockerfile has no HEALTHCHECK that runs without a shell")
	}
	var args []string
	must(t, json.Unmarshal([]byte(strings.Replace(string(line[1]), "/etc/stockgate/stockgate.yaml", "gateway.yaml", 1)), &args))

	g := startGateway(t, startShop(t).upstream(), "routes: [{upstream: shop}]")
	equal(t, "the exit code while it serves", run(t, g.dir, args[1:]...).code, 0)
	g.stop()
	if run(t, g.dir, args[1:]...).code == 0 {
		t.Error("the health check passes with no gateway")
	}
}

func TestSchemaPrintsTheCommittedSchema(t *testing.T) {
	t.Parallel()
	if got := run(t, t.TempDir(), "schema"); got.code != 0 || got.stdout != string(shippedFile(t, "configs/stockgate.schema.json")) {
		t.Errorf("exit code %d, and %d bytes that are not the file's: %s", got.code, len(got.stdout), got.stderr)
	}
}
