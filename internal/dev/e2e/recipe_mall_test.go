package e2e

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	mallSecret  = "mallportalsecret"
	mallMembers = 40
)

// mallShop stands in for mall-portal. Member n is called "m<n>".
type mallShop struct {
	*mallRig
	key []byte
}

func startMall(t *testing.T, server *testenv.Database) mallShop {
	t.Helper()
	key, err := base64.StdEncoding.DecodeString(mallSecret)
	must(t, err)
	s := mallShop{newMallRig(t, server,
		`ums_member (id BIGINT PRIMARY KEY, username VARCHAR(64) UNIQUE) CHARSET utf8`,
		`oms_cart_item (id SERIAL, member_id BIGINT, product_sku_id BIGINT, quantity INT, delete_status INT DEFAULT 0)`,
		`oms_order (id SERIAL, member_username VARCHAR(64), status INT, create_time DATETIME, delete_status INT DEFAULT 0) CHARSET utf8`,
		`oms_order_item (order_id BIGINT, product_sku_id BIGINT, product_quantity INT)`,
	), key}
	s.exec(fmt.Sprintf(`INSERT INTO ums_member SELECT seq, CONCAT('m', seq) FROM seq_1_to_%d`, mallMembers))
	s.open("mall", mallSecret, s.ServeHTTP)
	return s
}

func (s mallShop) token(member int) string {
	return "Bearer " + mallToken("HS512", sha512.New, s.key, fmt.Sprintf(`{"sub":"m%d","created":1,"exp":%d}`, member, mallExpiry))
}

func (s mallShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	member := mallMembers
	for member > 0 && s.token(member) != strings.TrimRight(r.Header.Get("Authorization"), "=") {
		member--
	}
	switch {
	case member == 0:
		fmt.Fprint(w, `{"code":401,"message":"log in"}`)
	case strings.HasPrefix(r.URL.Path, "/order/generateOrder"):
		s.generateOrder(w, member, mallFields(r))
	default:
		fmt.Fprint(w, `{"code":200,"data":1}`)
	}
}

func (s mallShop) generateOrder(w http.ResponseWriter, member int, fields map[string]json.RawMessage) {
	s.orderArrives()
	var ids []float64
	if fields["cartIds"] != nil && json.Unmarshal(fields["cartIds"], &ids) != nil {
		http.Error(w, `{"status":400}`, http.StatusBadRequest)
		return
	}
	if fields["memberReceiveAddressId"] == nil {
		fmt.Fprint(w, `{"code":500,"message":"no address"}`)
		return
	}
	// The shop's clock is west of UTC, where a plain comparison with since would miss the order.
	order := s.exec(`INSERT INTO oms_order (member_username, status, create_time)
		VALUES (?, 0, UTC_TIMESTAMP() - INTERVAL 8 HOUR)`, fmt.Sprint("m", member))
	for _, row := range s.numbers(`SELECT id FROM oms_cart_item WHERE member_id = ? AND delete_status = 0`, member) {
		if len(ids) == 0 || slices.ContainsFunc(ids, func(id float64) bool { return int(id) == row }) {
			s.exec(`INSERT INTO oms_order_item SELECT ?, product_sku_id, quantity FROM oms_cart_item WHERE id = ?`, order, row)
			s.exec(`UPDATE oms_cart_item SET delete_status = 1 WHERE id = ?`, row)
		}
	}
	if s.losesReply.Swap(false) {
		http.Error(w, `{"status":500}`, http.StatusInternalServerError)
		return
	}
	fmt.Fprintf(w, `{"code":200,"data":{"order":{"id":%d}}}`, order)
}

func (s mallShop) add(member, sku, quantity int) int {
	return s.exec(`INSERT INTO oms_cart_item (member_id, product_sku_id, quantity) VALUES (?, ?, ?)`, member, sku, quantity)
}

func (s mallShop) order(member int, fields string, args ...any) call {
	body := `{"memberReceiveAddressId":1,` + fmt.Sprintf(fields, args...) + `}`
	return post("/order/generateOrder", "application/json", body).with("Authorization", s.token(member))
}

func (s mallShop) accepts(got reply) {
	s.t.Helper()
	got.expect(got.outcome() == "200" && strings.HasPrefix(got.body, `{"code":200,`), "the shop's yes")
}

