package e2e

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	wooSessionCookie = "wp_woocommerce_session_0a1b"
	wooLoginCookie   = "wordpress_logged_in_0a1b"

	// With HPOS off, the wc_order tables exist and stay empty. With it on, wp_posts has a placeholder for each order.
	wooTables = `
ALTER DATABASE COLLATE utf8mb4_unicode_520_ci;
CREATE TABLE wp_posts (ID bigint unsigned PRIMARY KEY, post_type varchar(20), post_status varchar(20), post_password varchar(255),
  post_date_gmt datetime, post_modified_gmt datetime);
CREATE TABLE wp_postmeta (post_id bigint unsigned, meta_key varchar(255), meta_value longtext, UNIQUE (post_id, meta_key));
CREATE TABLE wp_users (ID bigint unsigned PRIMARY KEY, user_login varchar(60));
INSERT INTO wp_users VALUES (42, 'user42');
CREATE TABLE wp_wc_orders (id bigint unsigned PRIMARY KEY, status varchar(20), customer_id bigint unsigned,
  billing_email varchar(320), date_updated_gmt datetime);
CREATE TABLE wp_wc_order_operational_data (order_id bigint unsigned PRIMARY KEY, order_key varchar(100), cart_hash varchar(100));
CREATE TABLE wp_woocommerce_sessions (session_key char(32) PRIMARY KEY, session_value longtext);
CREATE TABLE wp_woocommerce_order_items (order_item_id bigint unsigned, order_id bigint unsigned);
CREATE TABLE wp_woocommerce_order_itemmeta (order_item_id bigint unsigned, meta_key varchar(255), meta_value longtext);`
)

// wooShop stands in for WooCommerce, with its tables in MariaDB. It keeps no stock, and every way to order works.
// The payment method decides what happens: cod and free succeed, lost succeeds and hangs up, and offsite leaves the
// order pending. A declined payment leaves it pending too, and a failed one marks it so; neither reply names the order.
type wooShop struct {
	t          *testing.T
	url, dbURL string
	db         *sql.DB
	hpos       bool
	requests   atomic.Int64

	mu       sync.Mutex
	sessions map[string]*wooSession
	orders   []wooOrder // by id, less one
	// beforeOrder, if set, runs when a checkout has arrived but not yet read its cart.
	beforeOrder func()
}

type wooSession struct {
	// cart and removed have a product for each unit.
	cart, removed []int
	awaiting      int
}

type wooOrder struct {
	status string
	cart   []int
}

func wooCartHash(cart []int) string { return fmt.Sprintf("hash%v", cart) }

// wooSerialized writes a cart as PHP stores it: serialized, inside a serialized string.
func wooSerialized(cart []int) string {
	var items string
	for _, product := range cart {
		items += fmt.Sprintf(`s:1:"k";a:4:{s:10:"product_id";i:%d;s:12:"variation_id";i:0;s:9:"variation";a:0:{}s:8:"quantity";i:1;}`, product)
	}
	items = fmt.Sprintf("a:%d:{%s}", len(cart), items)
	return fmt.Sprintf(`s:%d:"%s";`, len(items), items)
}

// wooVisit is a request as WordPress reads it.
type wooVisit struct {
	*http.Request
	session  string
	customer int
}

func startWooShop(t *testing.T, hpos bool) *wooShop {
	t.Helper()
	s := &wooShop{t: t, dbURL: testenv.StartMariaDB(t).NewDatabase(t), hpos: hpos, sessions: map[string]*wooSession{}}
	address, err := url.Parse(s.dbURL)
	must(t, err)
	settings := mysql.NewConfig()
	settings.Net, settings.Addr, settings.DBName, settings.User = "tcp", address.Host, address.Path[1:], address.User.Username()
	settings.Passwd, _ = address.User.Password()
	settings.MultiStatements, settings.InterpolateParams = true, true
	s.db, err = sql.Open("mysql", settings.FormatDSN())
	must(t, err)
	t.Cleanup(func() { _ = s.db.Close() })
	s.exec(wooTables)
	s.url = serve(t, s.ServeHTTP)
	return s
}

func (s *wooShop) exec(statement string, args ...any) {
	if _, err := s.db.ExecContext(s.t.Context(), statement, args...); err != nil {
		s.t.Errorf("the shop's database: %v", err)
	}
}

func wooToken(session string) string {
	payload := fmt.Appendf(nil, `{"user_id":%q,"exp":%d,"iss":"store-api"}`, session, time.Now().Add(48*time.Hour).Unix())
	return "aGVhZA." + base64.RawURLEncoding.EncodeToString(payload) + ".c2ln"
}

