package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
)

// leaveFirstCore moves this process to the other cores, and with it the load and the shop that it will start.
func leaveFirstCore(ctx context.Context) error {
	if runtime.NumCPU() < 2 {
		return errors.New("the load needs a core of its own; use -one-core=false on this machine")
	}
	others := "1-" + strconv.Itoa(runtime.NumCPU()-1)
	if output, err := exec.CommandContext(ctx, "taskset", "-a", "-p", "-c", others, strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset: %w: %s; use -one-core=false on this machine", err, output)
	}
	return nil
}

// onFirstCore returns a command that becomes the given one, so the process id is that of the program.
func onFirstCore(command *exec.Cmd) *exec.Cmd {
	pinned := exec.Command("taskset", slices.Concat([]string{"-c", "0", command.Path}, command.Args[1:])...)
	pinned.Dir, pinned.SysProcAttr, pinned.Err = command.Dir, command.SysProcAttr, errors.Join(command.Err, pinned.Err)
	return pinned
}

// cores is how many a contender may use.
func (o options) cores() int {
	if o.oneCore {
		return 1
	}
	return runtime.NumCPU()
}
