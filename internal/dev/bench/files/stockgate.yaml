# Nothing is tuned. The paths start with /backend because the shop receives them unchanged.
version: 1
listen: 127.0.0.1:@PORT@
admin: {listen: "127.0.0.1:@ADMIN_PORT@", token: "@TOKEN@"}
ledger: {url: "@LEDGER@"}
redis: {url: "redis://127.0.0.1:@REDIS_PORT@"}
@TLS@

upstreams:
  shop: {servers: ["http://127.0.0.1:@BACKEND_PORT@"]}

buyer: header:X-User-Id

limits:
  per-buyer: {by: buyer, @LIMIT@}

sales:
  bench:
    per_buyer: 1
    items:
      "1001": {total: @STOCK@}
@MORE_ITEMS@
routes:
@MORE_ROUTES@
  - name: limit
    match: {path: /backend/limit}
    upstream: shop
    filters:
      - limit: per-buyer
  - name: order
    match: {method: POST, path: /backend/order}
    upstream: shop
    order:
      sale: bench
      sku: json:sku
      quantity: json:quantity
      outcome: http_status
      order_id: json:order_id
    filters: [stock_check, stock]
  - name: rest
    match: {path_prefix: /}
    upstream: shop
