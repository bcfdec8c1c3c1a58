version: 1
ledger: {url: "sqlite:ledger.db"}
upstreams: {shop: {servers: ["http://127.0.0.1:8081"]}}
lookups:
  status: {upstream: shop, get: "/orders/{order_id}"}
  recent: {upstream: shop, get: "/buyers/{buyer}/orders"}
  session: {upstream: shop, get: /session, forward: [Cookie]}
sales:
  plain: {items: {"1001": {total: 1}}}
  shoes:
    items: {"41": {total: 1}}
    orders: {status: "lookup:status.state", unpaid: [new], find: "lookup:recent.id", pay_within: 5m, on_expiry: release}
routes:
  - match: {path: "/pay/{id}"}
    upstream: shop
    buyer: {from: "lookup:session.email", email: true}
    order: {sale: [shoes, plain], sku: "json:sku", outcome: http_status, order_id: "json:id", idempotency_key: "path:id"}
    filters: [payment: {order_id: "path:id"}]
