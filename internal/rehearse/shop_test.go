package rehearse

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// shop is a stand-in with the habits that broke configs for real shops. It never runs out of stock.
type shop struct {
	// legacyTables makes the lookups miss every order, as those of WooCommerce's new tables do while HPOS is off.
	legacyTables bool
	// lag is how long the count takes to show an order, and extra is the units that each order has beyond one.
	lag   time.Duration
	extra int

	mu       sync.Mutex
	sessions map[string]*session
	statuses []string
	placed   []time.Time
	// persisted has the GraphQL documents that may be sent by their hash.
	persisted map[string]string
	requests  int
}

type session struct {
	csrf, nonce, cart, email string
}

const shopPassword = "hunter two&more"

func (s *shop) orders() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.statuses)
}

func (s *shop) setStatus(id, status string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, _ := strconv.Atoi(id)
	s.statuses[n-1] = status
}

func (s *shop) place() int {
	s.statuses, s.placed = append(s.statuses, "pending"), append(s.placed, time.Now())
	return len(s.statuses)
}

func (s *shop) open() (string, *session) {
	id := rand.Text()
	s.sessions[id] = &session{csrf: rand.Text(), nonce: rand.Text()}
	return id, s.sessions[id]
}

// strays are dropped from a route, as OpenCart 4 does.
var strays = regexp.MustCompile(`[._|]`)

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if cookie, err := r.Cookie("sid"); err == nil {
		id = cookie.Value
	}
	me, path := s.sessions[id], r.URL.Path
	if !strings.HasPrefix(path, "/books/") {
		s.requests++
	}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case path == "/books/count":
		live := 0
		for i, status := range s.statuses {
			if status == "pending" && !s.legacyTables && time.Since(s.placed[i]) >= s.lag {
				live += 1 + s.extra
			}
		}
		fmt.Fprintf(w, `{"units":%d}`, live)
	case strings.HasPrefix(path, "/books/orders/"):
		if n, _ := strconv.Atoi(path[len("/books/orders/"):]); n < 1 || n > len(s.statuses) || s.legacyTables {
			fmt.Fprint(w, `{"rows":[]}`)
		} else {
			fmt.Fprintf(w, `{"rows":[{"status":%q}]}`, s.statuses[n-1])
		}
	case path == "/books/cart":
		if me == nil || me.cart == "" { // as in WooCommerce, an empty cart has a new token each time
			w.Header().Set("Cart-Token", rand.Text())
			fmt.Fprint(w, `{"items":[]}`)
		} else {
			w.Header().Set("Cart-Token", id)
			fmt.Fprintf(w, `{"items":[{"id":%q,"email":%q,"units":%d}]}`, me.cart, me.email, 1+s.extra)
		}
	case strings.HasPrefix(path, "/graphql"):
		s.graphQL(w, r, me)
	case path == "/product":
		if me == nil {
			id, me = s.open()
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: id, Path: "/"})
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<form><input name="csrf" value="%s"><input name="product_id" value="1001"></form>`, me.csrf)
	case me == nil:
		http.Error(w, "no session", http.StatusForbidden)
	case path == "/cart/add":
		if r.PostFormValue("csrf") != me.csrf || r.PostFormValue("password") != shopPassword {
			http.Error(w, "wrong token or password "+r.PostFormValue("password"), http.StatusForbidden)
			return
		}
		me.cart, me.email = r.PostFormValue("product_id"), r.PostFormValue("email")
		http.Redirect(w, r, "http://shop.example/checkout", http.StatusSeeOther)
	case path == "/checkout":
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<script>var checkout = {"nonce":"%s"};</script>`, me.nonce)
	case path == "/cart/clear":
		me.cart = ""
	case path == "/coupon":
		fmt.Fprint(w, `{"error":"\u4f18\u60e0\u5238 has expired"}`)
	case path == "/thanks":
		w.Header().Set("Content-Type", "text/html")
	case strays.ReplaceAllString(r.URL.Query().Get("route"), "") != "payment/codconfirm":
		http.NotFound(w, r)
	case me.cart == "" || r.FormValue("nonce") != me.nonce:
		fmt.Fprint(w, `{"error":"empty cart"}`)
	default:
		me.cart = ""
		fmt.Fprintf(w, `{"order_id":%d}`, s.place())
	}
}

// graphQL goes by the names in the document, takes batches and persisted queries, and answers on any sub-path.
func (s *shop) graphQL(w http.ResponseWriter, r *http.Request, me *session) {
	type operation struct {
		Query      string
		Variables  struct{ Email, Password string }
		Extensions struct{ PersistedQuery struct{ Sha256Hash string } }
	}
	var body json.RawMessage
	_ = json.NewDecoder(r.Body).Decode(&body)
	batch := make([]operation, 1)
	if json.Unmarshal(body, &batch[0]) != nil && json.Unmarshal(body, &batch) != nil || len(batch) == 0 {
		http.Error(w, "not JSON", http.StatusBadRequest)
		return
	}
	o := batch[len(batch)-1]
	if hash := o.Extensions.PersistedQuery.Sha256Hash; hash != "" {
		o.Query = cmp.Or(o.Query, s.persisted[hash])
		s.persisted[hash] = o.Query
	}
	switch {
	case strings.Contains(o.Query, "login") && o.Variables.Password == "pw-"+o.Variables.Email:
		id, me := s.open()
		me.email = o.Variables.Email
		fmt.Fprintf(w, `{"data":{"login":{"token":%q}}}`, id)
	case me != nil && strings.Contains(o.Query, "addItem"):
		me.cart = "1001"
		fmt.Fprint(w, `{"data":{}}`)
	case me != nil && me.cart != "" && strings.Contains(o.Query, "pay"):
		me.cart = ""
		fmt.Fprintf(w, `{"order_id":%d}`, s.place())
	default:
		http.Error(w, `{"error":"refused"}`, http.StatusBadRequest)
	}
}
