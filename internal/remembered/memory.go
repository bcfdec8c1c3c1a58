package remembered

import (
	"container/heap"
	"container/list"
	"sync"
	"time"
)

const (
	maxMemory = 64 << 20
	// entryCost is about what an entry and its owner take besides their texts.
	entryCost = 640
)

// memory is the entries that this gateway has kept, and what the ledger still has to be told about them.
type memory struct {
	mu          sync.Mutex
	size, limit int
	entries     map[ID]*entry
	owners      map[string]*owner
	greediest   ownerHeap

	hasLedger bool
	// unwritten has the entries whose copy in the ledger is missing or out of date.
	unwritten map[ID]*entry
	// dropped has the expiry of each copy that the ledger should delete.
	dropped map[ID]time.Time
}

type entry struct {
	id      ID
	text    string
	expires time.Time
	cost    int
	owner   *owner
	place   *list.Element
	// written is closed when the entry leaves unwritten.
	written chan struct{}
	// changes counts how often the entry was kept, so that a write can tell whether it is still the latest.
	changes int
	// mayBeCopied is set once a write has begun.
	mayBeCopied bool
}

// owner is a buyer or an address.
type owner struct {
	name string
	// entries starts with the oldest.
	entries list.List
	index   int
}

func newMemory(limit int, hasLedger bool) *memory {
	return &memory{
		limit: limit, hasLedger: hasLedger,
		entries: map[ID]*entry{}, owners: map[string]*owner{}, unwritten: map[ID]*entry{}, dropped: map[ID]time.Time{},
	}
}

// added is the result of add.
type added struct {
	text    string
	written <-chan struct{}
	evicted []ID
	// isLeftOut means that there was no room.
	isLeftOut bool
}

// add never takes another owner's last entry, so no flood can spoil a checkout that is already open.
func (m *memory) add(id ID, ownerName, text string, expires time.Time) (a added) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.entries[id]
	if e != nil && !e.expires.After(time.Now()) {
		m.drop(e)
		e = nil
	}
	if e == nil {
		e = m.insert(id, ownerName, text)
	} else if e.text != text {
		e.text = ""
	}
	e.expires = expires
	e.changes++
	for m.size > m.limit {
		loser := m.greediest[0]
		if loser.entries.Len() <= e.owner.entries.Len() {
			loser = e.owner
		}
		oldest, _ := loser.entries.Front().Value.(*entry)
		m.drop(oldest)
		if oldest == e {
			a.isLeftOut = true
			return a
		}
		a.evicted = append(a.evicted, oldest.id)
	}
	if m.hasLedger && m.unwritten[id] == nil {
		m.unwritten[id], e.written = e, make(chan struct{})
	}
	a.text, a.written = e.text, e.written
	return a
}

func (m *memory) insert(id ID, ownerName, text string) *entry {
	o := m.owners[ownerName]
	if o == nil {
		o = &owner{name: ownerName}
		m.owners[ownerName] = o
		heap.Push(&m.greediest, o)
	}
	e := &entry{id: id, text: text, cost: entryCost + len(ownerName) + len(text), owner: o}
	e.place = o.entries.PushBack(e)
	heap.Fix(&m.greediest, o.index)
	m.entries[id] = e
	m.size += e.cost
	delete(m.dropped, id)
	return e
}

func (m *memory) drop(e *entry) {
	delete(m.entries, e.id)
	m.size -= e.cost
	m.endWait(e)
	// The ledger deletes expired copies by itself in the end, so a long outage need not keep a list of them all.
	if e.mayBeCopied && len(m.dropped) < m.limit/entryCost {
		m.dropped[e.id] = e.expires
	}
	o := e.owner
	o.entries.Remove(e.place)
	if o.entries.Len() > 0 {
		heap.Fix(&m.greediest, o.index)
		return
	}
	heap.Remove(&m.greediest, o.index)
	delete(m.owners, o.name)
}

func (m *memory) endWait(e *entry) {
	if m.unwritten[e.id] == e {
		delete(m.unwritten, e.id)
		close(e.written)
	}
}

func (m *memory) get(id ID, now time.Time) (text string, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.entries[id]; e != nil && e.expires.After(now) {
		return e.text, true
	}
	return "", false
}

func (m *memory) sweep(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.entries {
		if !e.expires.After(now) {
			m.drop(e)
		}
	}
}

// batch is one write to the ledger.
type batch struct {
	keep, forget []Copy
	// changes has the count of each entry in keep, as it was when the batch was made.
	changes map[*entry]int
}

// nextBatch deletes more copies than it adds, so that the ledger cannot grow far past memory.
func (m *memory) nextBatch(now time.Time) batch {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := batch{changes: map[*entry]int{}}
	for id, expires := range m.dropped {
		if len(b.forget) == 4*maxBatch {
			break
		}
		b.forget = append(b.forget, Copy{ID: id, Left: expires.Sub(now)})
	}
	for id, e := range m.unwritten {
		if len(b.keep) == maxBatch {
			break
		}
		b.keep = append(b.keep, Copy{ID: id, Text: e.text, Left: e.expires.Sub(now)})
		b.changes[e], e.mayBeCopied = e.changes, true
	}
	return b
}

func (m *memory) markWritten(b batch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range b.forget {
		delete(m.dropped, c.ID)
	}
	for e, changes := range b.changes {
		if e.changes == changes {
			m.endWait(e)
		}
	}
}

// ownerHeap has the owner with the most entries first.
type ownerHeap []*owner

func (h ownerHeap) Len() int           { return len(h) }
func (h ownerHeap) Less(i, j int) bool { return h[i].entries.Len() > h[j].entries.Len() }

func (h ownerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *ownerHeap) Push(x any) {
	o, _ := x.(*owner)
	o.index = len(*h)
	*h = append(*h, o)
}

func (h *ownerHeap) Pop() any {
	last := len(*h) - 1
	o := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return o
}
