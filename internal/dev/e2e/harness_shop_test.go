package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// shop records what reaches it and answers as the test says. It keeps no stock: any order too many would be taken.
type shop struct {
	t   *testing.T
	url string

	mu     sync.Mutex
	answer answer
	seen   []visit
}

// visit is one request as the shop saw it.
type visit struct {
	number               int // from 1; also the order id
	method, target, host string
	header               http.Header
	body                 string
	buyer, hold          string
	lines                []line
}

type line struct {
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

// answer is what the shop does with a visit.
type answer func(http.ResponseWriter, visit)

func yes(w http.ResponseWriter, v visit) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Set-Cookie", fmt.Sprintf("session=%d", v.number))
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintf(w, `{"order_id":%d}`, v.number)
}

func no(w http.ResponseWriter, _ visit) {
	http.Error(w, "card declined", http.StatusPaymentRequired)
}

func badGateway(w http.ResponseWriter, _ visit) {
	http.Error(w, "the shop's own proxy gave up", http.StatusBadGateway)
}

func hangUp(http.ResponseWriter, visit) { panic(http.ErrAbortHandler) }

// startShop starts a shop that says yes.
func startShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{t: t, answer: yes}
	s.url = serve(t, s.ServeHTTP)
	return s
}

// serve starts a plain server, for what a recording shop cannot do, and gives its URL.
func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // half a request is no order
	}
	v := visit{
		method: r.Method, target: r.RequestURI, host: r.Host, header: r.Header, body: string(body),
		buyer: r.Header.Get("X-User-Id"), hold: r.Header.Get("Stockgate-Hold"), lines: readLines(body),
	}
	s.mu.Lock()
	v.number = len(s.seen) + 1
	s.seen = append(s.seen, v)
	respond := s.answer
	s.mu.Unlock()
	respond(w, v)
}

// readLines understands what order and cart send.
func readLines(body []byte) []line {
	var o struct {
		line
		Lines []line
	}
	if json.Unmarshal(body, &o) == nil && o.SKU != "" {
		return []line{o.line}
	}
	return o.Lines
}

// upstream is the part of a gateway's file that points at the shop.
func (s *shop) upstream(settings ...string) string { return upstreamAt(s.url, settings...) }

// answers sets what the shop does from now on.
func (s *shop) answers(a answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = a
}

// stallsFrom makes the shop say yes, but keep the nth visit and all later ones waiting until resume is called.
func (s *shop) stallsFrom(n int) (resume func()) {
	resumed := make(chan struct{})
	s.answers(func(w http.ResponseWriter, v visit) {
		if v.number >= n {
			select {
			case <-resumed:
			case <-s.t.Context().Done():
			}
		}
		yes(w, v)
	})
	return sync.OnceFunc(func() { close(resumed) })
}

func (s *shop) visits() []visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *shop) last() visit {
	s.t.Helper()
	seen := s.visits()
	if len(seen) == 0 {
		s.t.Fatal("nothing reached the shop")
	}
	return seen[len(seen)-1]
}

// saw checks the number of visits so far.
func (s *shop) saw(n int) {
	s.t.Helper()
	equal(s.t, "requests at the shop", len(s.visits()), n)
}

// awaits waits for the nth visit.
func (s *shop) awaits(n int) {
	s.t.Helper()
	becomes(s.t, "requests at the shop", func() int { return min(len(s.visits()), n) }, n)
}
