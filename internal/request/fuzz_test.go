package request

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/config"
)

// FuzzForwardedFor checks that text which the client put before a balancer's entry never changes the client's address.
func FuzzForwardedFor(f *testing.F) {
	for _, seed := range []string{"203.0.113.9", `"[2001:db8::7]:4711", 10.0.0.2`, "::ffff:10.0.0.3:80", "fe80::7%eth0", "[::1%e]:80", `unknown, [, "`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, claimed string) {
		if strings.ContainsAny(claimed, "\r\n") {
			return
		}
		address := func(peer string, lines ...string) netip.Addr {
			for i := range lines {
				lines[i] = "X-Forwarded-For: " + lines[i]
			}
			r, err := tryParse(get("/", lines...))
			if err != nil {
				t.Skip("not a header's value")
			}
			r.HTTP.SetRemoteAddr(&net.TCPAddr{IP: net.ParseIP(peer)})
			return r.Address()
		}
		const client, balancer = "198.51.100.7", "10.0.0.1"
		for _, got := range []netip.Addr{
			address(client, claimed), address(balancer, claimed+", "+client), address(balancer, claimed, client+":80, 10.0.0.2"),
		} {
			if got.String() != client {
				t.Errorf("with %q the client passes for %s", claimed, got)
			}
		}
		if hop, ok := parseHop([]byte(claimed + "1")); ok && (hop.Zone() != "" || hop.Is4In6()) {
			t.Errorf("%q gives %v", claimed, hop)
		}
		got := address(balancer, claimed)
		if !got.IsValid() || got.Zone() != "" || got.Is4In6() {
			t.Errorf("%q gives %v, which is not an address in its one spelling", claimed, got)
		}
		want, err := netip.ParseAddr(claimed)
		if withPort, portErr := netip.ParseAddrPort(claimed); portErr == nil {
			want, err = withPort.Addr(), nil
		}
		if err == nil && !strings.Contains(claimed, ",") && got != want.WithZone("").Unmap() {
			t.Errorf("%q gives %v, and netip reads %v", claimed, got, want)
		}
	})
}

// FuzzSource reads any source that the config takes from any body. Reading must not change what is read next.
func FuzzSource(f *testing.F) {
	for _, source := range []string{
		"json:a.0.b", "form:a", `["query:q", "header:X-A", ip]`, "cookie:sid", "path:sku",
		`{from: "json:a.1", strip: "^0+", pattern: '(\d+)', lower: true, absent: ["0"], default: "1"}`,
	} {
		f.Add(source, `{"a":[{"b":"\u00e9"},"007"]}`)
		f.Add(source, "a=%41+b&q=1")
	}
	f.Fuzz(func(t *testing.T, text, body string) {
		parsed, err := config.ParseSources(text)
		needsMore := func(s config.Source) bool { return s.JWT != nil || s.From.Kind == config.FromLine }
		if err != nil || slices.ContainsFunc(parsed, needsMore) {
			return
		}
		source := NewSource(parsed)
		for _, contentType := range []string{asJSON, asForm, asMultipart} {
			r, err := tryParse(post("/?q=%31", body, contentType, "X-A: b", "Cookie: sid=%63"))
			if err != nil {
				t.Fatal(err)
			}
			if first, again := read(source, r), read(source, r); first != again {
				t.Errorf("%s of %q is %q, and then %q", text, body, first, again)
			}
			if kept, refused := r.Body(); !refused.IsSet() && string(kept) != body {
				t.Errorf("reading %s changed the body %q to %q", text, body, kept)
			}
		}
	})
}
