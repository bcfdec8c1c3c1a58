# The gateway of ../compose.yaml. Saving this file reloads it. Every key is in docs/reference/config.md.
version: 1
listen: 0.0.0.0:8080

admin:
  listen: 0.0.0.0:9090 # check warns of this; Compose publishes it to the host's loopback only
  token: ${ADMIN_TOKEN}

ledger:
  url: postgres://stockgate:${LEDGER_PASSWORD}@ledger:5432/stockgate
redis:
  url: redis://redis:6379

upstreams:
  shop:
    servers: ["${SHOP_URL}"]
    max_in_flight: 64

buyer: header:X-User-Id # a client can write this itself: see docs/shop/lookups.md#buyers

limits:
  per-ip: {by: ip, rate: 20/s, burst: 40}

sales:
  launch:
    per_buyer: 1
    items:
      "1001": {total: 100}

routes:
  - name: order
    match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters:
      - limit: per-ip
      - stock
  - name: rest
    upstream: shop
