package limit

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/stockgate/stockgate/internal/config"
)

// clients is an exempt or deny list. Its length does not add to a request's cost.
type clients struct {
	values   map[string]bool
	networks map[netip.Prefix]bool
	lengths  []int // the prefix lengths in networks
}

func newClients(c config.Clients) clients {
	list := clients{values: map[string]bool{}, networks: map[netip.Prefix]bool{}}
	for _, value := range c.Values {
		list.values[value] = true
	}
	for _, network := range c.Networks {
		list.networks[network.Masked()] = true
		if !slices.Contains(list.lengths, network.Bits()) {
			list.lengths = append(list.lengths, network.Bits())
		}
	}
	return list
}

// withoutTypedAddresses keeps a client from getting on the list by giving a listed address as its name.
func (c clients) withoutTypedAddresses() clients {
	maps.DeleteFunc(c.values, func(value string, _ bool) bool {
		_, notAddress := netip.ParseAddr(value)
		_, notNetwork := netip.ParsePrefix(value)
		return notAddress == nil || notNetwork == nil
	})
	return c
}

func (c clients) hasValue(value []byte) bool { return value != nil && c.values[string(value)] }

func (c clients) hasAddress(address netip.Addr) bool {
	address = address.Unmap()
	for _, bits := range c.lengths {
		if bits > address.BitLen() {
			continue
		}
		if network, err := address.Prefix(bits); err == nil && c.networks[network] {
			return true
		}
	}
	return false
}
