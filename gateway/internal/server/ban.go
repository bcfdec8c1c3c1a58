package server

import (
	"net/netip"
	"slices"
)

// CloseClients closes the connections of banned addresses, and reports how many there were. A request that the handler
// has in full still gets its reply, since it may be an order. A trusted proxy's connections are never closed.
func (s *Server) CloseClients(banned func(netip.Addr) bool) (count int) {
	for _, c := range s.pool.open() {
		if !banned(c.peer) || s.isTrusted(c.peer) {
			continue
		}
		count++
		c.evict()
		if now := c.phase.Load(); now != handling {
			c.closeIfIn(now) // if it has moved on, its next read fails
		}
	}
	return count
}

func (s *Server) isTrusted(peer netip.Addr) bool {
	return slices.ContainsFunc(s.trustedProxies(), func(network netip.Prefix) bool { return network.Contains(peer) })
}
