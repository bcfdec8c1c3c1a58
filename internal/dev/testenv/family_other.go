//go:build !linux

package testenv

import (
	"os/exec"
	"strconv"
	"syscall"
)

func children(pid int) string {
	list, _ := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output()
	return string(list)
}

func ended(pid int) bool { return syscall.Kill(pid, 0) != nil }
