package gateway

import (
	"net/netip"

	"go.uber.org/zap"

	"github.com/stockgate/stockgate/internal/fleet/tuning"
)

// closeBanned closes the connections of the networks that these settings newly ban. It needs the tuner's lock.
// A ban applies only to its limit's routes, so a client may connect again for the rest of the site.
func (g *Gateway) closeBanned(s *tuning.Settings) {
	banned, fresh, lengths := bannedNetworks(s), map[netip.Prefix]bool{}, map[int]bool{}
	for network := range banned {
		if !g.tuner.banned[network] {
			fresh[network], lengths[network.Bits()] = true, true
		}
	}
	g.tuner.banned = banned
	if len(fresh) == 0 {
		return
	}
	closed := g.server.CloseClients(func(peer netip.Addr) bool {
		for bits := range lengths {
			if network, err := peer.Prefix(bits); err == nil && fresh[network] {
				return true
			}
		}
		return false
	})
	if closed > 0 {
		g.log.Info("closed the connections of banned clients", zap.Int("connections", closed))
	}
}

// bannedNetworks leaves out limits that refuse nothing: those in shadow, and those that no route outside shadow uses.
func bannedNetworks(s *tuning.Settings) map[netip.Prefix]bool {
	banned := map[netip.Prefix]bool{}
	for name, limit := range s.Limits {
		if enforced, _ := s.RoutesOf(name); len(enforced) == 0 {
			continue
		}
		for _, network := range limit.Deny.Networks {
			banned[network.Masked()] = true
		}
	}
	return banned
}
