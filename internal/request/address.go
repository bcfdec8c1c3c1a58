package request

import (
	"bytes"
	"net/netip"
	"slices"
	"unsafe"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/refusal"
)

// Peer is the address at the other end of the connection, without a zone and never IPv4-mapped.
func (r *Request) Peer() netip.Addr {
	if !r.peer.IsValid() {
		peer, ok := netip.AddrFromSlice(r.HTTP.RemoteIP())
		if !ok {
			peer = netip.IPv4Unspecified()
		}
		r.peer = peer.Unmap()
	}
	return r.peer
}

// PeerTrusted reports whether the peer is one of the trusted proxies.
func (r *Request) PeerTrusted() bool { return r.trusts(r.Peer()) }

// Address is the client's address: the last one in X-Forwarded-For that is not a trusted proxy.
func (r *Request) Address() netip.Addr {
	if !r.address.IsValid() {
		r.address = r.findClient()
	}
	return r.address
}

func (r *Request) trusts(address netip.Addr) bool {
	for _, network := range r.settings.TrustedProxies {
		if network.Contains(address) {
			return true
		}
	}
	return false
}

// findClient walks back through X-Forwarded-For from the peer, until it meets an address that is not a trusted proxy.
func (r *Request) findClient() netip.Addr {
	client := r.Peer()
	if !r.trusts(client) {
		return client
	}
	for _, hops := range slices.Backward(r.HTTP.Request.Header.PeekAll(fasthttp.HeaderXForwardedFor)) {
		for len(hops) > 0 {
			comma := bytes.LastIndexByte(hops, ',')
			hop := bytes.Trim(hops[comma+1:], " \t\"")
			hops = hops[:max(comma, 0)]
			if len(hop) == 0 {
				continue
			}
			address, ok := parseHop(hop)
			if !ok {
				return client // the client may have written the entries to the left of this one
			}
			client = address
			if !r.trusts(client) {
				return client
			}
		}
	}
	return client
}

// parseHop reads an address in the ways that balancers write one: with a port, brackets or a zone.
func parseHop(hop []byte) (netip.Addr, bool) {
	colons := bytes.Count(hop, []byte(":"))
	switch {
	case hop[0] == '[':
		hop, _, _ = bytes.Cut(hop[1:], []byte("]"))
	case colons == 1, colons == 8 && !bytes.Contains(hop, []byte("::")),
		bytes.IndexByte(hop, '.') >= 0 && bytes.LastIndexByte(hop, ':') > bytes.IndexByte(hop, '.'):
		hop = hop[:bytes.LastIndexByte(hop, ':')]
	}
	hop, _, _ = bytes.Cut(hop, []byte("%"))
	// A copy would allocate. Only a zone or the error could keep the string, and neither is kept.
	address, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(hop), len(hop))) //nolint:gosec // see above
	return address.Unmap(), err == nil
}

// addressOrigin is the source ip.
type addressOrigin struct{}

func (addressOrigin) read(r *Request) (originValue, refusal.Refusal) {
	if r.buyer.inProgress {
		return originValue{value: r.networkText()}, refusal.None()
	}
	return originValue{value: r.addressText()}, refusal.None()
}

func (r *Request) addressText() []byte { return r.keep(r.Address().AppendTo(r.scratch)) }

// networkText identifies a buyer by address. For IPv6 it is the /64, since a client can choose the other bits freely.
func (r *Request) networkText() []byte {
	if !r.Address().Is6() {
		return r.addressText()
	}
	return r.keep(netip.PrefixFrom(r.Address(), 64).Masked().AppendTo(r.scratch))
}
