package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// shownOutput is how much of the end of its output a process shows when its test fails.
const shownOutput = 8 << 10

// Process is a program that runs no longer than its test.
type Process struct {
	t       testing.TB
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// StartProcess starts cmd. Its standard output and error, unless already set, are shown if the test fails.
func StartProcess(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, logPath: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
	output, err := os.Create(p.logPath)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = output.Close() }()
	if cmd.Stdout == nil {
		cmd.Stdout = output
	}
	if cmd.Stderr == nil {
		cmd.Stderr = output
	}
	dieWithParent(cmd)

	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		t.Fatalf("cannot start %s: %v", cmd.Path, err)
	}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			text := p.Output()
			t.Logf("output of %s (pid %d):\n%s", filepath.Base(cmd.Path), p.Pid(), text[max(0, len(text)-shownOutput):])
		}
	})
	return p
}

func (p *Process) run(started chan<- error) {
	// To the kernel the parent is the thread that forked, so that thread must outlive the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.exited)
	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = p.cmd.Wait() // Wait reports the exit code
	}
}

// Pid is the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Output is all that the process has written so far.
func (p *Process) Output() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		p.t.Errorf("cannot read the output of %s: %v", p.cmd.Path, err)
	}
	return string(text)
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the process as a crash would, and returns once it is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Freeze stops the process. Its sockets stay open, and new connections are accepted but never answered.
func (p *Process) Freeze() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	Eventually(p.t, p.cmd.Path+" stops", func() bool { return p.Exited() || stopped(p.Pid()) })
}

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns the exit code once the process has ended: -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(waitLimit):
		p.t.Fatalf("%s is still running after %v", p.cmd.Path, waitLimit)
	}
	return p.cmd.ProcessState.ExitCode()
}

// WaitReady waits until ready holds, and fails the test at once if the process ends first.
func (p *Process) WaitReady(ready func() bool) {
	p.t.Helper()
	Eventually(p.t, p.cmd.Path+" is ready", func() bool {
		if p.Exited() {
			p.t.Fatalf("%s ended before it was ready: %v", p.cmd.Path, p.cmd.ProcessState)
		}
		return ready()
	})
}
