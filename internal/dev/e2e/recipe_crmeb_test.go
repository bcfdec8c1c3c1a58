package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/dev/testenv"
)

func crmebCall(user int, target, body string, args ...any) call {
	return post(target, "application/json", fmt.Sprintf(body, args...)).with("Authori-zation", "Bearer "+crmebToken(user))
}

// confirms opens the checkout for one product, and returns the order that would follow.
func (s *crmebShop) confirms(user, product, activity int) call {
	s.t.Helper()
	var answer struct {
		Data struct{ CartID, OrderKey string }
	}
	added := s.send(crmebCall(user, "/api/cart/add", `{"productId":%d,"combinationId":%d}`, product, activity))
	must(s.t, json.Unmarshal([]byte(added.body), &answer))
	confirmed := s.send(crmebCall(user, "/index.php/api/order/confirm", `{"cartId":%q}`, answer.Data.CartID))
	must(s.t, json.Unmarshal([]byte(confirmed.body), &answer))
	return crmebCall(user, "/api/order/create/"+answer.Data.OrderKey, `{}`)
}

// says checks for a reply that the front end shows, which needs status 200.
func (s *crmebShop) says(c call, outcome, inBody string) {
	s.t.Helper()
	got := s.send(c).hasStatus(200)
	got.expect(got.outcome() == outcome && json.Valid([]byte(got.body)) && strings.Contains(got.body, inBody), outcome+" with "+inBody)
}

// passesItsRehearsal sells the stock to users 1 to 15, with the script that comes with the recipe.
func (s *crmebShop) passesItsRehearsal() {
	s.t.Helper()
	accounts := "username,password\n"
	for user := 1; user <= 15; user++ {
		accounts += fmt.Sprintf("%d,correct-horse\n", user)
	}
	must(s.t, os.WriteFile(filepath.Join(s.dir, "accounts.csv"), []byte(accounts), 0o600))
	script, err := filepath.Abs(filepath.Join(moduleRoot, "configs", "rehearse", "crmeb.yaml"))
	must(s.t, err)
	cmd := command(s.t, s.dir, "rehearse", "-c", "gateway.yaml", "--buyers", "15", "--yes", "--accounts", "accounts.csv", script)
	cmd.Env = s.env
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
}

func crmebRecipe(t *testing.T, server *testenv.Database) {
	s := startCRMEB(t, server)
	const late, other, ordinary = 20, 21, 2

	// Opening the checkout holds nothing.
	waiting := s.confirms(late, crmebSale, 0)
	s.hasCounts("3", counts{Total: mallStock, Available: mallStock})
	s.passesItsRehearsal()

	const shown = `{"status":400,"msg":"`
	s.says(waiting, "sold_out", shown)
	s.says(s.confirms(other, ordinary, crmebGroupPurchase), "sold_out", shown)
	s.says(crmebCall(other, "/api/order/create/"+s.remember(other, crmebLine(crmebSale, 0)), `{}`), "bad_request", "请查看订单或重新结算")
	s.says(post(waiting.target, "application/json", `{}`).with("Authori-zation", "Bearer expired"), "no_buyer", `"status":110002`)
	s.says(s.confirms(other, ordinary, 0), "200", "SUCCESS")

	// Two buyers can be given one key, and each has their own items under it.
	first := s.confirms(other, crmebSale, 0)
	s.nextKey.Add(-2)
	s.says(s.confirms(other+1, ordinary, 0).at(first.target), "200", "SUCCESS")
	s.says(first, "sold_out", shown)

	// A payment that was declined can be tried again, and a cancelled order cannot be paid.
	unpaid := s.holds("state=unpaid")
	pay := func(h hold) (int, call) {
		user, err := strconv.Atoi(h.Buyer)
		must(t, err)
		return user, crmebCall(user, "/api/order/pay", `{"uni":"cp%s"}`, h.OrderID)
	}
	winner, payment := pay(unpaid[0])
	s.says(payment, "200", "PAY_DEFICIENCY")
	s.rich.Store(int64(winner))
	s.says(payment, "200", "SUCCESS")
	s.exec("UPDATE eb_store_order SET is_del = 1 WHERE `unique` IN (?, ?)", unpaid[0].OrderID, unpaid[1].OrderID)
	s.hasCounts("3", counts{Total: mallStock, Available: 1, Held: mallStock - 2, Sold: 1})
	quitter, payment := pay(unpaid[1])
	s.rich.Store(int64(quitter))
	s.says(payment, "bad_request", shown)

	// CRMEB rejects an order whose key another order has, and that other order keeps its unit.
	taken, err := strconv.ParseInt(unpaid[2].OrderID, 10, 64)
	must(t, err)
	s.nextKey.Store(taken - 2)
	twin := s.confirms(other+2, crmebSale, 0)
	becomes(t, "the twin's order", func() string { return s.send(twin).outcome() }, "200")
	s.hasHold(fmt.Sprint(other+2), "released")
	s.hasHold(unpaid[2].Buyer, "unpaid")

	// The freed unit goes to an order that the shop saves, and then answers with an error.
	s.losesReply.Store(true)
	becomes(t, "the next order", func() string { return s.send(waiting).outcome() }, "200")
	s.hasHold(fmt.Sprint(late), "unpaid")
	equal(t, "live orders of the sale item", fmt.Sprint(s.numbers(`SELECT COUNT(*) FROM eb_store_order o
		JOIN eb_store_order_cart_info i ON i.oid = o.id WHERE i.product_id <> ? AND (paid OR NOT is_del)`, ordinary)), fmt.Sprint([]int{mallStock}))
}
