# Each gateway of the scale scenario has this file.
version: 1
listen: 127.0.0.1:@PORT@
admin: {listen: "127.0.0.1:@ADMIN_PORT@", token: "@TOKEN@"}
ledger: {url: "@LEDGER@"}
redis: {url: "redis://127.0.0.1:@REDIS_PORT@"}

upstreams:
  shop: {servers: ["http://127.0.0.1:@BACKEND_PORT@"], max_in_flight: 256}

buyer: header:X-User-Id

sales:
@ENDED_SALES@
  bench:
    orders: {}
    items:
      "1001": {total: 1}
@MORE_ITEMS@
routes:
  - name: order
    match: {method: POST, path: /backend/order}
    upstream: shop
    order: {sale: bench, sku: "json:sku", outcome: http_status, order_id: "json:order_id"}
    filters: [stock_check, stock]
