package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/stockgate/stockgate/internal/dev/testenv"
	"github.com/stockgate/stockgate/internal/sqlurl"
)

const (
	openCartSaleItem = 40
	openCartOrdinary = 43
)

// openCart stands in for OpenCart 3: its tables, its reading of the route, and its faults. It never checks stock when
// it confirms, confirms whichever draft the session names, and saves the whole session at the end of every page.
type openCart struct {
	t        *testing.T
	db       *sql.DB
	url, dsn string
	// is4 makes it read routes as OpenCart 4 does, and take orders from its back office.
	is4 bool
	// The page "common/slow" reports on loaded that it has read its session, and ends when finish is closed.
	loaded, finish chan struct{}
}

type openCartSession struct {
	OrderID    int64 `json:"order_id,omitempty"`
	CustomerID int   `json:"customer_id,omitempty"`
	Payment    struct {
		Code string `json:"code,omitempty"`
	} `json:"payment_method"`
}

func startOpenCart(t *testing.T, is4 bool) *openCart {
	t.Helper()
	s := &openCart{t: t, is4: is4, dsn: testenv.StartMariaDB(t).NewDatabase(t), loaded: make(chan struct{}, 1), finish: make(chan struct{})}
	config, err := sqlurl.MySQL(s.dsn)
	must(t, err)
	config.InterpolateParams, config.Params = true, map[string]string{"time_zone": "'+00:00'"}
	connector, err := mysql.NewConnector(config)
	must(t, err)
	s.db = sql.OpenDB(connector)
	t.Cleanup(func() { _ = s.db.Close() })
	for _, table := range []string{
		"oc_session (session_id VARCHAR(32) PRIMARY KEY, data TEXT)",
		"oc_product (product_id INT PRIMARY KEY, quantity INT)",
		"oc_cart (api_id INT, customer_id INT, session_id VARCHAR(32), product_id INT, quantity INT)",
		"oc_order (order_id INT AUTO_INCREMENT PRIMARY KEY, customer_id INT, email VARCHAR(96), order_status_id INT, date_added DATETIME)",
		"oc_order_product (order_id INT, product_id INT, quantity INT)",
	} {
		s.exec("CREATE TABLE " + table + " ENGINE=MyISAM COLLATE=utf8mb4_unicode_ci")
	}
	s.exec("INSERT INTO oc_product VALUES (?, 5), (?, 100)", openCartSaleItem, openCartOrdinary)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *openCart) exec(statement string, args ...any) (id int64) {
	result, err := s.db.Exec(statement, args...)
	if err == nil {
		id, err = result.LastInsertId()
	}
	if err != nil {
		s.t.Errorf("%s: %v", statement, err)
	}
	return id
}

func (s *openCart) number(query string, args ...any) (n int) {
	if err := s.db.QueryRow(query, args...).Scan(&n); err != nil {
		s.t.Errorf("%s: %v", query, err)
	}
	return n
}

// totals gives a product's pending orders and its stock.
func (s *openCart) totals(product int) string {
	return fmt.Sprintf("%d orders, stock %d",
		s.number("SELECT COUNT(*) FROM oc_order JOIN oc_order_product USING (order_id) WHERE product_id = ? AND order_status_id = 1", product),
		s.number("SELECT quantity FROM oc_product WHERE product_id = ?", product))
}

// openCartRoute reads the query as PHP does, where the last key wins, and then cleans the route as OpenCart does.
// It gives the name that the route has in OpenCart 3.
func (s *openCart) route(query string) (route string) {
	for pair := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		if key, _, _ = strings.Cut(strings.TrimLeft(key, " "), "\x00"); key == "route" {
			route, _ = url.QueryUnescape(value)
		}
	}
	if s.is4 { // the last dot or bar comes before the method. Other dots and bars, and underscores, are dropped
		route = strings.ReplaceAll(strings.ReplaceAll(route, "|", "."), "%7C", "|")
		if dot := strings.LastIndexByte(route, '.'); dot >= 0 {
			route = route[:dot] + "/" + route[dot+1:]
		}
		route = strings.NewReplacer("extension/opencart/", "extension/", "_", "").Replace(route)
	}
	route = regexp.MustCompile(`[^\w/]`).ReplaceAllString(route, "")
	return strings.Join(strings.FieldsFunc(route, func(c rune) bool { return c == '/' }), "/")
}

