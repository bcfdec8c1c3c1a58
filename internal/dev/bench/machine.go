package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// describeMachine names the hardware, and the version of each program.
func describeMachine(ctx context.Context, stockgate string) string {
	var kilobytes float64
	_, _ = fmt.Sscan(findIn("/proc/meminfo", `MemTotal:\s*(\d+)`), &kilobytes) // 0 if it is not there
	var versions []string
	for _, p := range [][3]string{
		{"nginx", "nginx", "-v"}, {"HAProxy", "haproxy", "-v"}, {"Redis", "redis-server", "--version"},
		{"PostgreSQL", postgresProgram("postgres"), "--version"}, {"wrk", "wrk", "-v"},
	} {
		output, _ := exec.CommandContext(ctx, p[1], p[2]).CombinedOutput() // wrk -v exits 1
		versions = append(versions, p[0]+" "+cmp.Or(regexp.MustCompile(`\d+(\.\d+)+`).FindString(string(output)), "missing"))
	}
	ours, _ := exec.CommandContext(ctx, stockgate, "version").Output()
	return fmt.Sprintf("%d cores of %s, for the contenders, the load and the shop; %.0f GB; Linux %s; %s.\n%s; %s.",
		runtime.NumCPU(), findIn("/proc/cpuinfo", `model name\s*: (.*)`), kilobytes/(1<<20), findIn("/proc/sys/kernel/osrelease", `(\d+\.\d+)`),
		describeDisk(), strings.TrimSpace(string(ours)), strings.Join(versions, ", "))
}

func findIn(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if found := regexp.MustCompile(pattern).FindSubmatch(text); found != nil {
		return string(found[1])
	}
	return "unknown"
}

// describeDisk times a sync where the ledgers will be. Winners depend on it, and on a tmpfs it is free.
func describeDisk() string {
	file, err := os.CreateTemp("", "stockgate-bench-")
	if err != nil {
		return err.Error()
	}
	defer os.Remove(file.Name())
	defer file.Close()
	millis := make([]float64, 51)
	for i := range millis {
		start := time.Now()
		if _, err := file.WriteAt(make([]byte, 4096), 0); err != nil {
			return err.Error()
		}
		if err := file.Sync(); err != nil {
			return err.Error()
		}
		millis[i] = time.Since(start).Seconds() * 1000
	}
	return fmt.Sprintf("the disk syncs in %.2f ms", median(millis))
}