// readWooVisit gives a new session to each request that has no valid cookie or token, as WooCommerce does.
func readWooVisit(r *http.Request) wooVisit {
	v := wooVisit{Request: r, session: "t_" + rand.Text()}
	if cookie, err := r.Cookie(wooSessionCookie); err == nil && strings.HasSuffix(cookie.Value, "%7Cmac") {
		v.session, _, _ = strings.Cut(cookie.Value, "%7C")
	}
	if cookie, err := r.Cookie(wooLoginCookie); err == nil && cookie.Value == "user42%7Cmac" {
		v.session, v.customer = "42", 42
	}
	if parts := strings.Split(r.Header.Get("Cart-Token"), "."); len(parts) == 3 && parts[2] == "c2ln" && strings.Contains(r.URL.Path, "wp-json/") {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		v.session = strings.Split(string(payload), `"`)[3]
	}
	return v
}

// ServeHTTP tries the handlers in the order of WordPress's hooks.
func (s *wooShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	v := readWooVisit(r)
	if _, err := r.Cookie(wooSessionCookie); err == nil { // even an invalid cookie makes the shop store the session
		s.exec(`INSERT IGNORE INTO wp_woocommerce_sessions VALUES (?, 'a:0:{}')`, v.session)
	}
	if product, err := strconv.Atoi(r.FormValue("add-to-cart")); err == nil {
		s.add(v.session, product)
	}
	_, route, _ := strings.Cut(r.URL.Path, "/wp-json")
	if r.Form.Has("rest_route") {
		route = r.FormValue("rest_route")
	}
	ajax := strings.TrimSpace(regexp.MustCompile(`<.*?>`).ReplaceAllString(r.URL.Query().Get("wc-ajax"), ""))
	switch {
	case r.PostForm.Has("woocommerce_checkout_place_order"), r.FormValue("action") == "woocommerce_checkout":
		s.classic(w, v)
	case route != "":
		method := r.Method
		for _, override := range []string{r.Header.Get("X-HTTP-Method-Override"), r.URL.Query().Get("_method")} {
			if override != "" {
				method = override
			}
		}
		body, _ := io.ReadAll(r.Body)
		s.storeAPI(w, v, method, route, body)
	case r.PostForm.Has("woocommerce_pay"):
		s.mark(strings.TrimPrefix(r.URL.Query().Get("key"), "wc_order_"), "wc-processing")
	case r.URL.Query().Get("wc-ajax") == "plugin_adds":
		s.add(v.session, wooSaleItem)
	case ajax == "checkout":
		s.classic(w, v)
	case strings.Contains(r.URL.Path, "/checkout-link"), r.FormValue("checkout-link") != "":
		id, _, _ := strings.Cut(r.URL.Query().Get("products"), ":")
		product, _ := strconv.Atoi(id)
		s.add(v.session, product)
	}
}

func (s *wooShop) classic(w http.ResponseWriter, v wooVisit) {
	payment := v.PostFormValue("payment_method")
	switch id := s.checkout(v, v.PostFormValue("billing_email"), payment); {
	case id == 0 || payment == "declined" || payment == "failed":
		fmt.Fprint(w, `{"result":"failure","messages":"<ul class=\"woocommerce-error\"><li>No.</li></ul>","refresh":false,"reload":false}`)
	case payment == "free":
		fmt.Fprintf(w, `{"result":"success","redirect":"http:\/\/shop.example\/checkout\/order-received\/%d\/?key=wc_order_%[1]d"}`, id)
	default:
		fmt.Fprintf(w, `{"result":"success","redirect":"http:\/\/pay.example\/","order_id":%d}`, id)
	}
}

func (s *wooShop) storeAPI(w http.ResponseWriter, v wooVisit, method, route string, body []byte) {
	var in struct {
		ID       int
		Payment  string                 `json:"payment_method"`
		Billing  struct{ Email string } `json:"billing_address"`
		Requests []struct {
			Method, Path string
			Body         json.RawMessage
		}
	}
	_ = json.Unmarshal(body, &in) // a GET has none
	w.Header().Set("User-ID", fmt.Sprint(v.customer))
	w.Header().Set("Cart-Token", wooToken(v.session))
	switch method + " " + strings.Trim(strings.NewReplacer("/wc/store", "", "/v1", "").Replace(strings.ToLower(route)), "/") {
	case "GET cart":
		cart := s.cart(v.session)
		var items []string
		for _, product := range cart {
			items = append(items, fmt.Sprintf(`{"id":%d,"quantity":1}`, product))
		}
		w.Header().Set("Cart-Hash", wooCartHash(cart))
		fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
	case "POST cart/add-item":
		s.add(v.session, in.ID)
	case "POST batch":
		for _, r := range in.Requests {
			s.storeAPI(w, v, r.Method, r.Path, r.Body)
		}
	case "PUT checkout":
		fmt.Fprint(w, `{"order_id":0,"status":"checkout-draft","payment_result":null}`)
	case "POST checkout":
		if id := s.checkout(v, in.Billing.Email, in.Payment); id != 0 && in.Payment != "declined" && in.Payment != "failed" {
			fmt.Fprintf(w, `{"order_id":%d,"status":"processing","payment_result":{"payment_status":"success"}}`, id)
			return
		}
		http.Error(w, `{"code":"woocommerce_rest_checkout_process_payment_error","message":"No.","data":{"status":400}}`, http.StatusBadRequest)
	default:
		http.NotFound(w, v.Request)
	}
}