func (s mallShop) hasOrdered(sku, units int) {
	s.t.Helper()
	equal(s.t, fmt.Sprint("units of ", sku, " in live orders"), fmt.Sprint(s.numbers(`SELECT COALESCE(SUM(product_quantity), 0)
		FROM oms_order o JOIN oms_order_item i ON i.order_id = o.id WHERE status < 4 AND product_sku_id = ?`, sku)), fmt.Sprint([]int{units}))
}

func mallRecipe(t *testing.T, server *testenv.Database) {
	s := startMall(t, server)
	const buyers, late = 20, 21
	rows := map[int]int{}
	for member := 1; member <= late; member++ {
		rows[member] = s.add(member, 1001, 1)
	}

	noAddress := post("/order/generateOrder", "application/json", `{}`).with("Authorization", s.token(late))
	equal(t, "the shop's no", s.send(noAddress).body, `{"code":500,"message":"no address"}`)
	s.hasHold("m21", "released")

	// Everybody clicks twice. A winner's second click finds the cart empty.
	s.answers(crowd{2 * buyers, 8, func(i int) call { return s.order(1+i/2, `"cartIds":[%d]`, rows[1+i/2]) }},
		tally{"200": mallStock, "bad_request": mallStock, "sold_out": 2 * (buyers - mallStock)})
	s.hasOrdered(1001, mallStock)
	s.refusesTraps(late, rows[late])

	// Neither a deleted row nor one that is left out makes an order a sale order.
	s.exec(`UPDATE oms_cart_item SET delete_status = 1 WHERE id = ?`, s.add(30, 1001, 1))
	s.add(30, 2002, 3)
	s.accepts(s.send(s.order(30, `"cartIds":[]`)))
	change := func(c call) call { return c.with("Authorization", s.token(late)) }
	add := change(post("/cart/add", "application/json", `{}`))
	s.accepts(s.keepsTheCartStill(s.order(late, `"cartIds":[ %d, 999 ]`, s.add(late, 2002, 1)),
		add, change(get("/cart/update/quantity?id=1&quantity=9")), change(post("/cart/update/attr", "application/json", `{}`))))
	s.accepts(s.send(add))
	s.hasOrdered(2002, 4)

	// A cancellation frees the unit, and the order that takes it is found although its reply is an error.
	unpaid := s.holds("state=unpaid")
	s.exec(`UPDATE oms_order SET status = 1 WHERE id = ?`, unpaid[0].OrderID)
	s.exec(`UPDATE oms_order SET status = 4, delete_status = 1 WHERE id = ?`, unpaid[1].OrderID)
	s.hasCounts("1001", counts{Total: mallStock, Available: 1, Held: mallStock - 2, Sold: 1})
	s.add(31, 1001, 1)
	s.losesReply.Store(true)
	becomes(t, "the next order", func() string { return s.send(s.order(31, `"payType":0`)).outcome() }, "500")
	s.hasHold("m31", "unpaid")
	s.hasOrdered(1001, mallStock)
}

// refusesTraps has a member with the sold-out item and an ordinary one try every way to order the first.
func (s mallShop) refusesTraps(member, sale int) {
	plain := s.add(member, 2002, 1)
	whole := s.order(member, `"cartIds":[]`)
	s.refuses(whole, "sold_out", `{"code":500,"message":"已售罄","data":null}`)
	for _, c := range []call{
		s.order(member, `"cartIds":[ ]`), s.order(member, `"cartIds":null`), s.order(member, `"payType":0`),
		s.order(member, `"cartIds":[%d,%d]`, plain, sale), whole.at("/order/generateOrder/"), whole.at("/order/generateOrder;a=b"),
	} {
		s.refuses(c, "sold_out", `"code":500`)
	}
	for _, c := range []call{
		s.order(member, `"cartIds":[%d,%d.9]`, plain, sale), s.order(member, `"cartIds":[%d],"cartIds":[]`, plain),
		s.order(member, `"CartIds":[%d]`, plain), s.order(member, `"cart_ids":[%d]`, plain),
		s.order(member, `"payType":0`).at(fmt.Sprintf("/order/generateOrder?cartIds=[%d]", plain)),
	} {
		got := s.send(c)
		got.expect(got.outcome() == "bad_request" || got.outcome() == "sold_out", "a refusal")
	}
	undecoded := mallShop{key: []byte(mallSecret)}
	s.refuses(undecoded.order(member, `"cartIds":[]`), "no_buyer", `"code":401`)
	s.refuses(post("/cart/add", "application/json", `{}`).with("Authorization", s.token(member)+"==="), "no_buyer", `"code":401`)
	s.hasOrdered(1001, mallStock)
}
