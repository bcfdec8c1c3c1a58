package capacity

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestClientsLeaveDescriptorsForTheRest(t *testing.T) {
	for _, c := range []struct{ descriptors, configured, clients, admin int }{
		{256, 100_000, 84, 16},
		{1024, 100_000, 416, 64},
		{1024, 50, 50, 64},
		{65_536, 100_000, 52_896, 4096},
		{524_288, 100_000, 100_000, 10_000},
		{1, 100_000, 1, 1},
	} {
		if got := divide(c.descriptors, c.configured); got.Clients != c.clients || got.Admin != c.admin {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}

func TestTheLowestLimitOnMemoryCounts(t *testing.T) {
	const machine = "MemTotal:        2048 kB\nMemFree:  1 kB\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"a system that shows none": {nil, math.MaxInt64},
		"the machine":              {map[string]string{"proc/meminfo": machine, "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, 2 << 20},
		"a container":              {map[string]string{"proc/meminfo": machine, "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "4096\n"}, 4096},
		"a parent group": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "8192\n", "sys/fs/cgroup/a/memory.max": "4096\n",
		}, 4096},
		"version 1, which shows a container its own group as the root": {map[string]string{
			"proc/self/cgroup": "5:cpu:/other\n4:memory:/docker/abc\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "4096\n",
		}, 4096},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := systemMemory(root); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
