package admin

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// connections keeps the admin listener from using up the file descriptors that buyers need.
type connections struct {
	limit int

	mu sync.Mutex
	// open has each connection's place in idle, or nil while it has a call.
	open map[net.Conn]*list.Element
	idle list.List
}

// boundConnections is a ConnState hook. Past the limit it closes the longest idle connection, which is the new one if
// all the others have a call.
func boundConnections(limit int) func(net.Conn, http.ConnState) {
	all := &connections{limit: limit, open: map[net.Conn]*list.Element{}}
	return func(c net.Conn, state http.ConnState) {
		if extra := all.follow(c, state); extra != nil {
			_ = extra.Close()
		}
	}
}

func (all *connections) follow(c net.Conn, state http.ConnState) (extra net.Conn) {
	all.mu.Lock()
	defer all.mu.Unlock()
	place, known := all.open[c]
	if place != nil {
		all.idle.Remove(place)
	}
	switch {
	case state == http.StateNew, known && state == http.StateIdle:
		all.open[c] = all.idle.PushBack(c)
	case known && state == http.StateActive:
		all.open[c] = nil
	default:
		delete(all.open, c)
	}
	if len(all.open) > all.limit {
		extra = all.idle.Remove(all.idle.Front()).(net.Conn)
		delete(all.open, extra)
	}
	return extra
}