// change edits a session, and stores it.
func (s *wooShop) change(id string, edit func(*wooSession)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session := cmp.Or(s.sessions[id], &wooSession{})
	s.sessions[id] = session
	edit(session)
	stored := `s:4:"cart";` + wooSerialized(session.cart) + `s:21:"removed_cart_contents";` + wooSerialized(session.removed)
	s.exec(`REPLACE INTO wp_woocommerce_sessions VALUES (?, ?)`, id, fmt.Sprintf(`a:3:{%ss:22:"order_awaiting_payment";i:%d;}`, stored, session.awaiting))
}

func (s *wooShop) add(session string, product int) {
	s.change(session, func(session *wooSession) { session.cart = append(session.cart, product) })
}

func (s *wooShop) cart(session string) []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(cmp.Or(s.sessions[session], &wooSession{}).cart)
}

// checkout gives the id of the order, or 0 for an empty cart. Until an order is paid, the session keeps its cart, and
// another checkout of the same cart reuses the order.
func (s *wooShop) checkout(v wooVisit, email, payment string) (id int) {
	s.mu.Lock()
	wait := s.beforeOrder
	s.mu.Unlock()
	if wait != nil {
		wait()
	}
	status := cmp.Or(map[string]string{"offsite": "wc-pending", "declined": "wc-pending", "failed": "wc-failed"}[payment], "wc-processing")
	s.change(v.session, func(session *wooSession) {
		if len(session.cart) == 0 {
			return
		}
		if id = session.awaiting; id == 0 || !slices.Equal(s.orders[id-1].cart, session.cart) || !slices.Contains([]string{"wc-pending", "wc-failed"}, s.orders[id-1].status) {
			id = s.create(session.cart, v.customer, email)
		}
		s.setStatus(id, status)
		if session.awaiting = id; status == "wc-processing" {
			session.cart = nil
		}
	})
	if payment == "lost" {
		panic(http.ErrAbortHandler)
	}
	return id
}

func (s *wooShop) create(cart []int, customer int, email string) (id int) {
	s.orders = append(s.orders, wooOrder{cart: slices.Clone(cart)})
	id = len(s.orders)
	for i, product := range cart {
		item := id*100 + i
		s.exec(`INSERT INTO wp_woocommerce_order_items VALUES (?, ?);
			INSERT INTO wp_woocommerce_order_itemmeta VALUES (?, '_product_id', ?), (?, '_variation_id', 0), (?, '_qty', 1)`,
			item, id, item, product, item, item)
	}
	key := fmt.Sprint("wc_order_", id)
	if s.hpos {
		s.exec(`INSERT INTO wp_posts VALUES (?, 'shop_order_placehold', 'draft', '', UTC_TIMESTAMP(), UTC_TIMESTAMP());
			INSERT INTO wp_wc_order_operational_data VALUES (?, ?, ?);
			INSERT INTO wp_wc_orders VALUES (?, 'wc-pending', ?, ?, UTC_TIMESTAMP())`, id, id, key, wooCartHash(cart), id, customer, email)
	} else {
		s.exec(`INSERT INTO wp_posts VALUES (?, 'shop_order', 'wc-pending', ?, UTC_TIMESTAMP(), UTC_TIMESTAMP());
			INSERT INTO wp_postmeta VALUES (?, '_cart_hash', ?), (?, '_customer_user', ?), (?, '_billing_email', ?)`,
			id, key, id, wooCartHash(cart), id, customer, id, email)
	}
	return id
}

func (s *wooShop) setStatus(id int, status string) {
	s.orders[id-1].status = status
	s.exec(`UPDATE wp_wc_orders SET status = ?, date_updated_gmt = UTC_TIMESTAMP() WHERE id = ?;
		UPDATE wp_posts SET post_status = ?, post_modified_gmt = UTC_TIMESTAMP() WHERE ID = ? AND post_type = 'shop_order'`, status, id, status, id)
}

func (s *wooShop) mark(order, status string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id, _ := strconv.Atoi(order); id > 0 && id <= len(s.orders) {
		s.setStatus(id, status)
	}
}

// sold counts the live orders that have the product.
func (s *wooShop) sold(product int) (orders int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.orders {
		if (o.status == "wc-processing" || o.status == "wc-pending") && slices.Contains(o.cart, product) {
			orders++
		}
	}
	return orders
}

// newest is the id of the latest order.
func (s *wooShop) newest() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strconv.Itoa(len(s.orders))
}
