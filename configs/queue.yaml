# A sale with more winners than the shop can take at once: each gets a ticket, and the shop gets 50 orders a second.
#
#   export ADMIN_TOKEN=$(openssl rand -hex 16)
#   stockgate serve -c configs/queue.yaml
#   curl -i 127.0.0.1:8080/api/orders -H 'X-User-Id: ana' --json '{"sku":"1001","quantity":1}'
#   curl 127.0.0.1:8080/_stockgate/tickets/TICKET
#
# docs/crowd/queue.md explains the rest.
version: 1
listen: 127.0.0.1:8080

admin:
  listen: 127.0.0.1:9090
  token: ${ADMIN_TOKEN}

ledger:
  url: sqlite:stockgate.db

# Queued requests are encrypted under this. Without it the key is kept in the ledger, beside them.
# secret: ${STOCKGATE_SECRET}

upstreams:
  shop:
    servers: ["${SHOP_URL:-http://127.0.0.1:8081}"]
    max_in_flight: 32 # also the most orders that a gateway's crash can leave unknown

buyer: header:X-User-Id

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 5000}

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
      outcome: http_status
      order_id: json:order_id
      queue:
        rate: 50/s # for all gateways together; the last winner waits 100 s
        max_age: 10m # outages do not count, so keep it well under the life of a buyer's session
        max_depth: 10000
    filters:
      - stock_check
      #+ - room: drop
      - stock

  - name: rest
    match: {path_prefix: /}
    upstream: shop
