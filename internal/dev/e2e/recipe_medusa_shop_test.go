package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

// medusa stands in for Medusa with its Stripe provider. It keeps no stock.
type medusa struct {
	*npmRig
	mu  sync.Mutex
	ids int
}

// medusaRequest has the members of all bodies that the stand-in reads.
type medusaRequest struct {
	Email    string
	Cart     string `json:"cart_id"`
	Provider string `json:"provider_id"`
	Items    []struct {
		SKU string `json:"variant_id"`
	}
	Type string
	Data struct {
		Object struct{ Metadata map[string]string }
	}
}

func newMedusa(rig *npmRig) http.Handler {
	for _, table := range []string{
		`api_key AS SELECT 'Web' AS title, 'pk_1' AS token`, `region AS SELECT 'reg_1' AS id`,
		`cart (id text, email text, completed_at timestamptz)`,
		`cart_line_item (cart_id text, variant_sku text, quantity int, deleted_at timestamptz)`,
		`cart_payment_collection (cart_id text, payment_collection_id text, deleted_at timestamptz)`,
		`payment_session (id text, payment_collection_id text, authorized bool)`, `payment (id text, payment_collection_id text)`,
		`"order" (id text, status text DEFAULT 'pending', version int DEFAULT 1, created_at timestamptz DEFAULT now())`,
		`order_cart (order_id text, cart_id text, deleted_at timestamptz)`, `order_payment_collection (order_id text, payment_collection_id text)`,
		`order_item (order_id text, item_id text, quantity int, version int DEFAULT 1)`, `order_line_item (id text, variant_sku text)`,
	} {
		rig.text("CREATE TABLE " + table)
	}
	s, mux := &medusa{npmRig: rig}, http.NewServeMux()
	for pattern, answer := range s.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var sent medusaRequest
			_ = json.NewDecoder(r.Body).Decode(&sent) // some requests have no body
			s.mu.Lock()
			defer s.mu.Unlock()
			body := answer(r, sent)
			w.Header().Set("Content-Type", "application/json")
			if body == "" {
				w.WriteHeader(http.StatusBadRequest)
				body = `{"type":"not_allowed","message":"The payment is not authorized."}`
			}
			fmt.Fprint(w, body)
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path, r.URL.RawPath = strings.TrimSuffix(strings.ToLower(r.URL.Path), "/"), "" // as Express does
		mux.ServeHTTP(w, r)
	})
}

func (s *medusa) newID(kind string) string {
	s.ids++
	return fmt.Sprint(kind, "_", s.ids)
}

// routes gives each route's JSON, or "" for the shop's no.
func (s *medusa) routes() map[string]func(*http.Request, medusaRequest) string {
	always := func(body string) func(*http.Request, medusaRequest) string {
		return func(*http.Request, medusaRequest) string { return body }
	}
	return map[string]func(*http.Request, medusaRequest) string{
		"GET /store/regions":                      always(`{"regions":[{"id":"reg_1"}]}`),
		"GET /store/shipping-options":             always(`{"shipping_options":[{"id":"so_1"}]}`),
		"POST /store/carts/{id}/shipping-methods": always(`{}`),
		"POST /auth/user/emailpass":               always(`{"token":"admin"}`),
		"GET /store/products": func(r *http.Request, _ medusaRequest) string {
			sku := map[string]string{"launch": npmLaunch, "other-size": npmOtherSize, "ordinary": npmOrdinary}[r.FormValue("handle")]
			return fmt.Sprintf(`{"products":[{"variants":[{"id":%q}]}]}`, sku)
		},
		"POST /store/carts": func(_ *http.Request, sent medusaRequest) string {
			id := s.text(`INSERT INTO cart VALUES ($1, $2) RETURNING id`, s.newID("cart"), sent.Email)
			s.text(`INSERT INTO cart_line_item VALUES ($1, $2, 1)`, id, sent.Items[0].SKU)
			return fmt.Sprintf(`{"cart":{"id":%q}}`, id)
		},
		"POST /store/payment-collections": func(_ *http.Request, sent medusaRequest) string {
			id := s.newID("pay_col")
			s.text(`INSERT INTO cart_payment_collection VALUES ($1, $2)`, sent.Cart, id)
			return fmt.Sprintf(`{"payment_collection":{"id":%q}}`, id)
		},
		"POST /store/payment-collections/{id}/payment-sessions": func(r *http.Request, sent medusaRequest) string {
			id := s.newID("payses")
			s.text(`DELETE FROM payment_session WHERE payment_collection_id = $1`, r.PathValue("id"))
			s.text(`INSERT INTO payment_session VALUES ($1, $2, $3)`, id, r.PathValue("id"), sent.Provider == medusaManual)
			return fmt.Sprintf(`{"payment_collection":{"payment_sessions":[{"id":%q,"data":{"id":%[1]q}}]}}`, id)
		},
		"POST /cards/{id}/requires_capture": func(r *http.Request, _ medusaRequest) string {
			return s.text(`UPDATE payment_session SET authorized = true WHERE id = $1 RETURNING '{}'`, r.PathValue("id"))
		},
		"POST /store/carts/{id}/complete": func(r *http.Request, _ medusaRequest) string { return s.complete(r.PathValue("id")) },
		"POST /hooks/payment/{provider}": func(_ *http.Request, sent medusaRequest) string {
			if sent.Type == "payment_intent.amount_capturable_updated" {
				time.AfterFunc(100*time.Millisecond, func() { s.completeSession(sent.Data.Object.Metadata["session_id"]) })
			}
			return `{}`
		},
		"POST /admin/orders/{id}/cancel": func(r *http.Request, _ medusaRequest) string {
			return s.text(`UPDATE "order" SET status = 'canceled' WHERE id = $1 RETURNING '{}'`, r.PathValue("id"))
		},
	}
}

// completeSession is what Medusa does some time after it has answered a webhook.
func (s *medusa) completeSession(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.complete(s.text(`SELECT cart_id FROM cart_payment_collection JOIN payment_session USING (payment_collection_id) WHERE id = $1`, id))
}

func (s *medusa) complete(cart string) string {
	id := s.text(`SELECT order_id FROM order_cart WHERE cart_id = $1`, cart)
	if id == "" {
		collection := s.text(`SELECT payment_collection_id FROM cart_payment_collection JOIN payment_session USING (payment_collection_id)
			WHERE cart_id = $1 AND authorized`, cart)
		if collection == "" {
			return ""
		}
		id = s.newID("order")
		s.text(`WITH a AS (INSERT INTO "order" VALUES ($1)), b AS (INSERT INTO order_cart VALUES ($1, $2)),
			c AS (INSERT INTO order_payment_collection VALUES ($1, $3)), d AS (INSERT INTO payment VALUES ($1, $3)),
			e AS (INSERT INTO order_item VALUES ($1, $1, 1)),
			f AS (INSERT INTO order_line_item SELECT $1, variant_sku FROM cart_line_item WHERE cart_id = $2)
			UPDATE cart SET completed_at = now() WHERE id = $2`, id, cart, collection)
	}
	return fmt.Sprintf(`{"type":"order","order":{"id":%q}}`, id)
}
