# The upstream is not tuned, unless a case sets its max_in_flight.
version: 1
listen: 127.0.0.1:@PORT@
admin: {listen: "127.0.0.1:@ADMIN_PORT@", token: "@TOKEN@"}
ledger: {url: "@LEDGER@"}
redis: {url: "redis://127.0.0.1:@REDIS_PORT@"}
server: {max_in_flight: 4000} # so that the crowd's connections fit in 20,000 open files

upstreams:
  shop:
    servers: ["http://127.0.0.1:@BACKEND_PORT@"]
    @LIMIT@

buyer: header:X-User-Id

sales:
  bench:
    per_buyer: 1
    items:
      "1001": {total: 100000000}

routes:
  - name: order
    match: {method: POST, path: /order}
    upstream: shop
    order: {sale: bench, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters: [stock_check, stock]
  - name: rest
    match: {path_prefix: /}
    upstream: shop
