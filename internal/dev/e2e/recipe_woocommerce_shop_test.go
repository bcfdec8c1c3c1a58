package e2e

import (
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	wooSessionCookie = "wp_woocommerce_session_0a1b"
	wooLoginCookie   = "wordpress_logged_in_0a1b"

	wooSessionWithoutCart = `a:1:{s:8:"customer";s:0:"";}`
	wooSessionWithCart    = `a:2:{s:4:"cart";s:0:"";s:8:"customer";s:0:"";}`

	wooTables = `
CREATE TABLE wp_wc_orders (id bigint unsigned PRIMARY KEY, status varchar(20), type varchar(20), customer_id bigint unsigned,
  billing_email varchar(320), date_created_gmt datetime, date_updated_gmt datetime);
CREATE TABLE wp_wc_order_operational_data (order_id bigint unsigned, order_key varchar(100));
CREATE TABLE wp_woocommerce_sessions (session_key char(32) PRIMARY KEY, session_value longtext) COLLATE utf8mb4_unicode_520_ci;
CREATE TABLE wp_woocommerce_order_items (order_item_id bigint unsigned, order_id bigint unsigned);
CREATE TABLE wp_woocommerce_order_itemmeta (order_item_id bigint unsigned, meta_key varchar(255), meta_value longtext);`
)

// wooShop stands in for WooCommerce, with its tables in MariaDB. It keeps no stock, and every way to order works.
// The payment method decides what happens: cod, free, declined, or lost, which takes the order and hangs up.
type wooShop struct {
	t          *testing.T
	url, dbURL string
	db         *sql.DB

	mu     sync.Mutex
	carts  map[string]map[int]int // units by session and product
	orders int
	// beforeOrder, if set, runs when a checkout has arrived but not yet read its cart.
	beforeOrder func()
}

// wooVisit is a request as WordPress reads it.
type wooVisit struct {
	*http.Request
	session  string
	customer int
}

func startWooShop(t *testing.T) *wooShop {
	t.Helper()
	s := &wooShop{t: t, dbURL: testenv.StartMariaDB(t).NewDatabase(t), carts: map[string]map[int]int{}}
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
	if cookie, err := r.Cookie(wooLoginCookie); err == nil {
		v.session = cookie.Value
		v.customer, _ = strconv.Atoi(cookie.Value)
	}
	if parts := strings.Split(r.Header.Get("Cart-Token"), "."); len(parts) == 3 && strings.Contains(r.URL.Path, "wp-json/") {
		payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
		v.session = strings.Split(string(payload), `"`)[3]
	}
	return v
}

// ServeHTTP tries the handlers in the order of WordPress's hooks.
func (s *wooShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := readWooVisit(r)
	if _, err := r.Cookie(wooSessionCookie); err == nil { // even an invalid cookie makes the shop store the session
		s.exec(`INSERT IGNORE INTO wp_woocommerce_sessions VALUES (?, ?)`, v.session, wooSessionWithoutCart)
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
	case id == 0 || payment == "declined":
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
		fmt.Fprintf(w, `{"items":[%s]}`, s.items(v.session))
	case "POST cart/add-item":
		s.add(v.session, in.ID)
	case "POST batch":
		for _, r := range in.Requests {
			s.storeAPI(w, v, r.Method, r.Path, r.Body)
		}
	case "PUT checkout":
		fmt.Fprint(w, `{"order_id":0,"status":"checkout-draft","payment_result":null}`)
	case "POST checkout":
		if id := s.checkout(v, in.Billing.Email, in.Payment); id != 0 && in.Payment != "declined" {
			fmt.Fprintf(w, `{"order_id":%d,"status":"processing","payment_result":{"payment_status":"success"}}`, id)
			return
		}
		http.Error(w, `{"code":"woocommerce_rest_checkout_process_payment_error","message":"No.","data":{"status":400}}`, http.StatusBadRequest)
	default:
		http.NotFound(w, v.Request)
	}
}

func (s *wooShop) add(session string, product int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.carts[session] == nil {
		s.carts[session] = map[int]int{}
	}
	s.carts[session][product]++
	s.exec(`REPLACE INTO wp_woocommerce_sessions VALUES (?, ?)`, session, wooSessionWithCart)
}

func (s *wooShop) items(session string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var items []string
	for product, units := range s.carts[session] {
		items = append(items, fmt.Sprintf(`{"id":%d,"quantity":%d}`, product, units))
	}
	return strings.Join(items, ",")
}

// checkout gives the id of the order, or 0 for an empty cart. A declined payment leaves both the order and the cart.
func (s *wooShop) checkout(v wooVisit, email, payment string) int {
	s.mu.Lock()
	wait := s.beforeOrder
	s.mu.Unlock()
	if wait != nil {
		wait()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.carts[v.session]) == 0 {
		return 0
	}
	s.orders++
	for product, units := range s.carts[v.session] {
		item := s.orders*10000 + product
		s.exec(`INSERT INTO wp_woocommerce_order_items VALUES (?, ?);
			INSERT INTO wp_woocommerce_order_itemmeta VALUES (?, '_product_id', ?), (?, '_variation_id', 0), (?, '_qty', ?)`,
			item, s.orders, item, product, item, item, units)
	}
	status := "wc-failed"
	if payment != "declined" {
		status = "wc-processing"
		delete(s.carts, v.session)
		s.exec(`REPLACE INTO wp_woocommerce_sessions VALUES (?, ?)`, v.session, wooSessionWithoutCart)
	}
	s.exec(`INSERT INTO wp_wc_order_operational_data VALUES (?, CONCAT('wc_order_', ?));
		INSERT INTO wp_wc_orders VALUES (?, ?, 'shop_order', ?, ?, UTC_TIMESTAMP(), UTC_TIMESTAMP())`, s.orders, s.orders, s.orders, status, v.customer, email)
	if payment == "lost" {
		panic(http.ErrAbortHandler)
	}
	return s.orders
}

func (s *wooShop) mark(order, status string) {
	s.exec(`UPDATE wp_wc_orders SET status = ? WHERE id = ?`, status, order)
}

// sold counts the live orders that have the product.
func (s *wooShop) sold(product int) (orders int) {
	s.t.Helper()
	must(s.t, s.db.QueryRowContext(s.t.Context(), `SELECT COUNT(*) FROM wp_wc_orders o JOIN wp_woocommerce_order_items i
		ON i.order_id = o.id WHERE o.status = 'wc-processing' AND i.order_item_id % 10000 = ?`, product).Scan(&orders))
	return orders
}
