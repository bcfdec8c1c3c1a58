package visitor

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/rehearse/exchange"
)

const (
	// maxReply is how much of a reply is read.
	maxReply = 8 << 20
	// replyTimeout is longer than the gateway usually waits for a turn and then for the shop.
	replyTimeout = 2 * time.Minute
	// maxBrowsing bounds the requests in flight that are not orders, so that a small copy of a shop survives the crowd.
	maxBrowsing = 8
)

// Gateway is the only server that visitors connect to.
type Gateway struct {
	// Config gives the captchas and the rooms.
	Config *config.Config
	// RouteOf gives the route that a request takes, or nil.
	RouteOf func(exchange.Request) *config.Route
	// Answered and Forwarded count the replies of the gateway and of the shop to the script's requests.
	Answered, Forwarded atomic.Int64

	address, site     *url.URL
	transport         *http.Transport
	browsing, solving chan struct{}
}

// NewGateway connects to address, and names site in its requests.
func NewGateway(address, site *url.URL, trust *tls.Config) *Gateway {
	// A bare transport follows no redirect and uses no proxy.
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSClientConfig: trust,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 5 * time.Second,
	}
	return &Gateway{
		address: address, site: site, transport: transport,
		browsing: make(chan struct{}, maxBrowsing), solving: make(chan struct{}, runtime.GOMAXPROCS(0)),
	}
}

// Close ends the idle connections.
func (g *Gateway) Close() { g.transport.CloseIdleConnections() }

// roundTrip keeps the spelling of the target, and never lets it choose the host.
func (g *Gateway) roundTrip(ctx context.Context, r exchange.Request) (exchange.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.Method, g.address.String(), strings.NewReader(r.Body))
	if err != nil {
		return exchange.Reply{}, err
	}
	path, query, hasQuery := strings.Cut(escapeBlanks(r.Target), "?")
	request.URL.RawQuery, request.URL.ForceQuery = query, hasQuery
	if strings.HasPrefix(path, "//") { // as Opaque, this would be sent as a host
		request.URL.Path, request.URL.RawPath = exchange.Unescape(strings.ReplaceAll(path, "+", "%2B")), path
	} else {
		request.URL.Opaque = path
	}
	request.Host = g.site.Host
	for name, value := range r.Header {
		request.Header.Set(name, value)
	}
	response, err := g.transport.RoundTrip(request)
	if err != nil {
		return exchange.Reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	return exchange.Reply{Status: response.StatusCode, Header: response.Header, Body: string(body)}, err
}

// escapeBlanks escapes what a browser would, in a target that a person wrote.
func escapeBlanks(target string) string {
	var out strings.Builder
	for i := range len(target) {
		if c := target[i : i+1]; c[0] <= ' ' || c[0] > '~' {
			out.WriteString(exchange.Escape(c))
		} else {
			out.WriteString(c)
		}
	}
	return out.String()
}

// take waits for a free place, and returns the function that frees it.
func take(ctx context.Context, places chan struct{}) (free func()) {
	select {
	case places <- struct{}{}:
		return func() { <-places }
	case <-ctx.Done():
		return func() {}
	}
}
