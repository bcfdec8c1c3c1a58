package gateway

import (
	"bytes"

	"github.com/stockgate/stockgate/internal/refusal"
	"github.com/stockgate/stockgate/internal/request"
)

// ownPrefix starts the paths that the gateway answers itself.
const ownPrefix = "/_stockgate/"

// ownRoutes answers /_stockgate/SECTION/NAME, by section. While it is empty, those paths are the shop's like any other.
type ownRoutes map[string]func(r *request.Request, name string) refusal.Refusal

// takes goes by the path as it was sent: no guard is at stake, since nothing here reaches the shop.
func (o ownRoutes) takes(r *request.Request) bool {
	return len(o) > 0 && bytes.HasPrefix(r.HTTP.Request.Header.RequestURI(), []byte(ownPrefix))
}

func (o ownRoutes) serve(r *request.Request) refusal.Refusal {
	path, _, _ := bytes.Cut(r.HTTP.Request.Header.RequestURI()[len(ownPrefix):], []byte("?"))
	section, name, _ := bytes.Cut(path, []byte("/"))
	if handle := o[string(section)]; handle != nil {
		return handle(r, string(name))
	}
	return refusal.New(refusal.NoRoute, "")
}
