# A plain JSON API: the order names its items, and a signed token names the buyer. Start here for a shop of your own.
#
# It describes no particular product, so it was NOT run against a real shop, only against a stand-in of this API:
#
#   POST /api/orders          Authorization: Bearer JWT      {"items": [{"sku": "1001", "quantity": 1}]}
#                             200 {"ok": true, "order": {"id": 7}}, or {"ok": false, "error": {"code": ..., "message": ...}}
#   GET  /api/orders/7        X-Api-Key: KEY                 200 {"status": "new"}
#   POST /api/orders/7/cancel X-Api-Key: KEY                 cancels it, unless it is paid
#
#   export ADMIN_TOKEN=$(openssl rand -hex 16) SHOP_URL=http://127.0.0.1:8081 JWT_SECRET=... SHOP_KEY=...
#
# Guards    POST /api/orders, where sale items and ordinary ones may share an order.
# Denies    The shop's other ways to an order, for every item: changing one, and ordering it again.
# Misses    Any way to order that is not listed here. An order whose reply is lost keeps its units until you settle it;
#           docs/shop/orders.md shows how `find` does that for you.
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
    max_in_flight: 64 # as many requests as the shop can work on at once

buyer:
  jwt: {from: "header:Authorization", algorithm: HS256, secret: "${JWT_SECRET}", claim: sub}

lookups:
  status:
    upstream: shop
    get: /api/orders/{order_id}
    headers: &key {X-Api-Key: "${SHOP_KEY}"}

limits:
  per-ip: {by: ip, rate: 20/s, burst: 40}
  per-buyer: {by: buyer, rate: 1/s, burst: 5}

sales:
  launch:
    # starts: 2027-01-01T10:00:00+08:00
    per_buyer: 1
    items:
      "1001": {total: 100}
    orders:
      status: lookup:status.status
      unpaid: [new]
      paid: [paid, shipped]
      closed: [cancelled, refunded]
      pay_within: 15m
      on_expiry: cancel
      cancel: {upstream: shop, post: "/api/orders/{order_id}/cancel", headers: *key}
      every: 5s

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
# The room's page cannot send the buyer's token, so the front end must join and poll by itself.
#+ rooms: {drop: {sale: launch, by: buyer}}

routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order:
      sale: launch
      lines: json:items
      sku: line:sku
      quantity: line:quantity
      other_items: pass
      outcome: # anything else, such as a 500, keeps the units held
        succeeded: status < 300 && json.ok == true
        failed: status >= 400 && status < 500 || status < 300 && json.ok == false
      order_id: json:order.id
    filters:
      - limit: per-ip
      - stock_check
      - limit: per-buyer
      #+ - room: drop
      - stock
    replies: &shop-error # each refusal keeps its own status
      default:
        json: {ok: false, error: {code: "{reason}", message: "{message}"}}

  - name: other-ways
    match:
      - {method: [PUT, PATCH], path: "/api/orders/{id}"}
      - {method: POST, path: "/api/orders/{id}/reorder"}
    upstream: shop
    filters: [deny]
    replies: *shop-error

  - name: rest
    upstream: shop
