//go:build !linux

package testenv

import (
	"bytes"
	"os/exec"
	"strconv"
)

// dieWithParent can do nothing here: only Linux signals a child when its parent dies.
func dieWithParent(*exec.Cmd) {}

func stopped(pid int) bool {
	state, err := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && bytes.Contains(state, []byte("T"))
}
