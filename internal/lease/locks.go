package lease

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxWaitingForOne keeps one client from using up maxWaiting.
	maxWaitingForOne = 64
	maxWaiting       = 10_000
)

// locks has an entry only for a key that is held or waited for.
type locks struct {
	mu      sync.Mutex
	byKey   map[Key]*lock
	waiting atomic.Int64
}

type lock struct {
	// held is full while somebody has the turn. Its senders are served in order of arrival.
	held  chan struct{}
	users int
}

func (s *locks) lock(key Key, wait time.Duration) error {
	l := s.join(key)
	if l == nil {
		return errManyAlike
	}
	select {
	case l.held <- struct{}{}:
		return nil
	default:
	}
	defer s.waiting.Add(-1)
	err := ErrFull
	if s.waiting.Add(1) <= maxWaiting {
		select {
		case l.held <- struct{}{}:
			return nil
		case <-time.After(wait):
			err = errTaken
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(key, l)
	return err
}

// sleep counts as a waiter meanwhile. It fails at once if there are too many.
func (s *locks) sleep(delay time.Duration) error {
	defer s.waiting.Add(-1)
	if s.waiting.Add(1) > maxWaiting {
		return ErrFull
	}
	time.Sleep(delay)
	return nil
}

func (s *locks) unlock(key Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.byKey[key]
	<-l.held
	s.drop(key, l)
}

// join returns nil if too many wait for the key.
func (s *locks) join(key Key) *lock {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.byKey[key]
	if l == nil {
		l = &lock{held: make(chan struct{}, 1)}
		s.byKey[key] = l
	}
	if l.users > maxWaitingForOne {
		return nil
	}
	l.users++
	return l
}

func (s *locks) drop(key Key, l *lock) {
	if l.users--; l.users == 0 {
		delete(s.byKey, key)
	}
}