func (s *openCart) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var (
		id, data string
		session  openCartSession
	)
	if cookie, err := r.Cookie("OCSESSID"); err == nil {
		id = cookie.Value
	}
	if s.db.QueryRow("SELECT data FROM oc_session WHERE session_id = ?", id).Scan(&data) == nil {
		_ = json.Unmarshal([]byte(data), &session) // written below
	}
	answer := "[]"
	switch route := s.route(r.URL.RawQuery); {
	case route == "common/slow":
		s.loaded <- struct{}{}
		select {
		case <-s.finish:
		case <-s.t.Context().Done():
		}
	case route == "checkout/confirm":
		session.OrderID = s.exec("INSERT INTO oc_order VALUES (NULL, ?, ?, 0, NOW())", session.CustomerID, r.FormValue("email"))
		s.exec("INSERT INTO oc_order_product SELECT ?, product_id, quantity FROM oc_cart WHERE session_id = ?", session.OrderID, id)
	case s.is4 && route == "sale/order/call":
		s.saveOrder(w, r, data)
		return
	case route == "api/order/history":
		s.setStatus(r.FormValue("order_id"), r.FormValue("order_status_id"))
	case strings.HasPrefix(strings.ToLower(route)+"/", "extension/payment/"+session.Payment.Code+"/confirm/"):
		s.setStatus(fmt.Sprint(session.OrderID), "1")
		answer = `{"redirect":"/index.php?route=checkout/success"}`
	}
	saved, _ := json.Marshal(session) // strings and numbers always encode
	s.exec("REPLACE INTO oc_session VALUES (?, ?)", id, string(saved))
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprint(w, answer)
}

// saveOrder is the back office of OpenCart 4, which adds an order or rewrites one.
func (s *openCart) saveOrder(w http.ResponseWriter, r *http.Request, session string) {
	if !strings.Contains(session, `"user_token":"`+r.FormValue("user_token")+`"`) {
		_, _ = fmt.Fprint(w, "<h1>Please sign in</h1>")
		return
	}
	id := r.FormValue("order_id")
	if id == "0" {
		id = fmt.Sprint(s.exec("INSERT INTO oc_order VALUES (NULL, 0, ?, 0, NOW())", r.FormValue("email")))
		s.exec("INSERT INTO oc_order_product VALUES (?, ?, ?)", id, r.FormValue("product[0][product_id]"), r.FormValue("product[0][quantity]"))
		s.setStatus(id, "1")
	}
	_, _ = fmt.Fprintf(w, `{"order_id":%s,"success":"Success"}`, id)
}

// setStatus takes stock as an order becomes pending, and gives it back as it ceases to be. Nothing is locked.
func (s *openCart) setStatus(order, status string) {
	taken := s.number("SELECT (? = '1') - COUNT(*) FROM oc_order WHERE order_id = ? AND order_status_id = 1", status, order)
	s.exec("UPDATE oc_product p JOIN oc_order_product l USING (product_id) SET p.quantity = p.quantity - ? * l.quantity WHERE l.order_id = ?", taken, order)
	s.exec("UPDATE oc_order SET order_status_id = ? WHERE order_id = ?", status, order)
}

// openCartVisitor is a session's id.
type openCartVisitor string

// visitor has got as far as choosing a payment method, with one unit in the cart. Customer 0 is a guest.
func (s *openCart) visitor(name string, customer, product int, payment string) openCartVisitor {
	id := openCartSessionID(name)
	session := openCartSession{CustomerID: customer}
	session.Payment.Code = payment
	data, _ := json.Marshal(session) // strings and numbers always encode
	s.exec("INSERT INTO oc_session VALUES (?, ?)", id, string(data))
	s.exec("INSERT INTO oc_cart VALUES (0, ?, ?, ?, 1)", customer, id, product)
	return id
}

func openCartSessionID(name string) openCartVisitor {
	return openCartVisitor(name + strings.Repeat("x", 26-len(name)))
}

func (s *openCart) draftOf(v openCartVisitor) string {
	return fmt.Sprint(s.number("SELECT JSON_VALUE(data, '$.order_id') FROM oc_session WHERE session_id = ?", v))
}

func (v openCartVisitor) asks(route string) call {
	return get("/index.php?route="+route).with("Cookie", "OCSESSID="+string(v))
}

func (v openCartVisitor) drafts() call {
	return v.asks("checkout/confirm&email=" + string(v) + "@example.com")
}

func (v openCartVisitor) confirms() call { return v.asks("extension/payment/cod/confirm") }
