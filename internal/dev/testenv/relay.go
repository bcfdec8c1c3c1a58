package testenv

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Relay is a TCP relay that stands for the network between one client and its server.
type Relay struct {
	listener net.Listener
	workers  sync.WaitGroup

	mu           sync.Mutex
	changed      *sync.Cond
	target       string
	cut, stalled bool
	links        map[*link]struct{}
	trap         *trap
}

// link is one relayed connection.
type link struct {
	client, server net.Conn
	onReply        *trap // set once the request that a trap waits for has gone by
}

// trap acts on the reply to the next request that holds a text.
type trap struct {
	text   []byte
	stall  bool // else the reply is lost
	sprung chan struct{}
}

// NewRelay starts a relay to the target's host and port.
func NewRelay(t testing.TB, target string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{listener: listener, target: target, links: map[*link]struct{}{}}
	r.changed = sync.NewCond(&r.mu)
	r.workers.Go(r.accept)
	t.Cleanup(func() {
		_ = listener.Close()
		r.Cut()
		r.workers.Wait()
	})
	return r
}

// Addr is where the client connects.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Cut closes every connection, and each new one at once, until Heal.
func (r *Relay) Cut() {
	r.change(func() {
		r.cut, r.stalled = true, false
		r.closeLinks()
	})
}

// Stall keeps connections open but passes nothing on, not even a close, until Heal delivers it all late.
func (r *Relay) Stall() { r.change(func() { r.stalled = true }) }

// Heal ends a Cut or a Stall. It disarms every trap, also one that has seen its request and waits for the reply.
func (r *Relay) Heal() {
	r.change(func() {
		r.cut, r.stalled, r.trap = false, false, nil
		for l := range r.links {
			l.onReply = nil
		}
	})
}

// TurnTo closes every connection, and leads new ones to another server.
func (r *Relay) TurnTo(target string) {
	r.change(func() {
		r.target = target
		r.closeLinks()
	})
}

// LoseNextReplyTo forwards the next request that holds the text, in any letter case, drops its reply, and closes the
// connection. The channel is closed when that has happened.
func (r *Relay) LoseNextReplyTo(contains string) <-chan struct{} { return r.setTrap(contains, false) }

// StallAtNextReplyTo forwards the next request that holds the text, in any letter case, and stalls when the server
// replies. The channel is closed when that has happened.
func (r *Relay) StallAtNextReplyTo(contains string) <-chan struct{} { return r.setTrap(contains, true) }

func (r *Relay) setTrap(text string, stall bool) <-chan struct{} {
	next := &trap{bytes.ToLower([]byte(text)), stall, make(chan struct{})}
	r.change(func() { r.trap = next })
	return next.sprung
}

func (r *Relay) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	r.changed.Broadcast()
}

func (r *Relay) closeLinks() {
	for l := range r.links {
		r.closeLink(l)
	}
}

func (r *Relay) closeLink(l *link) {
	_, _ = l.client.Close(), l.server.Close()
	delete(r.links, l)
}

func (r *Relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		l := r.connect(client)
		if l == nil {
			_ = client.Close()
			continue
		}
		r.workers.Go(func() { r.pump(l, l.client, l.server, r.seeRequest) })
		r.workers.Go(func() { r.pump(l, l.server, l.client, r.seeReply) })
	}
}

// connect dials under the lock, so that no connection slips past a Cut. On loopback that takes no time.
func (r *Relay) connect(client net.Conn) *link {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		return nil
	}
	server, err := net.DialTimeout("tcp", r.target, waitLimit)
	if err != nil {
		return nil
	}
	l := &link{client: client, server: server}
	r.links[l] = struct{}{}
	return l
}

// pump copies one direction. It calls see, under the lock, with all that it reads.
func (r *Relay) pump(l *link, from, to net.Conn, see func(*link, []byte)) {
	defer r.change(func() { r.closeLink(l) })
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		r.mu.Lock()
		if n > 0 {
			see(l, buffer[:n])
		}
		for r.stalled {
			r.changed.Wait()
		}
		r.mu.Unlock()
		if _, failed := to.Write(buffer[:n]); failed != nil || err != nil {
			return
		}
	}
}

func (r *Relay) seeRequest(l *link, data []byte) {
	if r.trap != nil && bytes.Contains(bytes.ToLower(data), r.trap.text) {
		l.onReply, r.trap = r.trap, nil
	}
}

func (r *Relay) seeReply(l *link, _ []byte) {
	if l.onReply == nil {
		return
	}
	if l.onReply.stall {
		r.stalled = !r.cut
	} else {
		r.closeLink(l)
	}
	close(l.onReply.sprung)
	l.onReply = nil
}
