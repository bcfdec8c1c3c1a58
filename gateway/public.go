package gateway

import (
	"bytes"
	"encoding/json"
	"net/url"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
	"github.com/stockgate/stockgate/internal/stock"
)

const (
	publicPrefix = ownPrefix + "sales/"
	// publicFresh is how long one rendering serves every visitor. It is as often as memory follows the ledger.
	publicFresh = 250 * time.Millisecond
)

// publicSales answers /_stockgate/sales/SALE. It is nil if the file has no sale, and those paths then go to the shop.
type publicSales map[string]*publicSale

type publicSale struct {
	stock *stock.Service
	name  string

	mu       sync.Mutex
	body     []byte
	rendered time.Time
}

func newPublicSales(cfg *config.Config, service *stock.Service) publicSales {
	if len(cfg.Sales) == 0 {
		return nil
	}
	all := publicSales{}
	for name, sale := range cfg.Sales {
		if sale.Public {
			all[name] = &publicSale{stock: service, name: name}
		}
	}
	return all
}

func (all publicSales) takes(r *request.Request) bool {
	return all != nil && bytes.HasPrefix(r.HTTP.Request.Header.RequestURI(), []byte(publicPrefix))
}

// serve gives a sale that is not public the same answer as one that does not exist.
func (all publicSales) serve(r *request.Request) refusal.Refusal {
	ctx := r.HTTP
	escaped, _, _ := bytes.Cut(ctx.Request.Header.RequestURI()[len(publicPrefix):], []byte("?"))
	name, _ := url.PathUnescape(string(escaped)) // after an error it is empty, which names no sale
	sale, header := all[name], &ctx.Response.Header
	switch {
	case sale == nil:
		return refusal.New(refusal.NoRoute, "")
	case ctx.IsOptions(): // a page's script may add headers of its own to every call
		header.SetStatusCode(fasthttp.StatusNoContent)
		header.Set(fasthttp.HeaderAccessControlAllowHeaders, "*, Authorization")
		header.Set(fasthttp.HeaderAccessControlMaxAge, "600")
	case ctx.IsGet(), ctx.IsHead():
		body := sale.render()
		if body == nil {
			return refusal.New(refusal.NoRoute, "")
		}
		header.SetContentType("application/json")
		header.Set(fasthttp.HeaderCacheControl, "public, max-age=1")
		header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
		ctx.Response.SetBodyRaw(body)
	default:
		return refusal.New(refusal.NoRoute, "")
	}
	header.Set(fasthttp.HeaderAccessControlAllowOrigin, "*")
	return refusal.None()
}

// render returns nil if a reload has just removed the sale. A body is never changed, so replies can share it.
func (s *publicSale) render() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.body == nil || time.Since(s.rendered) >= publicFresh {
		s.body = nil
		if sale, err := s.stock.Public(s.name); err == nil {
			s.body, _ = json.Marshal(sale) // holds only text, numbers and times
		}
		s.rendered = time.Now()
	}
	return s.body
}
