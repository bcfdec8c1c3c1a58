package server

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// firstRequestGrace keeps a crowd of new clients from closing each other before any request is read.
const firstRequestGrace = 50 * time.Millisecond

// pool has the open connections. It bounds their number, and the memory of their unfinished requests.
// At either bound, the client that has been silent for the longest time gives way.
type pool struct {
	maxConns  int
	maxMemory int64
	started   time.Time
	count     atomic.Int64 // len(conns), for reading without the lock

	mu    sync.Mutex
	conns map[*conn]struct{}
	// fresh connections wait for their first request, idle ones for a later one, and stalled ones for the rest of one.
	fresh, idle, stalled waitList
	memory               int64
}

// seat is a connection's state in the pool.
type seat struct {
	// The pool's lock guards these.
	list       *waitList
	prev, next *conn
	memory     int64
	idleSince  time.Duration // from the start of the pool

	// These are set while the connection may be on a list, or hold memory. They save taking the lock.
	listed, charged atomic.Bool
}

// add takes a new connection, and closes the longest idle one if that is needed. It reports false if none is idle.
func (p *pool) add(c *conn) bool {
	for p.count.Load() >= int64(p.maxConns) { // only one goroutine adds
		if !p.makeRoom() && p.count.Load() >= int64(p.maxConns) {
			return false
		}
	}
	p.mu.Lock()
	p.conns[c] = struct{}{}
	p.count.Add(1)
	p.mu.Unlock()
	p.beginIdle(c)
	return true
}

func (p *pool) remove(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, c)
	p.count.Store(int64(len(p.conns)))
	c.seat.list.remove(c)
	p.setMemory(c, 0)
}

func (p *pool) open() []*conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.conns))
}

func (p *pool) now() time.Duration { return time.Since(p.started) }

// makeRoom closes the longest idle connection, or waits a moment if that is new and has not had its chance. It
// reports false if no connection is idle. Otherwise the caller should look again whether there is room.
func (p *pool) makeRoom() bool {
	p.mu.Lock()
	c, fresh := p.idle.first, p.fresh.first
	if c == nil || fresh != nil && fresh.seat.idleSince < c.seat.idleSince {
		c = fresh
	}
	switch {
	case c == nil:
		p.mu.Unlock()
		return false
	// In a crowd, accepting runs ahead of the workers. A request that waits for one has begun in time.
	case c == fresh && (p.now()-c.seat.idleSince < firstRequestGrace || c.HasNews()):
		p.mu.Unlock()
		time.Sleep(time.Millisecond)
	case p.claimAndUnlock(c):
		_ = c.release()
	}
	return true
}

// closeSilent closes the connections that have been on the list for the whole limit.
func (p *pool) closeSilent(list *waitList, limit time.Duration) {
	for now := p.now(); ; {
		p.mu.Lock()
		c := list.first
		if c == nil || now-c.seat.idleSince < limit {
			p.mu.Unlock()
			return
		}
		if p.claimAndUnlock(c) {
			c.releaseInOrder()
		}
	}
}

// claimAndUnlock takes an idle connection off its list, and reports whether the caller has to release it.
func (p *pool) claimAndUnlock(c *conn) bool {
	defer p.mu.Unlock()
	c.seat.list.remove(c)
	// This is under the lock, so c cannot have begun a request. One that is just arriving will never reach the handler.
	return c.phase.CompareAndSwap(idle, closed)
}

// beginIdle is called when c has sent all of its replies and waits for a request. It keeps c's place, if c has one.
func (p *pool) beginIdle(c *conn) {
	if c.seat.listed.Swap(true) {
		return
	}
	list, now := &p.fresh, p.now()
	if c.answered {
		list = &p.idle
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.phase.Load() != closed {
		c.seat.idleSince = now
		list.append(c)
	}
}

// beginStall is called before c waits for more of its request. It reports false if there is no memory for that.
func (p *pool) beginStall(c *conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.fit(c) {
		return false
	}
	c.seat.listed.Store(true)
	p.stalled.append(c)
	return true
}

// endWait follows beginIdle or beginStall. An ordinary request counts only while it waits: server.max_in_flight bounds the rest.
func (p *pool) endWait(c *conn) {
	if !c.seat.listed.Load() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.seat.listed.Store(false)
	c.seat.list.remove(c)
	if !c.size.isLarge() {
		p.setMemory(c, 0)
	}
}

// keep counts a large request until free. It reports false if there is no memory for it.
func (p *pool) keep(c *conn) bool {
	if !c.size.isLarge() {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fit(c)
}

func (p *pool) free(c *conn) {
	if c.seat.charged.Load() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.setMemory(c, 0)
	}
}

// fit counts c's request, and evicts stalled requests until it fits. If it cannot fit, c is evicted. It needs the lock.
func (p *pool) fit(c *conn) bool {
	if c.evicted.Load() || c.phase.Load() == closed {
		return false
	}
	limit := p.maxMemory
	if c.size.isLarge() {
		limit -= limit / 4 // large requests that wait for the shop cannot be evicted, and must leave room for ordinary ones
	}
	p.setMemory(c, c.memory())
	limit = max(limit, c.seat.memory) // whatever the size limits allow must fit when it is alone
	for p.memory > limit {
		victim := p.stalled.first
		if victim == nil {
			victim = c
		}
		p.stalled.remove(victim)
		p.setMemory(victim, 0)
		victim.evict()
		if victim == c {
			return false
		}
	}
	return true
}

// setMemory needs the lock.
func (p *pool) setMemory(c *conn, bytes int64) {
	p.memory += bytes - c.seat.memory
	c.seat.memory = bytes
	c.seat.charged.Store(bytes > 0)
}

// waitList has connections in the order in which they began to wait. Unlike container/list, it allocates nothing.
type waitList struct{ first, last *conn }

func (l *waitList) append(c *conn) {
	c.seat.list, c.seat.prev = l, l.last
	if l.last == nil {
		l.first = c
	} else {
		l.last.seat.next = c
	}
	l.last = c
}

// remove does nothing unless c is on the list, which may be nil.
func (l *waitList) remove(c *conn) {
	s := &c.seat
	if l == nil || s.list != l {
		return
	}
	if s.prev == nil {
		l.first = s.next
	} else {
		s.prev.seat.next = s.next
	}
	if s.next == nil {
		l.last = s.prev
	} else {
		s.next.seat.prev = s.prev
	}
	s.list, s.prev, s.next = nil, nil, nil
}
