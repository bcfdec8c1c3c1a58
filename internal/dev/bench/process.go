package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	waitLimit = 30 * time.Second
	// clockTick is the unit of /proc/PID/stat on every architecture that Go supports.
	clockTick = 10 * time.Millisecond
)

type process struct {
	command *exec.Cmd
	logPath string
	exited  chan struct{}
	// quit asks it to stop.
	quit syscall.Signal
}

func startProcess(logPath string, command *exec.Cmd) (*process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{command: command, logPath: logPath, exited: make(chan struct{}), quit: syscall.SIGTERM}
	p.command.Stdout, p.command.Stderr = log, log
	if err := p.command.Start(); err != nil {
		return nil, fmt.Errorf("%w; make bench installs what is missing", err)
	}
	go func() { _ = p.command.Wait(); close(p.exited) }()
	return p, nil
}

func (p *process) awaitPort(ctx context.Context, port string) error {
	return eventually(ctx, func() (bool, error) {
		select {
		case <-p.exited:
			log, _ := os.ReadFile(p.logPath)
			return true, fmt.Errorf("%s stopped: %s", p.command, log)
		default:
		}
		conn, err := net.DialTimeout("tcp", "127.0.0.1:"+port, time.Second)
		if err != nil {
			return false, err
		}
		return true, conn.Close()
	})
}

// stop asks first: a killed nginx would leave its workers running.
func (p *process) stop() {
	_ = p.command.Process.Signal(p.quit)
	select {
	case <-p.exited:
	case <-time.After(waitLimit):
		_ = p.command.Process.Kill()
		<-p.exited
	}
}

// eventually repeats try until it is done or waitLimit runs out, and returns its last error.
func eventually(ctx context.Context, try func() (done bool, err error)) error {
	for deadline := time.Now().Add(waitLimit); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if done, err := try(); done || time.Now().After(deadline) {
			return err
		}
	}
	return ctx.Err()
}

// cpuTime is the user and system time, so far, of the processes and their children, living or reaped.
func cpuTime(processes []*process) (time.Duration, error) {
	paths, err := filepath.Glob("/proc/[0-9]*/stat")
	if err != nil {
		return 0, err
	}
	var total time.Duration
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			continue // it has exited since
		}
		s, err := parseStat(string(text))
		if err != nil {
			return 0, fmt.Errorf("%s: %w", path, err)
		}
		if slices.ContainsFunc(processes, func(p *process) bool {
			return p != nil && (p.command.Process.Pid == s.pid || p.command.Process.Pid == s.parent)
		}) {
			total += s.reaped + ownCPU(s)
		}
	}
	return total, nil
}

// ownCPU reads the process's CPU clock, as clock_getcpuclockid(3) names it: ticks are too coarse for a short turn.
func ownCPU(s stat) time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^s.pid<<3|2), &now); err != nil {
		return s.cpu // it has just exited
	}
	return time.Duration(now.Nano())
}

type stat struct {
	pid, parent int
	cpu, reaped time.Duration
}

// parseStat reads the format of proc_pid_stat(5). The name, in brackets, may itself hold spaces and brackets.
func parseStat(text string) (stat, error) {
	pid, _, _ := strings.Cut(text, " ")
	after := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(after) < 15 {
		return stat{}, fmt.Errorf("too few fields in %q", text)
	}
	var n [6]int
	for i, field := range []string{pid, after[1], after[11], after[12], after[13], after[14]} {
		var err error
		if n[i], err = strconv.Atoi(field); err != nil {
			return stat{}, err
		}
	}
	return stat{pid: n[0], parent: n[1], cpu: time.Duration(n[2]+n[3]) * clockTick, reaped: time.Duration(n[4]+n[5]) * clockTick}, nil
}
