package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// folderWith writes the parts to sale.yaml in a new folder.
func folderWith(t *testing.T, parts ...string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "sale.yaml"), []byte(strings.Join(parts, "\n")+"\n"), 0o600))
	return dir
}

func TestCheckAcceptsAGoodFileWarnsAndTouchesNothing(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	dir := folderWith(t, "version: 1", buyerByHeader, shop.upstream("health: {path: /up}"), sqliteLedger, launch(1, "per_buyer: 1"), orderRoutes)
	got := run(t, dir, "check", "-c", "sale.yaml")
	equal(t, "the exit code", got.code, 0)
	if !regexp.MustCompile(`(?m)^sale\.yaml:2:\d+: .*buyer`).MatchString(got.stderr) {
		t.Errorf("no warning of the unverified buyer: %q", got.stderr)
	}
	files, err := os.ReadDir(dir)
	must(t, err)
	equal(t, "files in the folder", len(files), 1)
	shop.saw(0)
}

func TestCheckAndServeReportEveryProblemAtOnce(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, `version: 1
upstreams:
  shop: {servers: ["http://127.0.0.1:8081"], timeout: 90}
limits:
  per-ip: {by: ip, rate: 20/s, brust: 40}
routes:
  - match: {path_prefix: /}
    upstream: shpo`)
	want := regexp.MustCompile(`^sale\.yaml:3:55: .*90s.*\n` +
		`sale\.yaml:5:32: limits\.per-ip: unknown key "brust"; did you mean "burst"\?\n` +
		`sale\.yaml:8:15: .*"shpo".*"shop".*\n$`)
	for _, name := range []string{"check", "serve"} {
		got := run(t, dir, name, "-c", "sale.yaml")
		if got.code != 1 || got.stdout != "" || !want.MatchString(got.stderr) {
			t.Errorf("%s gave %+v, want code 1 and on stderr %s", name, got, want)
		}
	}
}

func TestCheckNamesAMissingFile(t *testing.T) {
	t.Parallel()
	if got := run(t, t.TempDir(), "check", "-c", "absent.yaml"); got.code != 1 || !strings.Contains(got.stderr, "absent.yaml") {
		t.Errorf("got %+v", got)
	}
}

func TestServeNamesAnAddressThatIsTaken(t *testing.T) {
	t.Parallel()
	shop := startShop(t)
	taken := strings.TrimPrefix(shop.url, "http://")
	dir := folderWith(t, "version: 1", fmt.Sprintf("listen: %q", taken), upstreamAt("http://"+testenv.FreeAddr(t)), passEverything)
	if got := run(t, dir, "serve", "-c", "sale.yaml"); got.code != 1 || !strings.Contains(got.stderr, taken) {
		t.Errorf("got %+v", got)
	}
}

func TestVersionPrintsOneLine(t *testing.T) {
	t.Parallel()
	if got := run(t, t.TempDir(), "version"); got.code != 0 || !regexp.MustCompile(`^\S.*\n$`).MatchString(got.stdout) {
		t.Errorf("got %+v", got)
	}
}
