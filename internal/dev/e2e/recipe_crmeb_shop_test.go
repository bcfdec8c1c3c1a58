package e2e

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	crmebSecret = "0123456789abcdef0123456789abcdef"
	crmebUsers  = 30
	crmebSale   = 3
	// crmebGroupPurchase is an activity that sells the sale's product.
	crmebGroupPurchase = 1
)

// crmebShop stands in for CRMEB 4.7.0 behind its usual nginx rule, and has the traps that the real one showed.
type crmebShop struct {
	*mallRig
	// cache has the carts and the confirmed checkouts. As in CRMEB, the database knows neither.
	cache   sync.Map
	nextKey atomic.Int64
	// rich is the user whose balance pays for an order.
	rich atomic.Int64
}

func startCRMEB(t *testing.T, server *testenv.Database) *crmebShop {
	t.Helper()
	s := &crmebShop{mallRig: newMallRig(t, server,
		"eb_store_order (id SERIAL, pid INT DEFAULT 0, order_id VARCHAR(32), `unique` CHAR(32) UNIQUE, uid INT, add_time INT, "+
			"paid BOOL DEFAULT 0, refund_status TINYINT DEFAULT 0, is_del BOOL DEFAULT 0)",
		"eb_store_order_cart_info (oid INT, product_id INT, cart_num INT, cart_info TEXT)",
	)}
	s.nextKey.Store(869848924460941312) // too long for a float
	s.open("crmeb", crmebSecret, s.ServeHTTP)
	return s
}

func crmebToken(user int) string {
	return mallToken("HS256", sha256.New, []byte(crmebSecret), fmt.Sprintf(`{"iss":"shop","exp":%d,"jti":{"id":%d,"type":"api"}}`, mallExpiry, user))
}

// thinkPHPRoute returns the route within the application api, or "".
func thinkPHPRoute(r *http.Request) string {
	path := regexp.MustCompile(`/+`).ReplaceAllString(r.URL.Path, "/")
	query := r.URL.RawQuery
	if after, ok := strings.CutPrefix(path, "/index.php"); ok {
		path = after
	} else if !strings.Contains(r.URL.EscapedPath(), "%") { // nginx copies the path into the query, and then escapes nothing
		query = "s=" + path + "&" + query
	}
	fields, _ := url.ParseQuery(query) // PHP skips what it cannot read, too
	if named := fields["s"]; len(named) > 0 {
		path = named[len(named)-1]
	}
	application, route, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
	if application, _, _ = strings.Cut(application, "."); application != "api" {
		return ""
	}
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(route, "\n"), ".html"), "|", "/")
}

func (s *crmebShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, fields := thinkPHPRoute(r), mallFields(r)
	field := func(name string) string { return strings.Trim(string(fields[name]), `"`) }
	number := func(name string) int { n, _ := strconv.Atoi(field(name)); return n } // PHP makes 0 of the rest
	answer := func(status int, data string, args ...any) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"status":%d,"msg":"","data":%s}`, status, fmt.Sprintf(data, args...))
	}
	user, token := crmebUsers, strings.TrimPrefix(cmp.Or(r.Header.Get("Authori-zation"), r.Header.Get("Authorization")), "Bearer ")
	for user > 0 && crmebToken(user) != token {
		user--
	}
	key, isOrder := strings.CutPrefix(route, "order/create/")
	switch isPost := cmp.Or(r.Header.Get("X-HTTP-Method-Override"), r.Method) == http.MethodPost; {
	case route == "login":
		answer(200, `{"token":%q}`, crmebToken(number("account")))
	case user == 0:
		answer(110002, `[]`)
	case strings.HasPrefix(route, "order/cashier/"):
		answer(200, `{}`)
	case !isPost:
		http.NotFound(w, r)
	case route == "cart/add":
		answer(200, `{"cartId":%q}`, s.remember(0, crmebLine(number("productId"), number("combinationId"))))
	case route == "order/confirm":
		line, _ := s.cache.Load("0" + field("cartId"))
		// cartInfo also lists what cannot be delivered.
		answer(200, `{"orderKey":%q,"addressInfo":{"id":1},"cartInfo":[%s,%s],"priceGroup":{"cartInfo":[%[2]s]}}`,
			s.remember(user, fmt.Sprint(line)), line, crmebLine(crmebSale, 0))
	case isOrder && s.create(user, key) && !s.losesReply.Swap(false):
		answer(200, `{"status":"SUCCESS","result":{"orderId":"cp%s","key":%[1]q}}`, key)
	case isOrder:
		answer(400, `[]`)
	case route == "order/pay" && s.rich.Load() == int64(user): // it does not ask whether the order was cancelled
		s.exec(`UPDATE eb_store_order SET paid = 1 WHERE order_id = ?`, field("uni"))
		answer(200, `{"status":"SUCCESS"}`)
	case route == "order/pay":
		answer(200, `{"status":"PAY_DEFICIENCY"}`)
	default:
		http.NotFound(w, r)
	}
}

// crmebLine is a cart's row. In an activity, the row has the product id that the buyer sent, whatever is sold.
func crmebLine(product, activity int) string {
	if activity != 0 {
		return fmt.Sprintf(`{"product_id":%d,"cart_num":1,"productInfo":{"id":%d,"product_id":%d}}`, product, activity, crmebSale)
	}
	return fmt.Sprintf(`{"product_id":%d,"cart_num":1,"productInfo":{"id":%[1]d}}`, product)
}

func (s *crmebShop) remember(user int, line string) (key string) {
	key = fmt.Sprint(s.nextKey.Add(1))
	s.cache.Store(fmt.Sprint(user, key), line)
	return key
}

func (s *crmebShop) create(user int, key string) bool {
	line, ok := s.cache.LoadAndDelete(fmt.Sprint(user, key))
	if !ok || len(s.numbers("SELECT id FROM eb_store_order WHERE `unique` = ?", key)) > 0 {
		return false
	}
	var row struct{ ProductInfo struct{ ID int } }
	_ = json.Unmarshal(fmt.Append(nil, line), &row) // crmebLine wrote it
	order := s.exec("INSERT INTO eb_store_order (order_id, `unique`, uid, add_time) VALUES (?, ?, ?, UNIX_TIMESTAMP())", "cp"+key, key, user)
	s.exec(`INSERT INTO eb_store_order_cart_info VALUES (?, ?, 1, ?)`, order, row.ProductInfo.ID, line)
	return true
}
