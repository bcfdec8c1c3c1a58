package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// vendure stands in for Vendure. It keeps no stock. A session is one cart after another.
type vendure struct {
	*npmRig
	mu        sync.Mutex
	carts     map[string]string // by session
	documents map[string]string // by hash
}

func newVendure(r *npmRig) http.Handler {
	r.text(`CREATE TABLE "order" (id serial, state text DEFAULT 'AddingItems', "orderPlacedAt" timestamp, email text)`)
	r.text(`CREATE TABLE order_line ("orderId" int, "productVariantId" int, quantity int)`)
	r.text(`CREATE TABLE product_variant AS SELECT * FROM (VALUES (1, '1001'), (2, '1002'), (3, '2002')) v (id, sku)`)
	return &vendure{npmRig: r, carts: map[string]string{}, documents: map[string]string{}}
}

func (s *vendure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	document, variables := s.read(r)
	api, _, _ := strings.Cut(strings.ToLower(r.URL.Path[1:]), "/") // Express also routes every path below
	if api != "shop-api" && api != "admin-api" || r.Method != http.MethodPost || document == nil || len(document.Operations) == 0 {
		http.Error(w, `{"errors":[{"message":"bad request"}]}`, http.StatusBadRequest)
		return
	}
	session := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if cookie, err := r.Cookie("session"); err == nil {
		session = cookie.Value
	}
	if session == "" {
		session = fmt.Sprint("session", len(s.carts))
		s.carts[session] = ""
		w.Header().Set("Vendure-Auth-Token", session)
		http.SetCookie(w, &http.Cookie{Name: "session", Value: session})
	}
	data := map[string]json.RawMessage{}
	var run func(ast.SelectionSet)
	run = func(selections ast.SelectionSet) {
		for _, selection := range selections {
			switch field := selection.(type) {
			case *ast.Field:
				data[field.Alias] = json.RawMessage(s.resolve(session, field, variables))
			case *ast.InlineFragment:
				run(field.SelectionSet)
			case *ast.FragmentSpread:
				run(document.Fragments.ForName(field.Name).SelectionSet)
			}
		}
	}
	run(document.Operations[len(document.Operations)-1].SelectionSet)
	_ = json.NewEncoder(w).Encode(map[string]map[string]json.RawMessage{"data": data})
}

// read takes JSON or a multipart form, and remembers each document that comes with a hash.
func (s *vendure) read(r *http.Request) (*ast.QueryDocument, map[string]any) {
	var sent struct {
		Query      string
		Variables  map[string]any
		Extensions struct{ PersistedQuery struct{ SHA256Hash string } }
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		_ = json.Unmarshal([]byte(r.FormValue("operations")), &sent)
	} else {
		_ = json.NewDecoder(r.Body).Decode(&sent)
	}
	if hash := sent.Extensions.PersistedQuery.SHA256Hash; hash != "" {
		sent.Query = cmp.Or(sent.Query, s.documents[hash])
		s.documents[hash] = sent.Query
	}
	document, err := parser.ParseQuery(&ast.Source{Input: sent.Query})
	if err != nil {
		return nil, nil
	}
	return document, sent.Variables
}

func (s *vendure) resolve(session string, field *ast.Field, variables map[string]any) string {
	argument := func(name string) any {
		value, _ := field.Arguments.ForName(name).Value.Value(variables)
		return value
	}
	input := func(name string) string { return fmt.Sprint(argument("input").(map[string]any)[name]) }
	cart := cmp.Or(s.carts[session], "0")
	state := s.text(`SELECT state FROM "order" WHERE id = $1`, cart)
	switch field.Name {
	case "activeOrder":
		return cmp.Or(s.text(`SELECT json_build_object('lines', json_agg(json_build_object('quantity', quantity,
			'productVariant', json_build_object('sku', sku), 'order', json_build_object('id', o.id::text,
			'customer', CASE WHEN email IS NOT NULL THEN json_build_object('emailAddress', email) END))))
			FROM "order" o JOIN order_line l ON l."orderId" = o.id JOIN product_variant v ON v.id = l."productVariantId"
			WHERE o.id = $1 GROUP BY o.id`, cart), "null")
	case "eligibleShippingMethods":
		return `[{"id":"1"}]`
	case "addItemToOrder":
		if state == "ArrangingPayment" {
			return `{"__typename":"OrderModificationError"}`
		}
		if state == "" {
			s.carts[session] = s.text(`INSERT INTO "order" DEFAULT VALUES RETURNING id`)
		}
		s.text(`INSERT INTO order_line VALUES ($1, $2, $3)`, s.carts[session], argument("productVariantId"), argument("quantity"))
	case "removeAllOrderLines":
		s.text(`DELETE FROM order_line WHERE "orderId" = $1`, cart)
	case "setCustomerForOrder":
		s.text(`UPDATE "order" SET email = $2 WHERE id = $1`, cart, input("emailAddress"))
	case "transitionOrderToState":
		s.text(`UPDATE "order" SET state = $2 WHERE id = $1`, cart, argument("state"))
	case "addPaymentToOrder":
		if state != "ArrangingPayment" {
			return `{"__typename":"OrderPaymentStateError"}`
		}
		if strings.Contains(input("metadata"), "shouldDecline") {
			return `{"__typename":"PaymentDeclinedError"}`
		}
		s.text(`UPDATE "order" SET state = 'PaymentAuthorized', "orderPlacedAt" = now() AT TIME ZONE 'UTC' WHERE id = $1`, cart)
		s.carts[session] = ""
	case "cancelOrder":
		s.text(`UPDATE "order" SET state = 'Cancelled' WHERE id = $1`, input("orderId"))
	}
	return `{"__typename":"Order"}`
}
