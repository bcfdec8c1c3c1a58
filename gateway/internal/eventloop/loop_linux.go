//go:build linux && (amd64 || arm64)

package eventloop

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// batch is how many events one system call may return.
const batch = 256

// loop watches connections with an edge-triggered epoll, so a connection is registered once for its whole life.
type loop struct {
	epoll   int
	file    *os.File // epoll as Go's own poller has it, so that waiting for events takes no thread
	started time.Time
	workers workers
	// users counts the listener and the open connections. The loop ends with the last of them.
	users atomic.Int64

	mu      sync.Mutex
	watched []*conn // by file descriptor
}

// startLoop returns a loop that has one user.
func startLoop() (*loop, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	err = unix.SetNonblock(epoll, true) // NewFile then gives it to Go's poller
	l := &loop{epoll: epoll, file: os.NewFile(uintptr(epoll), "epoll"), started: time.Now()}
	raw, noRaw := l.file.SyscallConn()
	// Setting a deadline fails if the poller has not taken the file.
	if err := errors.Join(err, noRaw, l.file.SetDeadline(time.Time{})); err != nil {
		return nil, errors.Join(err, l.file.Close())
	}
	l.users.Store(1)
	go l.run(raw)
	return l, nil
}

func (l *loop) leave() {
	if l.users.Add(-1) == 0 {
		_ = l.file.Close()
	}
}

// run never calls a handler, so nothing can keep it from the next events.
func (l *loop) run(raw syscall.RawConn) {
	defer l.workers.stop()
	events := new([batch]unix.EpollEvent)
	_ = raw.Read(func(epoll uintptr) (done bool) { // this returns only when the file is closed
		for {
			n, _, errno := syscall.RawSyscall6(syscall.SYS_EPOLL_PWAIT, epoll, uintptr(unsafe.Pointer(events)), batch, 0, 0, 0) //nolint:gosec // the kernel stays within events
			if errno == syscall.EINTR {
				continue
			}
			if errno != 0 {
				panic(os.NewSyscallError("epoll_pwait", errno)) // only wrong arguments can cause this
			}
			l.dispatch(events[:n])
			if n < batch {
				return false
			}
		}
	})
}

// dispatch may give a closed connection's last event to the next one with its descriptor. That costs only a read.
func (l *loop) dispatch(events []unix.EpollEvent) {
	var ready queue
	l.mu.Lock()
	for _, event := range events {
		if c := l.watched[event.Fd]; c != nil && c.notice(event.Events) {
			ready.join(queueOf(c))
		}
	}
	l.mu.Unlock()
	if ready.first != nil {
		l.workers.add(ready)
	}
}

// watch replaces the events that c is watched for. It needs c's lock.
func (l *loop) watch(c *conn, events uint32) error {
	operation := unix.EPOLL_CTL_MOD
	if c.events.Load() == 0 {
		operation = unix.EPOLL_CTL_ADD
		l.setWatched(c.fd, c)
	}
	c.events.Store(events) // also after a failure, so that closing forgets c
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(l.epoll, operation, int(c.fd), &unix.EpollEvent{Events: events | unix.EPOLLET, Fd: c.fd}))
}

func (l *loop) setWatched(fd int32, c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if missing := int(fd) + 1 - len(l.watched); missing > 0 {
		l.watched = append(l.watched, make([]*conn, missing)...)
	}
	l.watched[fd] = c
}
