version: 1
ledger: {url: "sqlite:ledger.db"}
upstreams: {shop: {servers: ["http://127.0.0.1:8081"]}}
lookups:
  status: {upstream: shop, get: "/orders/{order_id}"}
  recent: {upstream: shop, get: "/buyers/{buyer}/orders"}
sales:
  plain: {items: {"1001": {total: 1}}}
  shoes:
    per_buyer_total: 1
    items: {"41": {total: 1}}
    orders: {status: "lookup:status.state", unpaid: [new], find: "lookup:recent.id"}
  hats: {per_buyer_total: 0, items: {"7": {total: 1}}, retired: true}
routes:
  - match: {path: /a}
    upstream: shop
    filters: [payment]
  - match: {path: /b}
    upstream: shop
    filters: [payment: {order_id: "json:id"}]
  - match: {path: /c}
    upstream: shop
    order: {sale: shoes, sku: "json:sku", order_id: "json:id"}
    filters: [payment: {order_id: "path:id"}]
  - match: {path: /d}
    upstream: shop
    order: {sale: plain, sku: "json:sku", outcome: http_status}
    filters: [payment: {order_id: "json:id"}, deny]
  - match: {path: /e}
    upstream: shop
    order: {sale: plain, sku: "json:sku", outcome: http_status}
    filters: [payment: {order_id: "json:id"}, stock]
  - match: {path: /f}
    upstream: shop
    order: {sale: plain, sku: "json:sku", outcome: http_status, order_id: "json:id"}
    filters: [payment: {order_id: "json:id"}, stock]
  - match: {path: /g}
    upstream: shop
    order: {sale: plain, sku: "json:sku", outcome: http_status, queue: {rate: 1/s}}
    filters: [payment: {order_id: "json:id"}]
  - match: {path: /h}
    upstream: shop
    buyer: {from: "form:email", email: sometimes}
    order: {sale: plain, sku: "json:sku", outcome: http_status}
    filters: [payment: {id: "json:id"}]
