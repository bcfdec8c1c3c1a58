version: 1
ledger: {url: "sqlite:stockgate.db"}
upstreams: {shop: {servers: ["http://127.0.0.1:8081"]}}
sales: {launch: {items: {"1": {total: 1}}}, followed: {items: {"2": {total: 1}}, orders: {status: "lookup:order.state", paid: [paid]}}}
routes:
  - match: {has: ["cookie:*", "cookie:wp_*_session"]}
    upstream: shop
    order: {sale: launch, lines: "form:product[0]", sku: "line:id", other_items: pass, outcome: http_status}
    filters: [stock]
  - match: {path: /checkout}
    upstream: shop
    order: {sale: followed, sku: "form:id", likely_sku: "line:id", outcome: find_order, order_id: "lookup:order.id"}
    filters: [stock]
lookups: {order: {upstream: shop, get: /order}}
