# Vendure 3 on PostgreSQL, unchanged. Run against a real Vendure 3.8.2; docs/start/shops.md has the figures.
#
# Covers:      every payment that the storefront makes with addPaymentToOrder, for guests and customers, by cookie or
#              bearer token. A declined payment and a cancelled order put the unit back on sale.
# Not covered: a card that is charged before addPaymentToOrder, or whose plugin adds the payment from a webhook, as
#              those for Stripe and Mollie do; draft orders in the back office; a custom activeOrderStrategy.
#
# Set these, then your items under sales:
#   ADMIN_TOKEN   openssl rand -hex 16
#   SHOP_URL      Vendure's own address
#   SHOP_DB       postgres://user:password@host:5432/vendure; the primary, with an account that may only SELECT
#   SHOP_ORIGIN   where the storefront is served, if the browser calls the API from another origin
version: 1
listen: ${LISTEN:-127.0.0.1:8080}
admin: {listen: "${ADMIN_LISTEN:-127.0.0.1:9090}", token: "${ADMIN_TOKEN}"}
ledger: {url: "sqlite:stockgate.db"}
upstreams:
  shop: {servers: ["${SHOP_URL:-http://127.0.0.1:3000}"], timeout: 30s}

lookups:
  cart: # Vendure finds the session itself, so a cookie and a bearer token lead to the same order
    upstream: shop
    post: /shop-api
    body: '{"query": "{ activeOrder { lines { quantity productVariant { sku } order { id customer { emailAddress } } } } }"}'
    forward: [Cookie, Authorization, Vendure-Token, Vendure-Api-Key]
    rows: data.activeOrder.lines
    timeout: 15s
  status: # after a decline the order is a cart again, and may be paid without the item
    database: &db ${SHOP_DB:-postgres://reader@127.0.0.1:5432/vendure}
    sql: >-
      SELECT o.state FROM "order" o JOIN order_line l ON l."orderId" = o.id
      JOIN product_variant v ON v.id = l."productVariantId" WHERE o.id = :order_id AND v.sku = :sku
  ordered:
    database: *db
    sql: >-
      SELECT COALESCE(SUM(l.quantity), 0) AS units FROM "order" o JOIN order_line l ON l."orderId" = o.id
      JOIN product_variant v ON v.id = l."productVariantId"
      WHERE v.sku = :sku AND o."orderPlacedAt" >= :since AND o.state <> 'Cancelled'

sales:
  launch:
    per_buyer_total: 1 # whatever the size
    items: {"1001": {total: 100}, "1002": {total: 100}} # variants' SKUs. Keep the shop's own stock at least this high
    orders:
      status: lookup:status.state
      count: lookup:ordered.units # orderPlacedAt is in the Node process's time zone, so run Vendure with TZ=UTC
      unpaid: [PaymentAuthorized, Modifying, ArrangingAdditionalPayment]
      paid: [PaymentSettled, PartiallyShipped, Shipped, PartiallyDelivered, Delivered]
      closed: [Cancelled]
      not_placed: [AddingItems, ArrangingPayment, missing]
      restock: true
      every: ${POLL_EVERY:-5s}

cors: {origins: ["${SHOP_ORIGIN:-http://localhost:3001}"]}
replies:
  default: {status: 200, json: {errors: [{message: "{message}", extensions: {code: "{reason}"}}]}}

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
# The room's page cannot send a bearer token, so the storefront must join and poll by itself. Each cart gets a place.
#+ rooms: {drop: {sale: launch, by: "lookup:cart.order.id"}}

routes:
  - name: other-ways
    match:
      # This places an order whose total is 0.
      - {path_prefix: /shop-api, has: {from: "graphql:transitionOrderToState.state", pattern: ^Payment}}
      # The lookup would read another channel's cart. Send the header instead.
      - {path_prefix: /shop-api, has: ["graphql:addPaymentToOrder", "query:vendure-token"]}
    upstream: shop
    filters: [deny]

  - name: order
    match: {path_prefix: /shop-api, has: "graphql:addPaymentToOrder"}
    upstream: shop
    buyer: {from: "lookup:cart.order.customer.emailAddress", email: true}
    order:
      sale: launch
      lines: lookup:cart
      sku: line:productVariant.sku
      quantity: line:quantity
      other_items: pass
      outcome: order_status # the client chooses the reply's shape, so it is not read
      order_id: lookup:cart.order.id
    filters:
      - stock_check
      #+ - room: drop
      - one_at_a_time: &cart {name: cart, by: "lookup:cart.order.id", wait: 20s}
      - stock
    replies: # storefronts show the message of this result
      default:
        json: {data: {addPaymentToOrder: {__typename: PaymentFailedError, errorCode: PAYMENT_FAILED_ERROR, message: "{message}", paymentErrorMessage: "{message}"}}}

  - name: cart
    match:
      - {path_prefix: /shop-api, has: "graphql:addItemToOrder"}
      - {path_prefix: /shop-api, has: "graphql:addItemsToOrder"}
      - {path_prefix: /shop-api, has: "graphql:adjustOrderLine"}
      - {path_prefix: /shop-api, has: "graphql:setCustomerForOrder"}
      - {path_prefix: /shop-api, has: "graphql:transitionOrderToState"}
    upstream: shop
    filters: [one_at_a_time: *cart]

  - {name: rest, upstream: shop}
