package e2e

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

func TestIdleConnectionsCannotUseUpTheFileDescriptors(t *testing.T) {
	t.Parallel()
	g, shop := startUnder(t, "ulimit -n 1024", "server: {read_timeout: 1h, idle_timeout: 1h}")
	mentions(t, g.Output(), "server.max_connections is lowered", `"max_connections":416`)
	idle := g.stalls(1100, "")
	for range 100 {
		c, err := dial(t, g.adminAddr)
		must(t, err)
		defer c.Close()
	}

	g.answers(buyers("crowd", 100, 20), tally{won: 100})
	shop.saw(100)
	exchange(t, g.adminAddr, get("/readyz")).hasStatus(200)
	g.hasCounts("1001", counts{Total: 1000, Available: 900, Sold: 100})
	_, err := idle[0].reader.ReadByte()
	equal(t, "what the longest idle connection reads", err, io.EOF)
	idle[len(idle)-1].exchange(t, get("/page")).passes()
	equal(t, "whether files ran out", strings.Contains(g.Output(), "too many open files"), false)
}

// startIn512MB limits all the memory that the process may write to. It builds a binary without the race detector, whose
// own memory grows with the number of goroutines and would decide the result.
func startIn512MB(t *testing.T) *gateway {
	t.Helper()
	plain := filepath.Join(t.TempDir(), "stockgate")
	must(t, buildBinary(plain, "-race=false"))
	g, _ := startUnder(t, fmt.Sprintf(`ulimit -d 524288 && shift && set -- %q "$@"`, plain), "server: {read_timeout: 1h}")
	return g
}

func TestUnfinishedRequestsCannotUseUpTheMemory(t *testing.T) {
	t.Parallel()
	g := startIn512MB(t)
	withHeader := paddedOrder("slow", 8<<10).with("Cookie", "a="+xs(30<<10))
	first := g.stalls(4000, cutShort(withHeader))[0]
	g.stalls(500, withHeader.String()[:30<<10])
	g.stalls(100, cutShort(paddedOrder("slow", 900<<10)))

	first.readReply(t).isRefused("busy")
	g.soonWins(buy("ana"))
	g.soonWins(withHeader)
	g.send(get("/page")).passes()
	g.hasCounts("1001", counts{Total: 1000, Available: 998, Sold: 2})
	t.Logf("the peak is %d MB", g.peakMegabytes())
}
