# Each gateway of a study has this file. The sale "warm" opens connections and prepares statements before the one measured.
version: 1
listen: 127.0.0.1:@PORT@
admin: {listen: "127.0.0.1:@ADMIN_PORT@", token: "@TOKEN@"}
ledger: {url: "@LEDGER@"}
@REDIS@

upstreams:
  shop: {servers: ["http://127.0.0.1:@BACKEND_PORT@"]}

buyer: header:X-User-Id

sales:
  bench: {per_buyer: 1, items: {"1001": {total: @STOCK@}}}
  warm: {per_buyer: 1, items: {"1001": {total: 100000}}}

routes:
  - name: order
    match: {method: POST, path: /backend/order}
    upstream: shop
    order: {sale: bench, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters: [stock_check, stock]
  - name: warm
    match: {method: POST, path: /backend/warm}
    upstream: shop
    order: {sale: warm, sku: "json:sku", quantity: "json:quantity", outcome: http_status, order_id: "json:order_id"}
    filters: [stock_check, stock]
