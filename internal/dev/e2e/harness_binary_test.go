package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	binaryVariable = "STOCKGATE_E2E_BINARY"
	moduleRoot     = "../../.."

	// waitLimit bounds every wait. It tells a hang from a slow machine, and says nothing of speed.
	waitLimit = 30 * time.Second
)

func TestMain(m *testing.M) {
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (int, error) {
	if os.Getenv(binaryVariable) != "" {
		return m.Run(), nil
	}
	dir, err := os.MkdirTemp("", "stockgate-e2e-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "stockgate")
	if err := buildBinary(path, raceFlag); err != nil {
		return 1, err
	}
	if err := os.Setenv(binaryVariable, path); err != nil {
		return 1, err
	}
	return m.Run(), nil
}

func buildBinary(path, raceFlag string) error {
	build := exec.Command("go", "build", raceFlag, "-buildvcs=false", "-o", path, "./cmd/stockgate")
	build.Dir = moduleRoot
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building stockgate: %w\n%s", err, out)
	}
	return nil
}

// command prepares the binary to run in dir.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	dependOnSources(t)
	cmd := exec.Command(os.Getenv(binaryVariable), args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// dependOnSources lists the module's folders. These tests import none of the product, so only what they have read tells
// go test that a cached pass is out of date.
func dependOnSources(t *testing.T) {
	t.Helper()
	must(t, filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != moduleRoot && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	}))
}

// result is what a finished command left behind.
type result struct {
	code           int
	stdout, stderr string
}

// run runs a command that is expected to end by itself.
func run(t *testing.T, dir string, args ...string) result {
	t.Helper()
	var stdout strings.Builder
	cmd := command(t, dir, args...)
	cmd.Stdout = &stdout
	process := startWatched(t, cmd)
	code := process.Wait()
	return result{code, stdout.String(), process.Output()}
}

// startWatched starts a command, and fails the test if its log ever shows a data race, a panic (recovered or
// not), or an unavailable without its cause.
func startWatched(t *testing.T, cmd *exec.Cmd) *testenv.Process {
	t.Helper()
	process := testenv.StartProcess(t, cmd)
	t.Cleanup(func() {
		process.Kill()
		log := process.Output()
		for _, sign := range []string{"DATA RACE", "panic", "fatal error:"} {
			if at := strings.Index(log, sign); at >= 0 {
				t.Errorf("the log shows %q:\n%.6000s", sign, log[at:])
			}
		}
		for line := range strings.Lines(log) {
			isWhole := strings.HasSuffix(line, "\n")
			if isWhole && strings.Contains(line, `"refused a request"`) && strings.Contains(line, `"reason":"unavailable"`) && !strings.Contains(line, `"cause":`) {
				t.Errorf("an unavailable has no cause: %s", line)
				break
			}
		}
	})
	return process
}
