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
	// streakMemory ends the streak of a script that is no longer called.
	streakMemory = time.Minute
)

// streaks follows each script's failures in a row. The breaker cannot: the successes of other scripts clear its count.
type streaks struct {
	mu     sync.Mutex
	byFile map[string]streak
}

type streak struct {
	first, last time.Time
	calls       int
	cause       error
}

func (s *streaks) record(file string, err error, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		delete(s.byFile, file)
		return
	}
	if s.byFile == nil {
		s.byFile = map[string]streak{}
	}
	old := s.byFile[file]
	if now.Sub(old.last) > streakMemory {
		old = streak{first: now}
	}
	s.byFile[file] = streak{first: old.first, last: now, calls: old.calls + 1, cause: err}
}

func (s *streaks) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.byFile)
}

func (s *streaks) describe(now time.Time) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var failing []string
	for _, file := range slices.Sorted(maps.Keys(s.byFile)) {
		f := s.byFile[file]
		if f.calls < failingCalls || f.last.Sub(f.first) < failingFor || now.Sub(f.last) > streakMemory {
			continue
		}
		text := fmt.Sprintf("%s keeps failing (%v)", file, f.cause)
		if mend := mendFor(f.cause); mend != "" {
			text += ": " + mend
		}
		failing = append(failing, text)
	}
	return strings.Join(failing, "; ")
}

// FailingScripts names the scripts that keep failing although Redis answers the probe, each with its cause.
// It is empty if there are none, and holds no password.
func (c *Conn) FailingScripts() string { return c.streaks.describe(time.Now()) }
