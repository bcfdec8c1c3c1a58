// Package capacity divides the file descriptors and the memory that the process may use, so that a crowd of clients
// cannot take what the rest of the gateway needs.
//
// Start with Measure.
package capacity

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// ownDescriptors are for the listeners, the ledger, Redis, brokers, SQL lookups and files.
	ownDescriptors = 96
	// These shares stop growing once the limit is large.
	maxAdmin, maxRefused, maxShop = 10_000, 256, 8192

	// usualMemory stands for GOMEMLIMIT where that is not set.
	usualMemory = 2 << 30
)

// Shares are what each part of the gateway may use.
type Shares struct {
	// Descriptors is the process's limit, which the next three share with the shop and the gateway's own files.
	Descriptors int
	// Clients bounds the connections of buyers, and Refused those above it that are being told so.
	Clients, Refused int
	// Admin bounds the connections of the admin listener.
	Admin int
	// RequestMemory bounds the bytes that all unfinished requests hold together.
	RequestMemory int64
}

// Measure reads the limits of this process. Clients is at most maxConnections.
func Measure(maxConnections int) Shares {
	shares := divide(int(min(rlimit(unix.RLIMIT_NOFILE), math.MaxInt32)), maxConnections)
	memory := debug.SetMemoryLimit(-1) // a negative value only reads it
	if memory == math.MaxInt64 {
		memory = usualMemory
	}
	// In a flood the process grows by up to three times this, because garbage is collected late. Connections and stock need the rest.
	shares.RequestMemory = min(memory, rlimit(unix.RLIMIT_DATA), rlimit(unix.RLIMIT_AS), systemMemory(os.DirFS("/"))) / 8
	return shares
}

// divide keeps a connection to the shop for each client, up to maxShop, because every client may have a request there.
func divide(descriptors, maxConnections int) Shares {
	s := Shares{Descriptors: descriptors, Admin: max(1, min(descriptors/16, maxAdmin)), Refused: min(descriptors/32, maxRefused)}
	rest := descriptors - min(ownDescriptors, descriptors/4) - s.Admin - s.Refused
	s.Clients = max(1, min(rest-min(rest/2, maxShop), maxConnections))
	return s
}

func rlimit(resource int) int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil {
		return math.MaxInt64
	}
	return int64(min(limit.Cur, math.MaxInt64))
}

// systemMemory is the least of the machine's memory and the limits of the process's control groups. Only Linux shows them.
func systemMemory(root fs.FS) int64 {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name) // a missing file sets no limit
		return string(text)
	}
	least := int64(math.MaxInt64)
	note := func(number string, unit int64) {
		if n, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64); err == nil && n > 0 {
			least = min(least, n*unit)
		}
	}
	_, total, _ := strings.Cut(read("proc/meminfo"), "MemTotal:")
	total, _, _ = strings.Cut(total, "kB")
	note(total, 1<<10)

	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		if controller != "" && controller != "memory" {
			continue
		}
		file := "memory.max"
		if controller != "" {
			file = "memory.limit_in_bytes" // version 1
		}
		for group = path.Clean("/" + group); ; group = path.Dir(group) { // the limit of each parent applies too
			note(read(path.Join("sys/fs/cgroup", controller, group, file)), 1)
			if group == "/" {
				break
			}
		}
	}
	return least
}
