package config

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// parseNetwork reads an address or a CIDR range. IPv4 written as IPv6 becomes IPv4, as clients' addresses do.
func parseNetwork(text string) (netip.Prefix, bool) {
	text = strings.TrimSpace(text)
	if addr, err := netip.ParseAddr(text); err == nil {
		addr = addr.Unmap()
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	const mappedBits = 96
	if prefix.Addr().Is4In6() && prefix.Bits() >= mappedBits {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	return prefix.Masked(), err == nil
}

func (at *place) network() netip.Prefix {
	prefix, ok := parseNetwork(at.text)
	if !ok {
		at.errorf("%s is not an address or a network; write it like 10.0.0.7 or 10.0.0.0/8", at.shown())
	}
	return prefix
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || len(host) <= maxName && isWord(host, "-._") && strings.Trim(host, "0123456789.") != ""
}

func isLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host) // a name gives the zero address, which is not loopback
	return addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func checkListen(at *place) {
	if !at.sound() {
		return
	}
	host, port, err := net.SplitHostPort(at.text)
	switch {
	case isPort(at.text):
		at.errorf("%s is only a port; write 127.0.0.1:%s, or 0.0.0.0:%[2]s for every interface", at.shown(), at.example())
	case err != nil || !isPort(port) || host != "" && !isHost(host):
		at.errorf("%s is not an address to listen on; write HOST:PORT, such as 127.0.0.1:8080, with a port up to 65535", at.shown())
	}
}

// sameListener says whether two HOST:PORT addresses would compete for one socket.
func sameListener(a, b string) bool {
	hostA, portA, _ := net.SplitHostPort(a) // a malformed one is reported where it stands
	hostB, portB, _ := net.SplitHostPort(b)
	everywhere := []string{"", "0.0.0.0", "::"}
	return portA == portB && portA != "" && portA != "0" &&
		(hostA == hostB || slices.Contains(everywhere, hostA) || slices.Contains(everywhere, hostB))
}

// url reads a URL with one of the schemes and a host. Its messages never show it, since it may hold a password.
func (at *place) url(example string, schemes ...string) *url.URL {
	if !at.sound() || !at.isOneLine() {
		return nil
	}
	scheme, _, hasScheme := strings.Cut(at.text, "://")
	u, err := url.Parse(at.text)
	switch {
	case !hasScheme || !slices.Contains(schemes, strings.ToLower(scheme)):
		at.errorf("does not start with %s://; write it like %s", strings.Join(schemes, ":// or "), example)
	case err != nil || u.Fragment != "":
		at.errorf("is not a valid URL; write it like %s, and percent-escape any of @ : / ? # %% in a password", example)
	case u.Scheme == "unix" && u.Path != "":
		return u
	case !isHost(u.Hostname()):
		at.errorf("has no valid host; write it like %s", example)
	case strings.HasSuffix(u.Host, ":") || u.Port() != "" && (!isPort(u.Port()) || u.Port() == "0"):
		at.errorf("has no valid port; write one from 1 to 65535")
	default:
		return u
	}
	return nil
}
