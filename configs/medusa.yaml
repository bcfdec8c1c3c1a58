# Medusa 2, unchanged. Run against a real Medusa 2.23.1; docs/start/shops.md has the figures.
#
# A card is charged in the page, and the provider's webhook may then make the order. So the hold is taken before that,
# when the payment session starts, and the cart's id serves as the order's.
#
# Covers:      manual payment and Stripe. A cancelled order, and a cart that is not ordered in 15 minutes, put the
#              unit back on sale. A buyer who pays later gets a unit only if one is left. If none is, Stripe's
#              dashboard shows a webhook that failed: cancel or refund that payment there.
# Not covered: other providers' webhooks, until you add them like Stripe's; draft orders and order edits in the back
#              office; a sale item that adds nothing to the cart's total, since Medusa then keeps the payment session.
#
# Set these, then your items under sales:
#   ADMIN_TOKEN   openssl rand -hex 16
#   SHOP_URL      Medusa's own address
#   SHOP_DB       postgres://user:password@host:5432/medusa; the primary, with an account that may only SELECT
#   SHOP_ORIGIN   where the storefront is served, if the browser calls the API from another origin
version: 1
listen: ${LISTEN:-127.0.0.1:8080}
admin: {listen: "${ADMIN_LISTEN:-127.0.0.1:9090}", token: "${ADMIN_TOKEN}"}
ledger: {url: "sqlite:stockgate.db"}
upstreams:
  shop: {servers: ["${SHOP_URL:-http://127.0.0.1:9000}"], timeout: 60s}

lookups:
  # The id is that of a cart, a payment collection or a payment session. If it has no cart that can still be ordered,
  # the one row has the SKU "none", so the request passes.
  cart: &cart
    database: &db ${SHOP_DB:-postgres://reader@127.0.0.1:5432/medusa}
    sql: >-
      SELECT COALESCE(c.id, named.id) AS id, c.email, COALESCE(l.variant_sku, 'none') AS sku, COALESCE(l.quantity, 1) AS quantity
      FROM (SELECT CAST(:id AS text) AS id) named LEFT JOIN payment_session s ON s.id = named.id
      LEFT JOIN cart_payment_collection p ON p.payment_collection_id = COALESCE(s.payment_collection_id, named.id) AND p.deleted_at IS NULL
      LEFT JOIN cart c ON c.id = COALESCE(p.cart_id, named.id)
      LEFT JOIN cart_line_item l ON l.cart_id = c.id AND l.deleted_at IS NULL AND c.completed_at IS NULL
    params: {id: "path:id"}
  hooked: {<<: *cart, params: {id: "json:data.object.metadata.session_id"}}
  status: # Medusa makes the order first, and deletes it again if the payment is declined
    database: *db
    sql: >-
      SELECT CASE WHEN o.status = 'canceled' THEN 'canceled'
        WHEN p.id IS NOT NULL OR o.created_at < now() - interval '30 seconds' THEN 'ordered' ELSE 'cart' END AS state
      FROM cart c LEFT JOIN order_cart oc ON oc.cart_id = c.id AND oc.deleted_at IS NULL LEFT JOIN "order" o ON o.id = oc.order_id
      LEFT JOIN order_payment_collection op ON op.order_id = o.id LEFT JOIN payment p ON p.payment_collection_id = op.payment_collection_id
      WHERE c.id = :order_id
  ordered:
    database: *db
    sql: >-
      SELECT COALESCE(SUM(i.quantity), 0) AS units FROM "order" o JOIN order_item i ON i.order_id = o.id AND i.version = o.version
      JOIN order_line_item l ON l.id = i.item_id WHERE l.variant_sku = :sku AND o.created_at >= :since AND o.status <> 'canceled'

sales:
  launch:
    per_buyer_total: 1 # whatever the size
    items: {"1001": {total: 100}, "1002": {total: 100}} # variants' SKUs. Keep the shop's own stock at least this high
    orders:
      status: lookup:status.state
      count: lookup:ordered.units
      unpaid: [cart]
      paid: [ordered]
      closed: [canceled, missing]
      restock: true
      every: ${POLL_EVERY:-5s}
      pay_within: ${PAY_WITHIN:-15m}
      on_expiry: release
      grace: ${GRACE:-60s} # longer than Medusa takes to act on a webhook, which it first delays for 5 s

cors: {origins: ["${SHOP_ORIGIN:-http://localhost:8000}"]}
replies: # Medusa's client throws an error with this message
  default: {json: {type: not_allowed, code: "{reason}", message: "{message}"}}

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
# The storefront must join and poll by itself, and send the pass with its calls. Each cart gets a place.
#+ rooms: {drop: {sale: launch, by: "cookie:_medusa_cart_id"}}

routes:
  - name: order
    match:
      - {method: POST, path: "/store/payment-collections/{id}/payment-sessions"}
      - {method: POST, path: "/store/carts/{id}/complete"}
    upstream: shop
    buyer: {from: "lookup:cart.email", email: true}
    order: &order {sale: launch, lines: "lookup:cart", sku: "line:sku", quantity: "line:quantity", other_items: pass, outcome: http_status}
    filters:
      #+ - room: drop
      - one_at_a_time: &turn {name: cart, by: "lookup:cart.id", wait: 20s}
      - payment: {order_id: "lookup:cart.id"}

  - name: stripe # only these events make an order
    match:
      path_prefix: /hooks/payment
      has: ["json:data.object.metadata.session_id", {from: "json:type", pattern: '^payment_intent\.(succeeded|amount_capturable_updated)$'}]
    upstream: shop
    priority: true
    buyer: {from: "lookup:hooked.email", email: true}
    order: {<<: *order, lines: "lookup:hooked"}
    filters:
      - one_at_a_time: {<<: *turn, by: "lookup:hooked.id"}
      - payment: {order_id: "lookup:hooked.id"}

  - name: cart
    match:
      - {method: POST, path: "/store/carts/{id}"}
      - {method: POST, path: "/store/carts/{id}/line-items"}
      - {method: POST, path: "/store/carts/{id}/line-items/{line}"}
    upstream: shop
    filters: [one_at_a_time: {<<: *turn, by: "path:id"}]

  - {name: rest, upstream: shop}
