package rawhttp

import (
	"bufio"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/request"
)

// RequestFrom returns a POST, as a gateway behind the trusted proxy 10.0.0.1 would read it.
// The text is the peer's address and then header lines, all separated by |.
func RequestFrom(t testing.TB, text string) *request.Request {
	t.Helper()
	lines := append(strings.Split(text, "|"), "Host: shop")
	ctx := new(fasthttp.RequestCtx)
	ctx.Init(new(fasthttp.Request), &net.TCPAddr{IP: net.ParseIP(lines[0])}, nil)
	lines[0] = "POST / HTTP/1.1"
	if err := ctx.Request.Header.Read(bufio.NewReader(strings.NewReader(strings.Join(lines, "\r\n") + "\r\n\r\n"))); err != nil {
		t.Error(err)
	}
	r := new(request.Request)
	r.Reset(ctx, &request.Settings{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/32")}, MaxBodySize: 100})
	return r
}
