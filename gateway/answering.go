package gateway

import (
	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/cors"
	"github.com/stockgate/stockgate/internal/refusal/reply"
)

// answering is how the gateway itself answers on a route, or outside any.
type answering struct {
	replies *reply.Writer
	cors    *cors.Policy // nil for none
	// preflights means that the route is a guard with cors, and so answers them.
	preflights bool
}

func newAnswering(cfg *config.Config, route *config.Route) answering {
	a := answering{cors: cors.New(cfg.CORS)}
	if route.CORS != nil {
		a.cors = cors.New(route.CORS)
	}
	var finish func(*fasthttp.RequestCtx)
	if a.cors != nil {
		finish, a.preflights = a.cors.Share, len(route.Filters) > 0
	}
	a.replies = reply.NewWriter(finish, route.Replies, cfg.Replies)
	return a
}
