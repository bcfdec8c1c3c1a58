# A checkout that orders several lines at once, where sale items and ordinary ones share a cart:
#
#   POST /api/checkout
#   {"items": [{"sku": "SHOE-42", "qty": 1}, {"sku": "SOCKS", "qty": 3}]}
#
# An order gets all of its sale lines or none. Every key is in docs/reference/config.md.
version: 1
listen: 127.0.0.1:8080

ledger:
  url: sqlite:cart.db # with no redis, every claim goes to the ledger: DB-lock mode

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]

# The first source that has a value. check warns that neither is verified.
buyer:
  - header:X-User-Id
  - {from: "cookie:customer", absent: [guest]}

limits:
  per-buyer: {by: buyer, rate: 1/s, burst: 5}

sales:
  sneakers:
    per_buyer: 2 # of each item
    items:
      SHOE-42: {total: 30}
      SHOE-43: {total: 50}

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
#+ rooms: {drop: {sale: sneakers, by: buyer}}

routes:
  # Says "sold out" as early as add-to-cart. It takes no stock.
  - name: add-to-cart
    match: {method: POST, path: "/api/cart/{sku}"}
    upstream: shop
    order:
      sale: sneakers
      sku: path:sku
      quantity: {from: "query:qty", default: 1}
      other_items: pass
    filters:
      - stock_check

  - name: checkout
    match: # alternatives
      - {method: POST, path: /api/checkout}
      - {method: POST, path: /mobile/checkout}
    upstream: shop
    order:
      sale: sneakers
      lines: json:items
      sku: line:sku
      quantity: {from: "line:qty", default: 1}
      other_items: pass # SOCKS is in no sale, and is left to the shop
      outcome: http_status
      order_id: {from: "header:Location", pattern: '/orders/(\d+)$'}
    filters:
      - stock_check # a cart with no sale item goes straight to the shop from here
      - limit: per-buyer
      #+ - room: drop
      - stock

  - name: rest
    upstream: shop
