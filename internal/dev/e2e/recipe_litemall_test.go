package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

const (
	litemallHeader = "X-Litemall-Token"
	litemallSecret = litemallHeader // so it is in litemall's source
	litemallUsers  = 40
)

// litemallShop stands in for litemall-wx-api.
type litemallShop struct{ *mallRig }

func startLitemall(t *testing.T, server *testenv.Database) litemallShop {
	t.Helper()
	s := litemallShop{newMallRig(t, server,
		`litemall_cart (id SERIAL, user_id INT, product_id INT, number SMALLINT, checked BOOL, deleted BOOL DEFAULT 0)`,
		`litemall_order (id SERIAL, user_id INT, order_status SMALLINT, add_time DATETIME, deleted BOOL DEFAULT 0)`,
		`litemall_order_goods (order_id INT, product_id INT, number SMALLINT)`,
	)}
	s.open("litemall", litemallSecret, s.ServeHTTP)
	return s
}

func litemallToken(user int, secret string) string {
	return mallToken("HS256", sha256.New, []byte(secret),
		fmt.Sprintf(`{"sub":"a token","aud":"MINIAPP","iss":"LITEMALL","iat":1,"exp":%d,"userId":%d}`, mallExpiry, user))
}

func (s litemallShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	user := litemallUsers
	for user > 0 && litemallToken(user, litemallSecret) != strings.TrimRight(r.Header.Get(litemallHeader), "=") {
		user--
	}
	switch {
	case user == 0:
		fmt.Fprint(w, `{"errno":501,"errmsg":"log in"}`)
	case strings.HasPrefix(r.URL.Path, "/wx/order/submit"):
		s.submit(w, user, mallFields(r))
	default:
		fmt.Fprint(w, `{"errno":0,"data":1}`)
	}
}

func (s litemallShop) submit(w http.ResponseWriter, user int, fields map[string]json.RawMessage) {
	s.orderArrives()
	if fields["cartId"] == nil || fields["addressId"] == nil {
		fmt.Fprint(w, `{"errno":401,"errmsg":"bad argument"}`)
		return
	}
	number, _ := strconv.ParseFloat(strings.Trim(string(fields["cartId"]), `"`), 64) // what is no number is 0
	rows := []int{int(int32(int64(number)))}                                         // whoever's it is, deleted or not
	if rows[0] == 0 {
		rows = s.numbers(`SELECT id FROM litemall_cart WHERE user_id = ? AND checked AND NOT deleted`, user)
	}
	order := s.exec(`INSERT INTO litemall_order (user_id, order_status, add_time) VALUES (?, 101, UTC_TIMESTAMP() + INTERVAL 8 HOUR)`, user)
	for _, row := range rows {
		s.exec(`INSERT INTO litemall_order_goods SELECT ?, product_id, number FROM litemall_cart WHERE id = ?`, order, row)
		s.exec(`UPDATE litemall_cart SET deleted = 1 WHERE id = ?`, row)
	}
	if s.losesReply.Swap(false) {
		fmt.Fprint(w, `{"errno":502,"errmsg":"internal error"}`)
		return
	}
	fmt.Fprintf(w, `{"errno":0,"data":{"orderId":%d}}`, order)
}

func (s litemallShop) add(user, sku int, ticked bool) int {
	return s.exec(`INSERT INTO litemall_cart (user_id, product_id, number, checked) VALUES (?, ?, 1, ?)`, user, sku, ticked)
}

func litemallCall(user int, target, body string) call {
	return post(target, "application/json", body).with(litemallHeader, litemallToken(user, litemallSecret))
}

func litemallOrder(user int, cartID string, args ...any) call {
	return litemallCall(user, "/wx/order/submit", `{"addressId":1,"couponId":0,"cartId":`+fmt.Sprintf(cartID, args...)+`}`)
}

func (s litemallShop) accepts(got reply) {
	s.t.Helper()
	got.expect(got.outcome() == "200" && strings.HasPrefix(got.body, `{"errno":0,`), "the shop's yes")
}

func (s litemallShop) hasOrdered(sku, units int) {
	s.t.Helper()
	equal(s.t, fmt.Sprint("units of ", sku, " in live orders"), fmt.Sprint(s.numbers(`SELECT COALESCE(SUM(number), 0)
		FROM litemall_order o JOIN litemall_order_goods g ON g.order_id = o.id
		WHERE order_status IN (101, 201) AND product_id = ?`, sku)), fmt.Sprint([]int{units}))
}

