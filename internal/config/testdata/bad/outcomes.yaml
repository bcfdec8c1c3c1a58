version: 1
listen: 127.0.0.1:8080
ledger: {url: "sqlite:ledger.db"}
upstreams: {shop: {servers: ["http://127.0.0.1:8081"]}}
sales: {launch: {items: {"1001": {total: 1}}}}
routes:
  - match: {path: /a}
    upstream: shop
    filters: [stock]
    order:
      sale: launch
      sku: json:sku
      outcome:
        succeeded: status == 200 && jsno.code == 0
        failed: 'status == "400"'
  - match: {path: /b}
    upstream: shop
    filters: [stock]
    order: {sale: launch, sku: "json:sku", outcome: {succeeded: json.ok}, on_repeat: forward}
  - match: {path: /c}
    upstream: shop
    filters: [stock]
    order: {sale: launch, sku: "json:sku", outcome: order_status}
  - match: {path: /d}
    upstream: shop
    filters: [stock]
    order: {sale: launch, sku: body, outcome: http_status, order_id: "body:id"}
