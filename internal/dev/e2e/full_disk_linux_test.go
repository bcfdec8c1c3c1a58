package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// limitFiles keeps the gateway's files from growing past a size. To SQLite that is a full disk, and it takes no root.
func (g *gateway) limitFiles(size uint64) {
	g.t.Helper()
	var limit unix.Rlimit
	must(g.t, unix.Prlimit(g.Pid(), unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	must(g.t, unix.Prlimit(g.Pid(), unix.RLIMIT_FSIZE, &limit, nil))
}

// leaveRoom lets SQLite's log grow by so many bytes.
func (g *gateway) leaveRoom(bytes int64) {
	g.t.Helper()
	info, err := os.Stat(filepath.Join(g.dir, "ledger.db-wal"))
	must(g.t, err)
	g.limitFiles(uint64(info.Size() + bytes)) //nolint:gosec // neither is negative
}

// showsFullDisk waits for the alarm in the log, which comes only once it has stood for a while.
func (g *gateway) showsFullDisk() {
	g.t.Helper()
	becomes(g.t, "the alarm in the log", func() bool { return strings.Contains(g.Output(), `"an alarm started","kind":"ledger_down"`) }, true)
	for _, text := range []string{g.Output(), fmt.Sprint(g.status().Alarms)} {
		if !strings.Contains(text, "the disk of "+filepath.Join(g.dir, "ledger.db")+" is full") {
			g.t.Errorf("the cause is not named in: %.2000s", text)
		}
	}
	equal(g.t, "false recoveries in the log", strings.Count(g.Output(), "selling resumes"), 0)
}

func TestAFullDiskRefusesOrdersAndLosesNothing(t *testing.T) {
	t.Parallel()
	t.Run("a crowd fills it, and buys the rest once there is room", func(t *testing.T) {
		t.Parallel()
		g, s := openSale(t, launch(100), orderRoutes)
		g.leaveRoom(100_000)
		outcomes := buyers("early", 100, 4).rush(g)
		if outcomes[won] == 0 || outcomes["unavailable"] == 0 || outcomes[won]+outcomes["unavailable"] != 100 {
			t.Fatalf("the crowd got %v, want some won and the rest unavailable", outcomes)
		}
		g.showsFullDisk()
		s.saw(outcomes[won])

		g.limitFiles(unix.RLIM_INFINITY)
		g.seesLedgerUp(true)
		g.answers(buyers("late", 100, 8), tally{won: 100 - outcomes[won], "sold_out": outcomes[won]})
		g.hasCounts("1001", counts{Total: 100, Sold: 100})
		g.agreesWith(s)
		g.auditsClean()
	})

	t.Run("settlements wait for room", func(t *testing.T) {
		t.Parallel()
		g, s := openSale(t, launch(5), orderRoutes)
		full := make(chan struct{})
		s.answers(func(w http.ResponseWriter, v visit) {
			if v.number > 2 {
				yes(w, v)
				return
			}
			select {
			case <-full:
			case <-t.Context().Done():
			}
			map[string]answer{"ana": yes, "bo": no}[v.buyer](w, v)
		})
		ana, bo := g.begin(buy("ana").keyed("k")), g.begin(buy("bo"))
		s.awaits(2)
		g.leaveRoom(0)
		close(full)
		first := ana().wins()
		bo().hasStatus(402)
		g.showsFullDisk()
		g.send(buy("cy")).isRefused("unavailable")
		g.send(get("/catalogue")).passes()
		exchange(t, g.adminAddr, get("/readyz")).hasStatus(200)
		g.hasCounts("1001", counts{Total: 5, Available: 3, Held: 2})

		g.limitFiles(unix.RLIM_INFINITY)
		g.hasCounts("1001", counts{Total: 5, Available: 4, Sold: 1})
		g.send(buy("ana").keyed("k")).replays(first)
		s.saw(3)
		g.auditsClean()
	})

	t.Run("a crash on a torn log keeps every commit, and the gateway starts without room", func(t *testing.T) {
		t.Parallel()
		g, s := openSale(t, launch(5), orderRoutes)
		first := g.send(buy("ana").keyed("k")).wins()
		g.hasHold("ana", "sold")
		g.leaveRoom(3000) // a frame and a half
		g.send(buy("bo")).isRefused("unavailable")
		g.showsFullDisk()
		g.Kill()

		// The shell's limit is in blocks of 512 bytes or 1 KB. Either way, SQLite cannot make its 32 KB index of the log.
		cmd := command(t, g.dir, "serve", "-c", "gateway.yaml")
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -S -f 30 && exec "$@"`, "sh"}, cmd.Args...)
		g.launch(cmd)
		g.awaitStart()
		g.send(buy("bo")).isRefused("unavailable")
		g.send(get("/catalogue")).passes()
		g.showsFullDisk()

		g.limitFiles(unix.RLIM_INFINITY)
		g.soonWins(buy("bo"))
		g.send(buy("ana").keyed("k")).replays(first)
		g.hasCounts("1001", counts{Total: 5, Available: 3, Sold: 2})
		s.saw(3)
		g.auditsClean()
	})
}
