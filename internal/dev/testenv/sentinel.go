package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// SentinelMaster is the name under which a Sentinel knows its master.
const SentinelMaster = "shop"

// Sentinel is a master, its replica, and one sentinel that promotes the replica when the master is gone.
type Sentinel struct {
	// Watcher is the sentinel itself.
	Watcher *Redis
	Servers [2]*Redis
}

// StartSentinel waits until a failover is possible. The args are added to both servers' command lines.
func StartSentinel(t testing.TB, args ...string) *Sentinel {
	t.Helper()
	args = append([]string{"--repl-diskless-sync-delay", "0"}, args...)
	master := StartRedis(t, args...)
	host, port, _ := strings.Cut(master.addr, ":")
	replica := StartRedis(t, append(args, "--replicaof", host, port)...)
	Eventually(t, "the replica's first sync", func() bool {
		return strings.Contains(replica.Do("INFO", "replication"), "master_link_status:up")
	})

	dir := t.TempDir()
	file := filepath.Join(dir, "sentinel.conf")
	watcher := &Redis{t: t, program: master.program, addr: FreeAddr(t), args: []string{file, "--sentinel"}}
	_, ownPort, _ := strings.Cut(watcher.addr, ":")
	settings := fmt.Sprintf("bind %[1]s\nport %[2]s\ndir %[3]q\nsentinel monitor %[4]s %[1]s %[5]s 1\n"+
		"sentinel down-after-milliseconds %[4]s 1500\nsentinel failover-timeout %[4]s 3000\n", host, ownPort, dir, SentinelMaster, port)
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	watcher.Process = StartProcess(t, exec.Command(watcher.program, watcher.args...))
	watcher.WaitReady(func() bool {
		replicas, _ := watcher.do("SENTINEL", "REPLICAS", SentinelMaster)
		return strings.Contains(replicas, "master-link-status\nok")
	})
	return &Sentinel{watcher, [2]*Redis{master, replica}}
}

// Master is the server that the sentinel names now.
func (s *Sentinel) Master() *Redis {
	named := s.Watcher.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", SentinelMaster)
	if strings.Replace(named, "\n", ":", 1) == s.Servers[1].addr {
		return s.Servers[1]
	}
	return s.Servers[0]
}
