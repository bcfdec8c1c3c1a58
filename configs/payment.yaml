# A sale that follows payment: an order that is not paid in 15 minutes is cancelled, and its unit goes back on sale.
#
#   export ADMIN_TOKEN=$(openssl rand -hex 16)
#   stockgate serve -c configs/payment.yaml
#   curl '127.0.0.1:9090/api/v1/holds?state=unpaid' -H "Authorization: Bearer $ADMIN_TOKEN"
#
# docs/shop/orders.md explains the life of a hold.
version: 1
listen: 127.0.0.1:8080

admin:
  listen: 127.0.0.1:9090
  token: ${ADMIN_TOKEN}

ledger:
  url: sqlite:stockgate.db

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]

buyer: header:X-User-Id

lookups:
  status: {upstream: shop, get: "/api/orders/{order_id}"} # a 404 is the status "missing"

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 100}
    orders:
      status: lookup:status.state
      unpaid: [new]
      paid: [paid, shipped]
      closed: [cancelled, refunded] # a status in no list changes nothing, and raises an alarm
      restock: true # a refunded unit is sold again
      pay_within: 15m
      on_expiry: cancel # the unit is freed by the status that follows, never by the clock
      cancel: {upstream: shop, post: "/api/orders/{order_id}/cancel"}

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
#+ rooms: {drop: {sale: launch, by: buyer}}

routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order:
      sale: launch
      sku: json:sku
      quantity: json:quantity
      outcome: http_status # 2xx makes the hold unpaid
      order_id: json:order_id
    filters:
      - stock_check
      #+ - room: drop
      - stock

  - name: payment-callback
    match: {method: POST, path: /api/payments/callback} # where your payment provider reports to the shop
    upstream: shop
    priority: true # under overload, a payment is recorded before pages are served

  - name: rest
    match: {path_prefix: /}
    upstream: shop
