package redisconn

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// A script keeps failing once every call has failed for this long, and at least this often.
	failingFor   = 2 * time.Second
	failingCalls = 3
	// forgetFailuresAfter drops the failures of a script that has not been called for this long.
	forgetFailuresAfter = time.Minute
)

// scriptFailures follows each script's failures in a row. The breaker cannot: the successes of other scripts clear its count.
type scriptFailures struct {
	mu     sync.Mutex
	byFile map[string]failureRun
}

type failureRun struct {
	first, last time.Time
	calls       int
	cause       error
}

func (s *scriptFailures) record(file string, err error, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		delete(s.byFile, file)
		return
	}
	if s.byFile == nil {
		s.byFile = map[string]failureRun{}
	}
	old := s.byFile[file]
	if now.Sub(old.last) > forgetFailuresAfter {
		old = failureRun{first: now}
	}
	s.byFile[file] = failureRun{first: old.first, last: now, calls: old.calls + 1, cause: err}
}

func (s *scriptFailures) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.byFile)
}

func (s *scriptFailures) describe(now time.Time) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var failing []string
	for _, file := range slices.Sorted(maps.Keys(s.byFile)) {
		f := s.byFile[file]
		if f.calls < failingCalls || f.last.Sub(f.first) < failingFor || now.Sub(f.last) > forgetFailuresAfter {
			continue
		}
		text := fmt.Sprintf("%s keeps failing (%v)", file, f.cause)
		if fix := fixFor(f.cause); fix != "" {
			text += ": " + fix
		}
		failing = append(failing, text)
	}
	return strings.Join(failing, "; ")
}

// FailingScripts names the scripts that keep failing although Redis answers the probe, each with its cause.
// It is empty if there are none, and holds no password.
func (c *Conn) FailingScripts() string { return c.scriptFailures.describe(time.Now()) }
