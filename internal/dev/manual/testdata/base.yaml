# What the manual's fragments take for granted. examples_test.go lays each of them over this file.
ledger: {url: "sqlite:stockgate.db"}
upstreams:
  shop: {servers: ["http://127.0.0.1:8081"]}
buyer: header:X-User-Id
brokers:
  stock: {url: "kafka://127.0.0.1", topic: stock}
sales:
  launch:
    items: {"1001": {total: 100}}
routes:
  - match: {method: POST, path: /api/orders}
    upstream: shop
    order: {sale: launch, sku: "json:sku", outcome: http_status, order_id: "json:order_id"}
    filters: [stock]
  - upstream: shop
