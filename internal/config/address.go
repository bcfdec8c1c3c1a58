package config

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stockgate/stockgate/internal/config/decode"
)

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || len(host) <= decode.MaxName && decode.IsWord(host, "-._") && strings.Trim(host, "0123456789.") != ""
}

func isLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host) // a name gives the zero address, which is not loopback
	return addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func checkListen(at *decode.Place) {
	if !at.Valid() {
		return
	}
	host, port, err := net.SplitHostPort(at.Text)
	switch {
	case isPort(at.Text):
		at.Errorf("%s is only a port; write 127.0.0.1:%s, or 0.0.0.0:%[2]s for every interface", at.Display(), at.ExampleNumber())
	case err != nil || !isPort(port) || host != "" && !isHost(host):
		at.Errorf("%s is not an address to listen on; write HOST:PORT, such as 127.0.0.1:8080, with a port up to 65535", at.Display())
	}
}

// sameListener says whether two HOST:PORT addresses would compete for one socket.
func sameListener(a, b string) bool {
	hostA, portA, _ := net.SplitHostPort(a) // a malformed one is reported by its own check
	hostB, portB, _ := net.SplitHostPort(b)
	everywhere := []string{"", "0.0.0.0", "::"}
	return portA == portB && portA != "" && portA != "0" &&
		(hostA == hostB || slices.Contains(everywhere, hostA) || slices.Contains(everywhere, hostB))
}

// parseURL reads a URL that has a host and one of the schemes. Its messages never show the URL, which may hold a
// password.
func parseURL(at *decode.Place, example string, schemes ...string) *url.URL {
	if !at.Valid() || !isOneLine(at) {
		return nil
	}
	scheme, _, hasScheme := strings.Cut(at.Text, "://")
	u, err := url.Parse(at.Text)
	switch {
	case !hasScheme || !slices.Contains(schemes, strings.ToLower(scheme)):
		at.Errorf("does not start with %s://; write it like %s", strings.Join(schemes, ":// or "), example)
	case err != nil || u.Fragment != "":
		at.Errorf("is not a valid URL; write it like %s, and percent-escape any of @ : / ? # %% in a password", example)
	case u.Scheme == "unix" && u.Path != "":
		return u
	case !isHost(u.Hostname()):
		at.Errorf("has no valid host; write it like %s", example)
	case strings.HasSuffix(u.Host, ":") || u.Port() != "" && (!isPort(u.Port()) || u.Port() == "0"):
		at.Errorf("has no valid port; write one from 1 to 65535")
	default:
		return u
	}
	return nil
}

// isToken says whether text may name an HTTP header or method (RFC 9110, section 5.6.2).
func isToken(text string) bool { return decode.IsWord(text, "!#$%&'*+-.^_`|~") }
