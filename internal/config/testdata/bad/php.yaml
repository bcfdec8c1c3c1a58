version: 1
ledger: {url: "sqlite:stockgate.db"}
upstreams: {shop: {servers: ["http://127.0.0.1:8081"]}}
sales: {launch: {items: {"1": {total: 1}}}}
routes:
  - match: {has: ["cookie:*", "cookie:wp_*_session"]}
    upstream: shop
    order: {sale: launch, lines: "form:product[0]", sku: "line:id", other_items: pass, outcome: http_status}
    filters: [stock]
