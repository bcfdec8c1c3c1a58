package visitor

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/internal/rehearse/exchange"
	"github.com/stockgate/stockgate/internal/rehearse/script"
)

func TestATargetKeepsItsSpellingAndNothingLeadsToAnotherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other host got %s", r.RequestURI) }))
	defer other.Close()
	var last atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		last.Store(r.Host + " " + r.RequestURI)
		if to := r.URL.Query().Get("to"); to != "" {
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusFound)
		}
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	site, _ := url.Parse(other.URL) // as if the recording had been made there
	g := NewGateway(address, site, nil)
	defer g.Close()
	for target, want := range map[string]string{
		"/a|b/%63/../x?+r=%00": "", "//" + site.Host + "/x": "", "/?to=https://pay.example/": "",
		"/a b": "/a%20b", "/?to=" + other.URL + "/next": "/next",
	} {
		if want == "" {
			want = target
		}
		result := New(g, new(script.Script), nil).Do(t.Context(), script.Step{Request: exchange.Request{Method: http.MethodGet, Target: target}})
		if got := last.Load(); result.Problem != "" || got != site.Host+" "+want {
			t.Errorf("%s was sent as %v; %s", target, got, result.Problem)
		}
	}
}
