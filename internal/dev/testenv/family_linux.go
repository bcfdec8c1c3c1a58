package testenv

import (
	"bytes"
	"fmt"
	"os"
)

// children lists the ids of the processes that a process's main thread has started.
func children(pid int) string {
	list, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
	return string(list)
}

// ended counts a zombie too: in a container nobody may ever collect an orphan.
func ended(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err != nil || bytes.Contains(status, []byte("State:\tZ"))
}
