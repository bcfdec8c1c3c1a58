package challenge

import (
	"sync"
	"time"
)

const (
	// failuresToAlarm keeps a single lost call from raising an alarm.
	failuresToAlarm = 3
	// failuresLast ends the alarm of a captcha that nobody solves any more.
	failuresLast = 10 * time.Minute
)

// failures counts a provider's failed calls since its last success. A visitor's own failure does not clear
// them: a provider that is over its quota, or was given a wrong secret, may still reject bad responses.
type failures struct {
	mu     sync.Mutex
	count  int
	latest error
	at     time.Time
}

func (f *failures) add(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.at) > failuresLast {
		f.count = 0
	}
	f.count, f.latest, f.at = f.count+1, err, time.Now()
}

func (f *failures) clear() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count = 0
}

func (f *failures) problem() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count < failuresToAlarm || time.Since(f.at) > failuresLast {
		return nil
	}
	return f.latest
}
