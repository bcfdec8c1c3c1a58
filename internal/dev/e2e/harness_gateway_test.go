package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

// gateway is a stockgate serve process. Its addresses and its folder outlive a restart.
// Kill, Freeze, Thaw and the log come from its Process, which shows the log when the test fails.
type gateway struct {
	*testenv.Process
	t         *testing.T
	addr      string
	adminAddr string
	dir       string
	// scrapeWith reads /metrics, if the test has changed how the admin API is reached.
	scrapeWith func() reply
}

// startGateway serves a file made of the parts, to which it adds version, listen and admin.
func startGateway(t *testing.T, parts ...string) *gateway {
	t.Helper()
	g := &gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()}
	g.configure(parts...)
	g.start()
	return g
}

// startUnder starts a sale from a shell that has first run the setup, such as a ulimit.
func startUnder(t *testing.T, setup string, parts ...string) (*gateway, *shop) {
	t.Helper()
	s := startShop(t)
	g := &gateway{t: t, addr: testenv.FreeAddr(t), adminAddr: testenv.FreeAddr(t), dir: t.TempDir()}
	g.configure(append([]string{s.upstream(), sqliteLedger, buyerByHeader, launch(1000), orderRoutes}, parts...)...)
	cmd := command(t, g.dir, "serve", "-c", "gateway.yaml")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", setup + ` && exec "$@"`, "sh"}, cmd.Args...)
	g.launch(cmd)
	g.awaitStart()
	return g, s
}

// configure replaces the gateway's file.
func (g *gateway) configure(parts ...string) {
	g.t.Helper()
	head := fmt.Sprintf("version: 1\nlisten: %s\nadmin: {listen: %q, token: %s}\n", g.addr, g.adminAddr, adminToken)
	must(g.t, os.WriteFile(filepath.Join(g.dir, "gateway.yaml"), []byte(head+strings.Join(parts, "\n")+"\n"), 0o600))
}

// start runs the process and waits until it is ready.
func (g *gateway) start() {
	g.t.Helper()
	g.launch(command(g.t, g.dir, "serve", "-c", "gateway.yaml"))
	g.awaitStart()
}

// awaitStart waits until the gateway serves and has tried its ledger. On a loaded machine it may serve before that.
func (g *gateway) awaitStart() {
	g.t.Helper()
	g.WaitReady(func() bool { return exchange(g.t, g.adminAddr, get("/readyz")).status == 200 })
	g.WaitReady(func() bool {
		log := g.Output()
		return !strings.Contains(log, "the ledger is not ready yet") || strings.Contains(log, "the ledger is ready") || strings.Contains(log, "the ledger is down;")
	})
}

// launch starts the gateway's process. If it still runs when the test ends, it must become idle.
func (g *gateway) launch(cmd *exec.Cmd) {
	g.t.Helper()
	process := startWatched(g.t, cmd)
	g.Process = process
	g.t.Cleanup(func() {
		if !process.Exited() && !g.t.Failed() && !g.t.Skipped() {
			process.Thaw()
			g.becomesIdle()
		}
	})
}

// stop waits until the gateway is idle, and terminates it.
func (g *gateway) stop() {
	g.t.Helper()
	g.becomesIdle()
	g.terminate()
}

// terminate is SIGTERM, which must end in a clean exit, whatever is in flight.
func (g *gateway) terminate() {
	g.t.Helper()
	g.Signal(syscall.SIGTERM)
	equal(g.t, "the exit code after SIGTERM", g.Wait(), 0)
}

// restartWith stops the gateway and starts it on another file.
func (g *gateway) restartWith(parts ...string) {
	g.t.Helper()
	g.stop()
	g.configure(parts...)
	g.start()
}

// peakMegabytes is the most memory that the process has had resident.
func (g *gateway) peakMegabytes() int {
	g.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.Pid()))
	if err != nil {
		g.t.Skipf("this system does not show a process's memory: %v", err)
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(rest, &kilobytes)
	must(g.t, err)
	return kilobytes >> 10
}