func litemallRecipe(t *testing.T, server *testenv.Database) {
	s := startLitemall(t, server)
	const buyers, late = 20, 21
	rows := map[int]int{}
	for user := 1; user <= late; user++ {
		rows[user] = s.add(user, 1001, true)
	}

	equal(t, "the shop's no", s.send(litemallCall(late, "/wx/order/submit", `{"cartId":0}`)).body, `{"errno":401,"errmsg":"bad argument"}`)
	s.hasHold("21", "released")

	// Everybody orders twice, by the cart and by the row, which the shop would order again though it is deleted.
	s.answers(crowd{2 * buyers, 8, func(i int) call { return litemallOrder(1+i/2, "%d", i%2*rows[1+i/2]) }},
		tally{"200": mallStock, "bad_request": mallStock, "sold_out": 2 * (buyers - mallStock)})
	s.hasOrdered(1001, mallStock)
	s.refusesTraps(late, rows[late])

	// A row that is not ticked is no part of the cart's order, but can be ordered by its id.
	unticked := s.add(30, 1001, false)
	s.add(30, 2002, true)
	s.refuses(litemallOrder(30, "%d", unticked), "sold_out", `"errno":711`)
	tick := litemallCall(30, "/wx/cart/checked", `{"productIds":[1001],"isChecked":1}`)
	s.accepts(s.keepsTheCartStill(litemallOrder(30, `"0"`), tick, tick.at("/wx/cart/fastadd"), tick.at("/wx/cart/update.json")))
	s.accepts(s.send(tick))
	s.accepts(s.send(litemallOrder(late, "%d", s.add(late, 2002, true))))
	s.hasOrdered(2002, 2)

	// A cancellation frees the unit, and the order that takes it is found although its reply is an error.
	unpaid := s.holds("state=unpaid")
	s.exec(`UPDATE litemall_order SET order_status = 201 WHERE id = ?`, unpaid[0].OrderID)
	s.exec(`UPDATE litemall_order SET order_status = 102, deleted = 1 WHERE id = ?`, unpaid[1].OrderID)
	s.hasCounts("1001", counts{Total: mallStock, Available: 1, Held: mallStock - 2, Sold: 1})
	s.losesReply.Store(true)
	becomes(t, "the next order", func() string { return s.send(litemallOrder(30, "%d", unticked)).outcome() }, "200")
	s.hasHold("30", "unpaid")
	s.hasOrdered(1001, mallStock)

	s.exec(`UPDATE litemall_order SET order_status = 203 WHERE id = ?`, unpaid[0].OrderID)
	s.hasCounts("1001", counts{Total: mallStock, Available: 1, Held: mallStock - 1})
}

// refusesTraps has a user with the sold-out item and an ordinary one try every way to order the first.
func (s litemallShop) refusesTraps(user, sale int) {
	plain := s.add(user, 2002, true)
	whole := litemallOrder(user, "0")
	s.refuses(whole, "sold_out", `{"errno":711,"errmsg":"已售罄"}`)
	for _, target := range []string{"/wx/order/submit/", "/wx/order/submit.json", "/wx/order/submit;a=b"} {
		s.refuses(whole.at(target), "sold_out", `"errno":711`)
	}
	for _, c := range []call{
		litemallOrder(user, `"abc"`), litemallOrder(user, `null`), litemallOrder(user, `"%dabc"`, plain),
		litemallOrder(user, `%d.9`, sale), litemallOrder(user, `%d`, 1<<32+sale), litemallOrder(user, `[%d]`, plain),
		litemallOrder(user, `%d,"cartId":0`, plain), litemallOrder(user, `null`).at(fmt.Sprint("/wx/order/submit?cartId=", plain)),
		litemallOrder(user+1, "%d", sale),
	} {
		s.refuses(c, "bad_request", `"errno":-1`)
	}
	s.refuses(post(whole.target, "application/json", whole.body).with(litemallHeader, litemallToken(user, "another")), "no_buyer", `"errno":501`)
	padded := litemallToken(user, litemallSecret) + "==="
	s.refuses(post("/wx/cart/checked", "application/json", `{}`).with(litemallHeader, padded), "no_buyer", `"errno":501`)
	s.hasOrdered(1001, mallStock)
}
