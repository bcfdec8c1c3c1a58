# A flash sale: 100 units of one item, one for each buyer. Only the winners reach the shop.
#
#   export ADMIN_TOKEN=$(openssl rand -hex 16)
#   stockgate serve -c configs/flash-sale.yaml
#   curl -i 127.0.0.1:8080/api/orders -H 'X-User-Id: 42' -H 'Content-Type: application/json' -d '{"sku": 1001, "quantity": 1}'
#   curl 127.0.0.1:9090/api/v1/sales/launch -H "Authorization: Bearer $ADMIN_TOKEN"
#
# Every key is in docs/reference/config.md.
version: 1
listen: 127.0.0.1:8080

admin:
  listen: 127.0.0.1:9090
  token: ${ADMIN_TOKEN}

# The ledger decides who wins. Keep its file: without it the stock is sold again.
ledger:
  url: sqlite:stockgate.db # beside this file

# Redis refuses most losing requests before they reach the ledger. If it fails, the sale goes on in DB-lock mode.
redis:
  url: ${REDIS_URL:-redis://127.0.0.1:6379}

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]
    timeout: 10s
    max_in_flight: 64 # as many requests as the shop can work on at once

# Who is buying. check warns that a client can write this header itself:
# have your login proxy set it, or be sure that the shop refuses a false one.
buyer: header:X-User-Id

limits:
  per-ip: {by: ip, rate: 20/s, burst: 40}
  per-buyer: {by: buyer, rate: 120/m, burst: 4}

sales:
  launch:
    # starts: 2027-01-01T10:00:00+08:00 # without it the sale is open at once
    # ends: 2027-01-01T12:00:00+08:00
    per_buyer: 1
    items:
      "1001": {total: 100} # the file sets the total only until the item's first hold

# To add a waiting room (docs/crowd/waiting-room.md), uncomment every line that starts with #+.
#+ rooms: {drop: {sale: launch, by: buyer}}

routes: # the first match wins
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order:
      sale: launch
      sku: json:sku
      quantity: json:quantity
      outcome: http_status # 2xx sells the unit, 4xx puts it back on sale, anything else keeps it held
      order_id: json:order_id # from the shop's reply
    filters:
      - limit: per-ip
      - stock_check # once sold out, refuses from memory
      - limit: per-buyer
      #+ - room: drop
      - stock # takes a hold, sends the order, settles it

  # Everything else passes through. If the shop has another way to order, it needs a guard above this route.
  - name: rest
    match: {path_prefix: /}
    upstream: shop
