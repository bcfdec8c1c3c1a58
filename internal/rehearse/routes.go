package rehearse

import (
	"net"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/router"
)

// routes finds the route that the gateway would choose.
type routes struct {
	config *config.Config
	table  *router.Table
}

// of returns nil for a request that has no route, or that the router refuses.
func (t routes) of(site string, r exchange.Request) *config.Route {
	r = r.Encoded()
	var sent fasthttp.Request
	sent.Header.SetMethod(r.Method)
	sent.Header.SetRequestURI(r.Target)
	for name, value := range r.Header {
		sent.Header.Set(name, value)
	}
	_, host, _ := strings.Cut(site, "://")
	sent.Header.SetHost(host)
	sent.SetBodyString(r.Body)
	sent.Header.SetContentLength(len(r.Body))
	var ctx fasthttp.RequestCtx
	ctx.Init(&sent, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, nil)
	var routed request.Request
	routed.Reset(&ctx, &request.Settings{MaxBodySize: int(t.config.Server.MaxBodySize)})
	index, refused := t.table.Find(&routed)
	if refused.IsSet() {
		return nil
	}
	return t.config.Routes[index]
}

func takesHolds(route *config.Route) bool {
	return route != nil && route.TakesHolds()
}

// fieldsIn lists the names of the headers and the fields that some sources read.
func fieldsIn(sources config.Sources) (names []string) {
	for _, source := range sources {
		switch from := source.From; {
		case source.JWT != nil:
		case from.Kind == config.FromJSON:
			names = append(names, from.Name[strings.LastIndexByte(from.Name, '.')+1:])
		case from.Kind == config.FromHeader, from.Kind == config.FromQuery, from.Kind == config.FromForm:
			names = append(names, from.Name)
		}
	}
	return names
}
