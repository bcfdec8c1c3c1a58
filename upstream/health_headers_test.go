package upstream

import (
	"net/http"
	"testing"
	"time"

	"github.com/stockgate/stockgate/internal/config"
	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func TestAHealthCheckSendsItsHeaders(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "shop.example" || r.Header.Get("X-Key") != "k" {
			w.WriteHeader(http.StatusMisdirectedRequest)
		}
	})
	health := &config.Health{Path: "/up", Every: 10 * time.Millisecond, Headers: map[string]string{"host": "shop.example", "X-Key": "k"}}
	g := newRig(t, config.Upstream{Servers: []string{shop}, Health: health})
	g.pool.servers[0].note(failingChecks, errTimeout)
	testenv.Eventually(t, "a check passes", g.pool.Healthy)

	same(t, g.pool.Try(t.Context(), 0, health), nil)
	same(t, g.pool.Try(t.Context(), 0, &config.Health{Path: "/up"}) != nil, true)
}
